locals {
  source_roles = compact([
    "roles/bigquery.metadataViewer",
    "roles/datacatalog.viewer",
    var.jobs ? "roles/bigquery.resourceViewer" : "",
    var.dataplex ? "roles/dataplex.catalogViewer" : "",
    var.data_lineage ? "roles/datalineage.viewer" : "",
  ])

  grants = setunion(
    setproduct(var.source_projects, toset(local.source_roles)),
    setproduct(var.taxonomy_projects, toset(["roles/datacatalog.viewer"])),
    setproduct(local.ids_of.projects.profiles, toset(["roles/dlp.dataProfilesReader"])),
  )

  organization_grants = setunion(
    setproduct(local.ids_of.organizations.sources, toset(local.source_roles)),
    setproduct(local.ids_of.organizations.profiles, toset(["roles/dlp.dataProfilesReader"])),
  )

  ids_of = {
    for kind in ["projects", "folders", "organizations"] : kind => {
      for use, parents in { sources = var.source_parents, profiles = var.data_profiles } :
      use => toset([for parent in parents : split("/", parent)[1] if startswith(parent, kind)])
    }
  }

  federated = length(var.aws_role_arns) > 0

  # STS names an assumed role without its path.
  aws_role_names = sort(distinct([for arn in var.aws_role_arns : regex("[^/]+$", arn)]))
}

resource "google_service_account" "reader" {
  project      = var.project
  account_id   = var.name
  display_name = "atlas-bridge: reads metadata, never rows"
  depends_on   = [google_project_service.needed]
}

resource "google_project_iam_member" "reader" {
  for_each = { for grant in local.grants : join(" ", grant) => grant }

  project = each.value[0]
  role    = each.value[1]
  member  = google_service_account.reader.member
}

resource "google_folder_iam_member" "reader" {
  for_each = { for grant in setproduct(local.ids_of.folders.sources, toset(local.source_roles)) : join(" ", grant) => grant }

  folder = "folders/${each.value[0]}"
  role   = each.value[1]
  member = google_service_account.reader.member
}

resource "google_organization_iam_member" "reader" {
  for_each = { for grant in local.organization_grants : join(" ", grant) => grant }

  org_id = each.value[0]
  role   = each.value[1]
  member = google_service_account.reader.member
}

# As a viewer it learns the dead-letter topic, to which it moves a message that can never be read.
resource "google_pubsub_subscription_iam_member" "reader" {
  for_each = toset(["roles/pubsub.subscriber", "roles/pubsub.viewer"])

  project      = var.project
  subscription = google_pubsub_subscription.events.name
  role         = each.key
  member       = google_service_account.reader.member
}

resource "google_pubsub_topic_iam_member" "reader" {
  project = var.project
  topic   = google_pubsub_topic.dead_letters.name
  role    = "roles/pubsub.publisher"
  member  = google_service_account.reader.member
}

resource "google_iam_workload_identity_pool" "aws" {
  count = local.federated ? 1 : 0

  project                   = var.project
  workload_identity_pool_id = var.name
  depends_on                = [google_project_service.needed]
}

resource "google_iam_workload_identity_pool_provider" "aws" {
  count = local.federated ? 1 : 0

  project                            = var.project
  workload_identity_pool_id          = google_iam_workload_identity_pool.aws[0].workload_identity_pool_id
  workload_identity_pool_provider_id = "from-aws"
  attribute_condition                = "assertion.arn.extract(':assumed-role/{role}/') in ${jsonencode(local.aws_role_names)}"

  # Not the whole ARN: with a Lambda function's or a task's session name it can pass a subject's 127 bytes.
  attribute_mapping = {
    "google.subject" = "assertion.arn.extract(':assumed-role/{role}/')"
  }

  aws {
    account_id = split(":", sort(var.aws_role_arns)[0])[4]
  }
}

resource "google_service_account_iam_member" "aws" {
  count = length(local.aws_role_names)

  service_account_id = google_service_account.reader.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "principal://iam.googleapis.com/${google_iam_workload_identity_pool.aws[0].name}/subject/${local.aws_role_names[count.index]}"
}
