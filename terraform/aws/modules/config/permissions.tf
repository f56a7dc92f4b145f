# The same statements as each source's `iam_statements()`. A test holds the two together.

locals {
  glue_reads = ["glue:GetDatabase", "glue:GetDatabases", "glue:GetTable", "glue:GetTables"]
  s3         = "arn:${var.home.partition}:s3:::"
  glob       = "[*?\\[]"

  grant_reads = formatlist("lakeformation:%s", ["GetDataLakePrincipal", "ListPermissions", "GetDataLakeSettings"])

  s3_tables_reads = formatlist(
    "s3tables:%s", ["GetTableBucket", "GetNamespace", "ListNamespaces", "GetTable", "ListTables", "GetTableMetadataLocation"],
  )
  link_targets = flatten([
    for arn in var.link_target_arns : formatlist("${trimsuffix(arn, "catalog")}%s", ["catalog", "database/*", "table/*"])
  ])

  glue_grants = [for s in local.glue_sources : { role = s.role, grants = [
    {
      actions   = local.glue_reads
      resources = formatlist("${s.glue}:%s", compact(["catalog", s.further ? "catalog/*" : "", "database/*", "table/*"]))
    },
    { actions = local.glue_reads, resources = local.link_targets },
    { when = s.stated, actions = ["glue:GetDatabases"], resources = ["${s.any_glue}:catalog"] },
    {
      when      = s.further
      actions   = compact(["glue:GetCatalog", s.estate ? "glue:GetCatalogs" : ""])
      resources = ["${s.glue}:catalog", "${s.glue}:catalog/*"]
    },
    {
      actions   = concat(local.s3_tables_reads, ["s3tables:ListTagsForResource"])
      resources = flatten([for name in s.buckets : formatlist("${s.s3tables}:bucket/${name}%s", ["", "/table/*"])])
    },
    { actions = ["glue:GetSchemaVersion"], resources = ["*"] },
    { when = s.default, actions = ["glue:GetTags"], resources = ["${s.glue}:catalog", "${s.glue}:database/*"] },
    {
      when      = s.on.lake_formation
      actions   = concat(formatlist("lakeformation:%s", ["GetResourceLFTags", "ListLFTags", "SearchTablesByLFTags"]), local.grant_reads)
      resources = ["*"]
    },
    { when = s.default && s.on.lineage && s.on.crawlers, actions = ["glue:GetCrawlers"], resources = ["*"] },
    { when = s.default && s.on.lineage && s.on.jobs, actions = ["glue:GetJobs"], resources = ["*"] },
    { when = s.default && s.on.lineage && s.on.jobs, actions = ["glue:GetJob"], resources = ["${s.glue}:job/*"] },
    {
      when      = s.default && s.on.lineage && (s.on.crawlers || s.on.jobs)
      actions   = ["glue:GetConnections"]
      resources = ["${s.glue}:catalog", "${s.glue}:connection/*"]
    },
  ] }]

  # A catalog with a slash is Glue's own. Any other is registered in Athena, and may be another account's.
  athena_sources = [for s in local.of_type.athena : merge(s, {
    nested     = strcontains(s.catalog, "/")
    registered = s.catalog != "" && !strcontains(s.catalog, "/")
    exported   = s.exported && s.on.lineage
    queries    = s.on.tables || (s.exported && s.on.lineage)
  })]

  athena_grants = [for s in local.athena_sources : { role = s.role, grants = [
    {
      when      = s.queries
      actions   = formatlist("athena:%s", ["StartQueryExecution", "GetQueryExecution", "GetQueryResults", "StopQueryExecution"])
      resources = ["${s.athena}:workgroup/${s.workgroup}"]
    },
    {
      when      = s.on.tables && s.registered
      actions   = ["athena:GetDataCatalog", "athena:GetDatabase", "athena:GetTableMetadata"]
      resources = ["${s.athena}:datacatalog/${s.catalog}"]
    },
    {
      when      = s.on.tables
      actions   = concat(local.glue_reads, s.nested ? ["glue:GetCatalog"] : [])
      resources = formatlist("%s:%s", s.registered ? s.any_glue : s.glue, compact(["catalog", "database/*", "table/*", s.nested ? "catalog/*" : ""]))
    },
    { when = s.on.tables, actions = local.glue_reads, resources = local.link_targets },
    { when = s.on.tables, actions = local.grant_reads, resources = ["*"] },
    {
      when      = s.on.tables && startswith(lower(s.catalog), "s3tablescatalog/")
      actions   = local.s3_tables_reads
      resources = formatlist("${s.s3tables}:bucket/${trimprefix(lower(s.catalog), "s3tablescatalog/")}%s", ["", "/table/*"])
    },
    {
      when    = s.exported
      actions = concat(local.glue_reads, ["glue:GetCatalog"])
      resources = formatlist("${s.glue}:%s", [
        "catalog", "catalog/s3tablescatalog", "catalog/s3tablescatalog/aws-catalog",
        "database/s3tablescatalog/aws-catalog/lineage", "table/s3tablescatalog/aws-catalog/lineage/events",
      ])
    },
    {
      when      = s.exported
      actions   = concat(local.s3_tables_reads, ["s3tables:GetTableData"])
      resources = formatlist("${s.s3tables}:bucket/aws-catalog%s", ["", "/table/*"])
    },
    { when = s.exported, actions = ["s3tables:GetTable"], resources = ["${s.s3tables}:bucket/*/table/*"] },
    { when = s.exported, actions = ["lakeformation:GetDataAccess"], resources = ["*"] },
    {
      when      = s.queries && s.results != ""
      actions   = ["s3:GetBucketLocation", "s3:ListBucket"]
      resources = ["${local.s3}${split("/", s.results)[0]}"]
    },
    {
      when      = s.queries && s.results != ""
      actions   = ["s3:GetObject", "s3:PutObject", "s3:AbortMultipartUpload"]
      resources = ["${local.s3}${s.results}/*"]
    },
    {
      when      = s.on.lineage && s.on.jobs
      actions   = ["athena:ListQueryExecutions", "athena:BatchGetQueryExecution", "athena:GetPreparedStatement"]
      resources = [for name in s.history : "${s.athena}:workgroup/${name}"]
    },
    {
      when      = s.on.lineage && s.on.jobs && can(regex(local.glob, join("", s.history)))
      actions   = ["athena:ListWorkGroups"]
      resources = ["*"]
    },
  ] }]

  s3_sources = [for s in local.of_type.s3 : merge(s, { buckets = coalescelist(s.included, s.selections[*].bucket, ["*"]) })]

  s3_grants = [for s in local.s3_sources : { role = s.role, grants = concat(
    [
      { actions = ["s3:GetBucketLocation", "s3:GetBucketTagging"], resources = formatlist("${local.s3}%s", s.buckets) },
      { when = can(regex(local.glob, join("", s.buckets))), actions = ["s3:ListAllMyBuckets"], resources = ["*"] },
      {
        actions   = ["s3:GetObjectTagging"]
        resources = [for chosen in s.selections : "${local.s3}${chosen.bucket}/${chosen.prefix}*" if chosen.objects]
      },
    ],
    [
      for bucket, prefixes in { for chosen in s.selections : chosen.bucket => "${chosen.prefix}*"... } :
      { actions = ["s3:ListBucket"], resources = ["${local.s3}${bucket}"], prefixes = prefixes }
    ],
  ) }]

  openlineage_grants = [for s in local.of_type.openlineage : { role = s.role, grants = [
    { actions = ["s3:ListBucket"], resources = [for path in s.paths : "${local.s3}${path.bucket}"] },
    { actions = ["s3:GetObject"], resources = [for path in s.paths : "${local.s3}${path.bucket}/${path.prefix}*"] },
  ] }]

  dbt_grants = [for s in local.of_type.dbt : { role = s.role, grants = [
    { actions = ["s3:GetObject"], resources = [for manifest in s.manifests : "${local.s3}${manifest}"] },
  ] }]

  kafka_grants = [for s in local.of_type.kafka : { role = s.role, grants = [{
    when      = s.registry != ""
    actions   = ["glue:GetRegistry", "glue:ListSchemaVersions", "glue:GetSchemaVersion"]
    resources = ["${s.glue}:registry/${s.registry}", "${s.glue}:schema/${s.registry}/*"]
  }] }]

  statements = flatten([
    for source in concat(local.glue_grants, local.athena_grants, local.s3_grants, local.openlineage_grants, local.dbt_grants, local.kafka_grants) : [
      for grant in source.grants : {
        role = source.role
        json = jsonencode(merge(
          {
            Effect = "Allow"
            Action = grant.actions
            # IAM knows * and ?, but no sets of characters, and takes a bare $ for the start of a variable.
            Resource = distinct([for arn in grant.resources : replace(replace(arn, "/\\[[^\\]]+\\]/", "?"), "$", "$${$}")])
          },
          {
            for prefixes in try([grant.prefixes], []) :
            "Condition" => { StringLike = { "s3:prefix" = [for prefix in prefixes : replace(prefix, "$", "$${$}")] } }
          },
        ))
      } if try(grant.when, true) && length(grant.resources) > 0
    ]
  ])
}

output "statements" {
  description = "IAM statements as JSON, by the role that the sources assume. Those that assume none are under \"\"."
  value = {
    for role, statements in { for statement in local.statements : statement.role => statement.json... } :
    role => distinct(statements)
  }
}
