variable "name" {
  description = "Names the function, its role, its secret and its schedule. A new name means a new function URL."
  type        = string
  default     = "kubejoin"

  validation {
    condition     = can(regex("^[A-Za-z0-9][-_A-Za-z0-9]{0,47}$", var.name))
    error_message = "The name must be at most 48 letters, digits, hyphens and underscores."
  }
}

variable "bundle" {
  description = "The path of the handler. By default, that of the package that this module is in, or one built from its checkout."
  type        = string
  default     = null
}

variable "domain" {
  description = "A name of your own, in a public Route 53 zone. With it, user-data outlives the function."
  type        = object({ name = string, zone_id = string })
  default     = null
}

variable "function_url" {
  description = "False removes the function's own URL. Set it once no user-data holds that URL, and from the start in a region that has no function URLs."
  type        = bool
  default     = true
}

variable "vpc" {
  description = "For a private API server. Its security group must admit these. The subnets also need a NAT gateway or a Secrets Manager endpoint."
  type        = object({ subnet_ids = list(string), security_group_ids = list(string) })
  default     = null
}

variable "kms_key" {
  description = "A key of your own for the secret."
  type        = object({ arn = string })
  default     = null
}

variable "schedule" {
  description = "When to sweep, and to renew the service's token if half of its life has gone."
  type        = string
  default     = "rate(5 minutes)"
}

variable "log_retention_days" {
  description = "How long the audit log is kept."
  type        = number
  default     = 90
}

variable "reserved_concurrency" {
  description = "The most instances at once, which is a function URL's only throttle. -1 for no limit of its own."
  type        = number
  default     = -1
}

variable "memory_mb" {
  description = "Lambda gives CPU in proportion to memory."
  type        = number
  default     = 512
}

variable "alarm_actions" {
  description = "ARNs, such as an SNS topic's, to notify when the function keeps failing."
  type        = list(string)
  default     = []
}

variable "environment" {
  description = "More variables for the function. See docs/configuration.md."
  type        = map(string)
  default     = {}
}

variable "tags" {
  description = "Tags for every resource that takes them."
  type        = map(string)
  default     = {}
}
