variable "config_file" {
  description = "The path of the atlas-bridge config. Permissions and event rules follow from it."
  type        = string
}

variable "lambda_zip" {
  description = "The path of the zip from `make lambda-zip`."
  type        = string

  validation {
    condition     = can(regex("python3\\.\\d+-(x86_64|arm64)\\.zip$", var.lambda_zip))
    error_message = "Keep the end of the zip's name, such as python3.13-x86_64.zip: it tells the runtime and the architecture."
  }
}

variable "image" {
  description = "The image built from the Dockerfile, by tag or digest."
  type        = string
}

variable "image_architecture" {
  description = "X86_64 or ARM64."
  type        = string
  default     = "X86_64"
}

variable "subnet_ids" {
  description = "Subnets that reach Atlas and AWS's APIs."
  type        = list(string)
}

variable "security_group_ids" {
  description = "Security groups that allow the same."
  type        = list(string)
}

variable "function_in_vpc" {
  description = "Put the function in those subnets too. Turn it off only if Atlas can be reached from the internet."
  type        = bool
  default     = true
}

variable "assign_public_ip" {
  description = "Give the scheduled tasks a public address, as they need in a public subnet."
  type        = bool
  default     = false
}

variable "name" {
  description = "Starts the name of every resource. Two deployments in one account need different names."
  type        = string
  default     = "atlas-bridge"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,31}$", var.name)) && !can(regex("^(aws|ssm)", var.name))
    error_message = "Use up to 32 lower-case letters, digits and hyphens. AWS reserves names that start with aws or ssm."
  }
}

variable "paused" {
  description = "Stop the function's polling and the schedule. Events wait in the queue."
  type        = bool
  default     = false
}

variable "bucket" {
  description = "A bucket of yours in this Region, to hold the config and the zip. Needed past 8 KB of config or 50 MB of zip."
  type        = object({ name = string, prefix = optional(string, "") })
  default     = null
}

variable "function" {
  description = "The function's size, and how many copies may write to Atlas at once."
  type = object({
    memory_mb       = optional(number, 512)
    timeout_seconds = optional(number, 300)
    max_concurrency = optional(number, 2)
  })
  default = {}

  validation {
    condition     = var.function.memory_mb >= 256 && var.function.timeout_seconds >= 30 && var.function.max_concurrency >= 2
    error_message = "The least are 256 MB, 30 seconds and a concurrency of 2."
  }
}

variable "sync" {
  description = "The scheduled full run: how often, in how many shards, how many of them at once, and each task's size."
  type = object({
    every_hours     = optional(number, 6)
    shards          = optional(number, 1)
    max_concurrency = optional(number, 2)
    cpu             = optional(number, 1024)
    memory_mb       = optional(number, 2048)
  })
  default = {}

  validation {
    condition     = contains(range(1, 25), var.sync.every_hours)
    error_message = "every_hours is a whole number from 1 to 24."
  }
  validation {
    # To Step Functions, a concurrency of 0 means no limit.
    condition     = contains(range(1, 101), var.sync.shards) && contains(range(1, 41), var.sync.max_concurrency)
    error_message = "shards is a whole number from 1 to 100, and max_concurrency one from 1 to 40."
  }
}

variable "data_buckets" {
  description = "Buckets whose object events keep a table's time of last data current."
  type        = set(string)
  default     = []
}

variable "event_sender_arns" {
  description = "This account's buckets, and any SNS topics, whose own notifications you point at the queue."
  type        = list(string)
  default     = []
}

variable "forwarding_accounts" {
  description = "Accounts that may forward events by modules/source-account. For other Regions, name this account too."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for account in var.forwarding_accounts : can(regex("^\\d{12}$", account))])
    error_message = "Write each account id as 12 digits, in quotes."
  }
}

variable "openlineage_endpoint" {
  description = "Create a public HTTPS endpoint for OpenLineage events. It asks for the token of the config's openlineage source."
  type        = object({ requests_per_second = optional(number, 10) })
  default     = null
}

variable "notification_topic_arns" {
  description = "SNS topics that may be published to, besides those that the config's notifications name outright."
  type        = list(string)
  default     = []
}

variable "link_target_arns" {
  description = "The Glue catalogs that resource links point into, each as arn:aws:glue:REGION:ACCOUNT:catalog."
  type        = list(string)
  default     = []
}

variable "kms_key_arns" {
  description = "Your own KMS keys that encrypt the secrets, the Glue catalog or `bucket`. Only decrypting is allowed."
  type        = list(string)
  default     = []
}

variable "alarm_actions" {
  description = "What each alarm notifies when it fires and when it clears, such as an SNS topic."
  type        = list(string)
  default     = []
}

variable "max_event_age_seconds" {
  description = "How long an event may wait before the event-age alarm fires."
  type        = number
  default     = 900
}

variable "log_retention_days" {
  description = "How long logs are kept."
  type        = number
  default     = 30
}

variable "permissions_boundary" {
  description = "The ARN of a permissions boundary for the roles."
  type        = string
  default     = null
}

variable "tags" {
  description = "Tags for every resource."
  type        = map(string)
  default     = {}
}
