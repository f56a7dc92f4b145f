# Reads an atlas-bridge config and says what follows from it on AWS. It creates nothing.

variable "file" {
  description = "The path of the config."
  type        = string
}

variable "home" {
  description = "Where atlas-bridge runs, which is where a source that names no Region or account is."
  type        = object({ partition = string, region = string, account = string })
}

variable "data_buckets" {
  description = "Buckets whose object events are wanted, besides those that S3 sources choose folders in."
  type        = set(string)
  default     = []
}

variable "link_target_arns" {
  description = "The Glue catalogs, in other accounts or Regions, that resource links point into."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for arn in var.link_target_arns : can(regex("^arn:[^:]+:glue:[^:]+:[^:]+:catalog$", arn))])
    error_message = "Write each of link_target_arns as arn:aws:glue:REGION:ACCOUNT:catalog."
  }
}

locals {
  # An account id is put in quotes, or it would lose its leading zeros.
  config = yamldecode(replace(trimprefix(file(var.file), "\ufeff"), "/(\\baccount: +)(\\d{12})\\b/", "$1\"$2\""))

  off = ["false", "no", "off", "n", "f", "0"]

  written = {
    for key, source in local.config.sources : key => { for name, value in source : name => value if value != null }
    if !contains(["false", "no", "off"], try(lower(source.enabled), ""))
  }

  # A Kafka source keeps its AWS settings under glue_registry.
  logins = { for key, source in local.written : key => {
    role    = try(coalesce(source.glue_registry.role_arn), source.role_arn, "")
    region  = try(coalesce(source.glue_registry.region), source.region, var.home.region)
    account = try(source.account, split(":", source.glue_registry.role_arn)[4], split(":", source.role_arn)[4], var.home.account)
  } }

  sources = { for key, source in local.written : key => {
    type = lower(source.type)
    role = local.logins[key].role
    on = {
      for name in ["lineage", "lake_formation", "crawlers", "jobs", "tables"] :
      name => !contains(local.off, try(lower(source[name]), ""))
    }
    catalog   = try(lower(source.catalog), "awsdatacatalog") == "awsdatacatalog" ? "" : try(tostring(source.catalog), "")
    catalogs  = coalescelist([for name in flatten([try(source.catalog, [])]) : lower(name)], ["awsdatacatalog"])
    exported  = !contains(concat(local.off, [""]), try(lower(source.catalog_lineage), ""))
    stated    = can(source.account)
    s3tables  = "arn:${var.home.partition}:s3tables:${local.logins[key].region}:${local.logins[key].account}"
    glue      = "arn:${var.home.partition}:glue:${local.logins[key].region}:${local.logins[key].account}"
    any_glue  = "arn:${var.home.partition}:glue:${local.logins[key].region}:*"
    athena    = "arn:${var.home.partition}:athena:${local.logins[key].region}:${local.logins[key].account}"
    workgroup = try(source.workgroup, "primary")
    history   = flatten([try(source.history_workgroups, "*")])
    results   = try(regex("^s3://(.*?)/*$", source.output_location)[0], "")
    registry  = try(source.glue_registry, null) == null ? "" : try(coalesce(source.glue_registry.name), "default-registry")
    paths     = [for path in flatten([try(source.paths, [])]) : regex("^s3://(?P<bucket>[^/]+)/?(?P<prefix>.*)", path) if startswith(path, "s3://")]
    manifests = [for path in flatten([try(source.manifest, [])]) : trimprefix(path, "s3://") if startswith(path, "s3://")]
    included  = [for pattern in flatten([try(source.include, [])]) : split("/", pattern)[0]]
    selections = lower(source.type) != "s3" ? [] : flatten([
      for kind in ["prefixes", "objects"] : [
        for text in flatten([try(source[kind], [])]) : merge(
          { objects = kind == "objects" },
          # The prefix is the folders before the first that has a glob.
          regex("^(?:s3[an]?:/)?/?(?P<bucket>[^/]+)/(?P<prefix>(?:[^/*?\\[]+/)*)", replace("${text}/", "//+/", "/")),
        )
      ]
    ])
  } }

  of_type = {
    for type in ["glue", "athena", "s3", "openlineage", "dbt", "kafka"] :
    type => [for source in local.sources : source if source.type == type]
  }

  # What a Glue source's `catalog` reaches. For table buckets, a glob counts from its first wildcard on.
  glue_sources = [for s in local.of_type.glue : merge(s, {
    estate  = length(s.catalogs) > 1 || can(regex(local.glob, join("", s.catalogs)))
    further = join(",", s.catalogs) != "awsdatacatalog"
    default = anytrue([
      for name in s.catalogs :
      can(regex("^${replace(replace(replace(name, "[!", "[^"), "?", "."), "*", ".*")}$", "awsdatacatalog"))
    ])
    buckets = distinct(compact([
      for stem in [for name in s.catalogs : replace(name, "/[*?\\[].*/", "*")] :
      startswith(stem, "s3tablescatalog/") ? trimprefix(stem, "s3tablescatalog/") :
      endswith(stem, "*") && startswith("s3tablescatalog/", trimsuffix(stem, "*")) ? "*" : ""
    ]))
  })]
}

output "accepts_openlineage" {
  description = "Whether an OpenLineage source has a token for the HTTP endpoint."
  value       = anytrue([for source in local.written : lower(source.type) == "openlineage" && can(source.token)])
}

output "topic_arns" {
  description = "The SNS topics that notifications name."
  value       = [for target in try(flatten([local.config.notifications]), []) : target.topic if try(startswith(target.topic, "arn:"), false)]
}
