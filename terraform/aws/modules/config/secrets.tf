locals {
  in_use        = jsonencode([local.config.atlas, local.written, try(local.config.notifications, []), try(local.config.ranger, {})])
  reference     = "\\$\\{[a-z-]+:[^{}]+\\}"
  secret_suffix = "(?i)(password|passphrase|token|jwt|secret|key\\.pem|authorization)$"

  # Every single value in the sections that can hold a secret, those of disabled sources included.
  settings = [
    for match in regexall(
      "\"([^\"]+)\":(?:\"((?:[^\"\\\\]|\\\\.)*)\"|(\\d+))",
      jsonencode([local.config.atlas, local.config.sources, try(local.config.notifications, []), try(local.config.ranger, {})]),
    ) : { key = match[0], value = join("", compact([match[1], match[2]])) }
  ]

  literal_secrets = distinct(concat(
    [
      for setting in local.settings : setting.key
      if can(regex(local.secret_suffix, setting.key)) && setting.value != "" && !can(regex(local.reference, setting.value))
    ],
    [
      for setting in local.settings : setting.key
      if can(regex("://[^/@:]*:[^/@]+@|(?i)(password|pwd)=[^;\\\\]", replace(setting.value, "/${local.reference}/", "")))
    ],
    # A webhook's address is its password.
    [for target in try(flatten([local.config.notifications]), []) : "url" if !can(regex(local.reference, target.url)) && try(target.url != null, false)],
  ))

  variables    = distinct(flatten(regexall("[^$]\\$\\{env: *([^{}]+)\\}", local.in_use)))
  secret_names = distinct([for match in regexall("\\$\\{aws-secret:([^{}#]+)", local.in_use) : trimspace(match[0])])
}

output "problems" {
  description = "Why the config cannot be deployed. No value is quoted."
  value = concat(
    [for key in local.literal_secrets : "`${key}` holds a secret as plain text: write $${aws-secret:NAME#key}."],
    [for name in local.variables : "Nothing sets the variable ${name} on AWS: write its value, or $${aws-secret:NAME#key}."],
    [for key, source in local.written : "sources.${key}.profile does not exist on AWS: write role_arn." if can(source.profile)],
  )
}

output "secret_arns" {
  description = "The secrets that the config names. Secrets Manager ends each ARN with six random characters."
  value = flatten([
    for name in local.secret_names : startswith(name, "arn:") ? [name, "${name}-??????"] :
    ["arn:${var.home.partition}:secretsmanager:${var.home.region}:${var.home.account}:secret:${name}-??????"]
  ])
}
