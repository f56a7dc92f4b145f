# For each further account and Region that the config reads: forwards its events, and creates the role to assume.

data "aws_caller_identity" "this" {}
data "aws_region" "this" {}

locals {
  home    = regex("^arn:(?P<partition>[^:]+):events:(?P<region>[^:]+):(?P<account>\\d+):event-bus/(?P<name>.+)", var.event_bus_arn)
  account = data.aws_caller_identity.this.account_id
  name    = "${local.home.name}-forward"
}

module "config" {
  source           = "../config"
  file             = var.config_file
  home             = local.home
  data_buckets     = var.data_buckets
  link_target_arns = var.link_target_arns
}

module "forwarder" {
  source               = "../role"
  name                 = "${local.name}-${data.aws_region.this.region}"
  service              = "events"
  account              = local.account
  statements           = [{ Action = ["events:PutEvents"], Resource = [var.event_bus_arn] }]
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags
}

resource "aws_cloudwatch_event_rule" "forward" {
  for_each = module.config.event_patterns

  name          = "${local.name}-${each.key}"
  event_pattern = each.value
  tags          = var.tags
}

resource "aws_cloudwatch_event_target" "forward" {
  for_each = module.config.event_patterns

  rule     = aws_cloudwatch_event_rule.forward[each.key].name
  arn      = var.event_bus_arn
  role_arn = module.forwarder.arn
}

resource "aws_iam_role" "reader" {
  count = var.reader_role_arn == null ? 0 : 1

  name                 = basename(var.reader_role_arn)
  path                 = regex(":role(/(?:.*/)?)", var.reader_role_arn)[0]
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags

  # By condition, not as principals: a principal stops matching when its role is made again.
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { AWS = "arn:${local.home.partition}:iam::${local.home.account}:root" }
      Condition = merge(
        { ArnEquals = { "aws:PrincipalArn" = var.trusted_role_arns } },
        var.external_id == null ? {} : { StringEquals = { "sts:ExternalId" = var.external_id } },
      )
    }]
  })

  lifecycle {
    precondition {
      condition     = split(":", var.reader_role_arn)[4] == local.account
      error_message = "reader_role_arn is in another account than this module's provider."
    }
    precondition {
      condition     = contains(keys(module.config.statements), var.reader_role_arn)
      error_message = "No source in the config has reader_role_arn as its role_arn."
    }
  }
}

resource "aws_iam_role_policy" "reader" {
  count = length(aws_iam_role.reader)

  name = "atlas-bridge"
  role = aws_iam_role.reader[0].name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [for statement in module.config.statements[var.reader_role_arn] : jsondecode(statement)],
      [for keys in [var.kms_key_arns] : { Effect = "Allow", Action = ["kms:Decrypt"], Resource = keys } if length(keys) > 0],
    )
  })
}

output "reader_role_name" {
  description = "For attaching further policies."
  value       = one(aws_iam_role.reader[*].name)
}
