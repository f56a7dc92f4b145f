variable "config_file" {
  description = "The same config as the main module's."
  type        = string
}

variable "event_bus_arn" {
  description = "The main module's output of this name."
  type        = string
  nullable    = false
}

variable "reader_role_arn" {
  description = "A role_arn of the config, to create with what its sources need. Give it in only one Region of an account."
  type        = string
  default     = null
}

variable "trusted_role_arns" {
  description = "Who may assume that role: the main module's output role_arns."
  type        = list(string)
  default     = []

  validation {
    condition     = var.reader_role_arn == null || length(var.trusted_role_arns) > 0
    error_message = "With reader_role_arn, give the main module's output role_arns."
  }
}

variable "external_id" {
  description = "The sources' external_id, if they have one."
  type        = string
  default     = null
}

variable "data_buckets" {
  description = "Buckets here whose object events keep a table's time of last data current."
  type        = set(string)
  default     = []
}

variable "link_target_arns" {
  description = "The Glue catalogs that resource links point into, each as arn:aws:glue:REGION:ACCOUNT:catalog."
  type        = list(string)
  default     = []
}

variable "kms_key_arns" {
  description = "Your own KMS keys that encrypt what the reader role reads, such as the Glue catalog. Only decrypting is allowed."
  type        = list(string)
  default     = []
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
