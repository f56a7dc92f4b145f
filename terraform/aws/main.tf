# The config, and what both the function and the scheduled task may do with it.

data "aws_partition" "this" {}
data "aws_region" "this" {}
data "aws_caller_identity" "this" {}

locals {
  partition = data.aws_partition.this.partition
  region    = data.aws_region.this.region
  account   = data.aws_caller_identity.this.account_id

  uses_bucket = var.bucket != null
  key_prefix  = "${try(var.bucket.prefix, "")}${var.name}"

  config_digest   = filesha256(var.config_file)
  config_location = local.uses_bucket ? "s3://${var.bucket.name}/${aws_s3_object.config[0].key}" : "ssm:${aws_ssm_parameter.config[0].name}"

  sync_statements = concat(
    [for statement in lookup(module.config.statements, "", []) : jsondecode(statement)],
    [
      { Action = ["sts:AssumeRole"], Resource = compact(keys(module.config.statements)) },
      { Action = ["ssm:GetParameter"], Resource = aws_ssm_parameter.config[*].arn },
      { Action = ["s3:GetObject"], Resource = aws_s3_object.config[*].arn },
      { Action = ["secretsmanager:GetSecretValue"], Resource = module.config.secret_arns },
      { Action = ["kms:Decrypt"], Resource = var.kms_key_arns },
      { Action = ["sns:Publish"], Resource = setunion(module.config.topic_arns, var.notification_topic_arns) },
    ],
  )
}

module "config" {
  source           = "./modules/config"
  file             = var.config_file
  home             = { partition = local.partition, region = local.region, account = local.account }
  data_buckets     = var.data_buckets
  link_target_arns = var.link_target_arns
}

resource "terraform_data" "checked_config" {
  lifecycle {
    precondition {
      condition     = length(module.config.problems) == 0
      error_message = "${var.config_file}: ${join(" ", module.config.problems)}"
    }
  }
}

# In either place only the config's digest enters the state, never its text.
resource "aws_ssm_parameter" "config" {
  count = local.uses_bucket ? 0 : 1

  name             = "/${var.name}/config"
  type             = "SecureString"
  tier             = "Intelligent-Tiering"
  value_wo         = file(var.config_file)
  value_wo_version = parseint(substr(local.config_digest, 0, 7), 16) + 1
  tags             = var.tags
  depends_on       = [terraform_data.checked_config]

  lifecycle {
    precondition {
      condition     = length(trimsuffix(trimsuffix(filebase64(var.config_file), "="), "=")) * 3 / 4 < 8193
      error_message = "The config is larger than an SSM parameter's 8 KB. Set `bucket`."
    }
  }
}

resource "aws_s3_object" "config" {
  count = local.uses_bucket ? 1 : 0

  bucket      = var.bucket.name
  key         = "${local.key_prefix}/config.yaml"
  source      = var.config_file
  source_hash = local.config_digest
  depends_on  = [terraform_data.checked_config]
}
