# The service, as docs/serverless.md makes it with OpenTofu. The region and the credentials come from your environment.
terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
  }
}

variable "domain" {
  description = "A name of your own, in a public Route 53 zone."
  type        = object({ name = string, zone_id = string })
  default     = null
}

variable "vpc" {
  description = "Where to attach the function, if the API server is private."
  type        = object({ subnet_ids = list(string), security_group_ids = list(string) })
  default     = null
}

variable "alarm_actions" {
  description = "ARNs, such as an SNS topic's, to notify when the function keeps failing."
  type        = list(string)
  default     = []
}

module "kubejoin" {
  source        = "../.."
  domain        = var.domain
  vpc           = var.vpc
  alarm_actions = var.alarm_actions
}

output "url" {
  value = module.kubejoin.url
}

output "store" {
  value = module.kubejoin.store
}
