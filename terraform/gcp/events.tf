locals {
  # By the key in `metadata`, in every log: DDL arrives under JobService, and expiry in the system event log.
  object_events = concat(
    ["tableCreation", "tableChange", "tableDeletion", "datasetCreation", "datasetChange", "datasetDeletion"],
    ["routineCreation", "routineChange", "routineDeletion"],
    var.data_changes ? ["tableDataChange"] : [],
  )

  job   = "protoPayload.metadata.jobChange.job"
  query = "${local.job}.jobConfig.queryConfig"

  # Most jobs are a SELECT into a hidden data set, which changes nothing. A script is read with its statements.
  finished_jobs = join(" AND ", [
    "protoPayload.metadata.jobChange.after=\"DONE\"",
    "NOT ${local.job}.jobStatus.errorResult:*",
    "NOT ${local.job}.jobStats.parentJobName:*",
    "NOT (${local.query}.statementType=\"SELECT\" AND ${local.query}.destinationTable:\"/datasets/_\")",
  ])

  wanted_events = concat(
    [for key in local.object_events : "protoPayload.metadata.${key}:*"],
    var.jobs ? ["(${local.finished_jobs})"] : [],
  )

  log_filter = join(" AND ", [
    "protoPayload.metadata.\"@type\"=\"type.googleapis.com/google.cloud.audit.BigQueryAuditMetadata\"",
    "NOT protoPayload.resourceName:\"/datasets/_\"",
    "(${join(" OR ", local.wanted_events)})",
  ])

  pubsub_agent   = "serviceAccount:service-${data.google_project.home.number}@gcp-sa-pubsub.iam.gserviceaccount.com"
  dataplex_agent = "serviceAccount:service-${data.google_project.home.number}@gcp-sa-dataplex.iam.gserviceaccount.com"
}

resource "google_pubsub_topic" "events" {
  project    = var.project
  name       = "${var.name}-events"
  labels     = var.labels
  depends_on = [google_project_service.needed]
}

resource "google_logging_project_sink" "audit_log" {
  for_each = var.source_projects

  project                = each.key
  name                   = var.name
  description            = "Changes in BigQuery, for atlas-bridge"
  destination            = "pubsub.googleapis.com/${google_pubsub_topic.events.id}"
  filter                 = local.log_filter
  unique_writer_identity = true
}

resource "google_logging_folder_sink" "audit_log" {
  for_each = local.ids_of.folders.sources

  folder           = each.key
  name             = var.name
  description      = "Changes in BigQuery, for atlas-bridge"
  destination      = "pubsub.googleapis.com/${google_pubsub_topic.events.id}"
  filter           = local.log_filter
  include_children = true
}

resource "google_logging_organization_sink" "audit_log" {
  for_each = local.ids_of.organizations.sources

  org_id           = each.key
  name             = var.name
  description      = "Changes in BigQuery, for atlas-bridge"
  destination      = "pubsub.googleapis.com/${google_pubsub_topic.events.id}"
  filter           = local.log_filter
  include_children = true
}

resource "google_pubsub_topic_iam_member" "sink" {
  for_each = merge(
    { for id, sink in google_logging_project_sink.audit_log : id => sink.writer_identity },
    { for id, sink in google_logging_folder_sink.audit_log : "folders/${id}" => sink.writer_identity },
    { for id, sink in google_logging_organization_sink.audit_log : "organizations/${id}" => sink.writer_identity },
  )

  project = var.project
  topic   = google_pubsub_topic.events.name
  role    = "roles/pubsub.publisher"
  member  = each.value
}

# The feed itself is left to the caller: the oldest provider that this module allows has no resource for it.
resource "google_pubsub_topic_iam_member" "dataplex_feed" {
  for_each = toset(var.dataplex ? ["roles/pubsub.publisher", "roles/pubsub.viewer"] : [])

  project    = var.project
  topic      = google_pubsub_topic.events.name
  role       = each.key
  member     = local.dataplex_agent
  depends_on = [google_workload_identity_service_agent.needed]
}

resource "google_pubsub_subscription" "events" {
  project              = var.project
  name                 = "${var.name}-events"
  topic                = google_pubsub_topic.events.id
  labels               = var.labels
  ack_deadline_seconds = 600

  # Otherwise Google deletes a subscription that has been idle for 31 days.
  expiration_policy {
    ttl = ""
  }

  # Enough attempts to outlast some hours without Atlas.
  retry_policy {
    minimum_backoff = "30s"
    maximum_backoff = "600s"
  }

  dead_letter_policy {
    dead_letter_topic     = google_pubsub_topic.dead_letters.id
    max_delivery_attempts = 50
  }
}

resource "google_pubsub_topic" "dead_letters" {
  project    = var.project
  name       = "${var.name}-dead-letters"
  labels     = var.labels
  depends_on = [google_project_service.needed]
}

# A topic with no subscription drops what it is sent.
resource "google_pubsub_subscription" "dead_letters" {
  project              = var.project
  name                 = "${var.name}-dead-letters"
  topic                = google_pubsub_topic.dead_letters.id
  labels               = var.labels
  ack_deadline_seconds = 600

  expiration_policy {
    ttl = ""
  }
}

# Pub/Sub moves dead letters as its own service agent, and without both grants it moves none.
resource "google_pubsub_topic_iam_member" "dead_letters" {
  project    = var.project
  topic      = google_pubsub_topic.dead_letters.name
  role       = "roles/pubsub.publisher"
  member     = local.pubsub_agent
  depends_on = [google_workload_identity_service_agent.needed]
}

resource "google_pubsub_subscription_iam_member" "dead_letters" {
  project      = var.project
  subscription = google_pubsub_subscription.events.name
  role         = "roles/pubsub.subscriber"
  member       = local.pubsub_agent
  depends_on   = [google_workload_identity_service_agent.needed]
}
