# EventBridge patterns for the events that the configured sources act on.

locals {
  default_glue = [for s in local.glue_sources : s if s.default]
  has_glue     = length(local.of_type.glue) > 0
  has_s3       = length(local.of_type.s3) > 0
  has_tables   = anytrue([for s in local.glue_sources : length(s.buckets) > 0])

  successful_calls = {
    glue          = ["TagResource", "UntagResource", "UpdateDatabase", "CreateJob", "UpdateJob"]
    lakeformation = ["AddLFTagsToResource", "RemoveLFTagsFromResource", "DeleteLFTag"]
    s3            = ["CreateBucket", "DeleteBucket", "PutBucketTagging", "DeleteBucketTagging", "TagResource", "UntagResource"]
    s3tables = [
      "CreateNamespace", "DeleteNamespace", "CreateTable", "DeleteTable", "RenameTable", "UpdateTableMetadataLocation",
      "TagResource", "UntagResource",
    ]
  }

  calls = { for service, names in local.successful_calls : service => {
    source      = ["aws.${service}"]
    detail-type = ["AWS API Call via CloudTrail"]
    detail      = { eventName = names, errorCode = [{ exists = false }] }
  } }

  rules = {
    catalog = {
      when = local.has_glue || anytrue([for s in local.of_type.athena : s.on.tables])
      pattern = {
        source      = ["aws.glue"]
        detail-type = ["Glue Data Catalog Database State Change", "Glue Data Catalog Table State Change"]
      }
    }
    crawlers = {
      when    = length(local.default_glue) > 0
      pattern = { source = ["aws.glue"], detail-type = ["Glue Crawler State Change"], detail = { state = ["Succeeded"] } }
    }
    jobs = {
      when    = anytrue([for s in local.default_glue : s.on.lineage && s.on.jobs])
      pattern = { source = ["aws.glue"], detail-type = ["Glue Job State Change"], detail = { state = ["SUCCEEDED"] } }
    }
    queries = {
      when    = anytrue([for s in local.of_type.athena : s.on.lineage && s.on.jobs])
      pattern = { source = ["aws.athena"], detail-type = ["Athena Query State Change"], detail = { currentState = ["SUCCEEDED"] } }
    }
    tags = {
      when = local.has_glue || local.has_s3
      pattern = {
        source      = ["aws.tag"]
        detail-type = ["Tag Change on Resource"]
        detail      = { service = compact([local.has_glue ? "glue" : "", local.has_s3 ? "s3" : "", local.has_tables ? "s3tables" : ""]) }
      }
    }
    glue-calls   = { when = local.has_glue, pattern = local.calls.glue }
    lf-tag-calls = { when = anytrue([for s in local.of_type.glue : s.on.lake_formation]), pattern = local.calls.lakeformation }
    bucket-calls = { when = local.has_s3, pattern = local.calls.s3 }
    table-calls  = { when = local.has_tables, pattern = local.calls.s3tables }
    # Only the default catalog is known to send events of its own. The id of any other has a colon.
    catalog-calls = {
      when = anytrue([for s in local.glue_sources : s.further])
      pattern = merge(local.calls.glue, { detail = {
        eventName         = ["CreateDatabase", "DeleteDatabase", "CreateTable", "UpdateTable", "DeleteTable", "BatchDeleteTable"]
        errorCode         = [{ exists = false }]
        requestParameters = { catalogId = [{ wildcard = "*:*" }] }
      } })
    }
  }

  selections    = flatten(local.of_type.s3[*].selections)
  whole_buckets = sort(setunion(var.data_buckets, [for chosen in local.selections : chosen.bucket if chosen.prefix == ""]))

  # A pattern holds 2,048 characters. A bucket's name has up to 63, and a prefix is cut to 100.
  prefixes = {
    for chosen in local.selections : chosen.bucket => substr(chosen.prefix, 0, 100)...
    if !contains(local.whole_buckets, chosen.bucket)
  }
  object_filters = concat(
    [for buckets in chunklist(local.whole_buckets, 20) : { buckets = buckets, prefixes = [] }],
    flatten([
      for bucket, all in local.prefixes : [for some in chunklist(distinct(all), 12) : { buckets = [bucket], prefixes = some }]
    ]),
  )

  object_patterns = { for index, filter in local.object_filters : "objects-${index + 1}" => jsonencode({
    source      = ["aws.s3"]
    detail-type = ["Object Created", "Object Deleted", "Object Tags Added", "Object Tags Deleted"]
    detail = merge(
      { bucket = { name = concat(
        [for name in filter.buckets : name if !can(regex(local.glob, name))],
        [for name in filter.buckets : { wildcard = replace(name, "/([*?]|\\[[^\\]]+\\])+/", "*") } if can(regex(local.glob, name))],
      ) } },
      { for key in ["object"] : key => { key = [for text in filter.prefixes : { prefix = text }] } if length(filter.prefixes) > 0 },
    )
  }) }
}

output "event_patterns" {
  description = "Patterns as JSON, by the last part of their rule's name."
  value       = merge({ for name, rule in local.rules : name => jsonencode(rule.pattern) if rule.when }, local.object_patterns)
}
