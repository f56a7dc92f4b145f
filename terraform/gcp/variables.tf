variable "project" {
  description = "The project that holds the topic, the service account and the identity pool."
  type        = string
}

variable "source_projects" {
  description = "The projects to read: the sources' `projects` and `job_projects`."
  type        = set(string)
  default     = []

  validation {
    condition     = length(var.source_projects) + length(var.source_parents) > 0
    error_message = "Name at least one project, or a folder or organisation in source_parents."
  }
}

variable "source_parents" {
  description = "Folders or an organisation whose projects are all read. Each gets the roles and one log sink."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for parent in var.source_parents : can(regex("^(folders|organizations)/\\d+$", parent))])
    error_message = "Write each as folders/NUMBER or organizations/NUMBER."
  }
}

variable "data_profiles" {
  description = "The BigQuery source's `data_profiles`, where the account may list Sensitive Data Protection's profiles. No scan is started."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for parent in var.data_profiles : can(regex("^(organizations/\\d+|projects/[^/]+)$", parent))])
    error_message = "Write each as organizations/NUMBER or projects/ID."
  }
}

variable "taxonomy_projects" {
  description = "Further projects that hold taxonomies of policy tags."
  type        = set(string)
  default     = []
}

variable "name" {
  description = "The name, or the start of the name, of each resource."
  type        = string
  default     = "atlas-bridge"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{4,28}[a-z0-9]$", var.name))
    error_message = "Use 6 to 30 lower-case letters, digits and dashes, as a service account's id must."
  }
}

variable "aws_role_arns" {
  description = "The AWS roles, of Lambda functions and Fargate tasks, that may act as the service account."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for arn in var.aws_role_arns : can(regex("^arn:aws:iam::\\d{12}:role/([\\w+=,.@-]+/)*[\\w+=,.@-]+$", arn))])
    error_message = "Write each as arn:aws:iam::ACCOUNT:role/NAME, without wildcards."
  }

  validation {
    condition     = length(toset([for arn in var.aws_role_arns : substr(arn, 0, 25)])) <= 1
    error_message = "All roles must be in one AWS account."
  }
}

variable "jobs" {
  description = "Allow reading job history, and route finished jobs to the topic."
  type        = bool
  default     = true
}

variable "data_changes" {
  description = "Also route each write to a table's rows, which keeps row counts current but is far more traffic."
  type        = bool
  default     = false
}

variable "dataplex" {
  description = "Allow reading Dataplex's catalog, and let its change feed publish to the topic."
  type        = bool
  default     = false
}

variable "data_lineage" {
  description = "Allow reading the Data Lineage API. This does not enable it."
  type        = bool
  default     = false
}

variable "enable_billed_lineage_capture" {
  description = "Enable the Data Lineage API in `project`. Google then captures lineage for that whole project, and bills it."
  type        = bool
  default     = false
}

variable "enable_apis" {
  description = "Enable the APIs that are needed in `project`. They stay enabled after a destroy."
  type        = bool
  default     = true
}

variable "labels" {
  description = "Labels for the topics and subscriptions."
  type        = map(string)
  default     = {}
}
