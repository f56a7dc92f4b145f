data "google_project" "home" {
  project_id = var.project
}

resource "google_project_service" "needed" {
  for_each = toset([
    for api, needed in {
      bigquery         = true
      datacatalog      = true # Still serves policy tags.
      datalineage      = var.enable_billed_lineage_capture
      dataplex         = var.dataplex
      dlp              = length(var.data_profiles) > 0
      iam              = true
      iamcredentials   = local.federated
      pubsub           = true
      sts              = local.federated
      workloadidentity = true # Creates the service agents.
    } : api if needed && var.enable_apis
  ])

  project            = var.project
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

# Google creates a service agent only when its API is first used, and refuses a grant to one that does not exist.
resource "google_workload_identity_service_agent" "needed" {
  for_each = toset(compact(["pubsub", var.dataplex ? "dataplex" : ""]))

  parent     = "projects/${data.google_project.home.number}/locations/global/serviceProducers/${each.key}.googleapis.com"
  depends_on = [google_project_service.needed]
}
