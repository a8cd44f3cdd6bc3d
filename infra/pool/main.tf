# One apply makes a grant and the launch template whose machines join with it. kubejoin must be installed in the cluster,
# and its command must be on the PATH.
terraform {
  required_version = ">= 1.6"

  required_providers {
    aws        = { source = "hashicorp/aws", version = "~> 6.46" }
    external   = { source = "hashicorp/external", version = "~> 2.3" }
    kubernetes = { source = "hashicorp/kubernetes", version = ">= 2.30" }
  }
}

variable "name" {
  description = "The name of the grant and of the launch template."
  type        = string
}

variable "spec" {
  description = "The grant's spec, as docs/reference.md describes it. It needs at least expiresAt."
  type        = any
}

variable "kubeconfig" {
  description = "An admin's kubeconfig."
  type        = string
  default     = "~/.kube/config"
}

variable "context" {
  description = "The cluster's context. Named, so that switching contexts cannot move the pool."
  type        = string
}

variable "image_id" {
  description = "An AMI with cloud-init, such as Debian's or Ubuntu's."
  type        = string
}

variable "instance_type" {
  type    = string
  default = "t3.medium"
}

variable "max_size" {
  description = "The autoscaling group's largest size. \"kubejoin doctor\" then checks that the grant leaves room for a replacement."
  type        = number
  default     = null
}

provider "kubernetes" {
  config_path    = var.kubeconfig
  config_context = var.context
}

resource "kubernetes_manifest" "grant" {
  manifest = {
    apiVersion = "kubejoin.internal/v1alpha1"
    kind       = "JoinGrant"
    spec       = var.spec
    metadata = merge(
      { name = var.name, namespace = "kubejoin" },
      [for size in var.max_size[*] : { annotations = { "kubejoin.internal/pool-size" = tostring(size) } }]...
    )
  }
}

# depends_on puts this off until the grant exists. It fails, with the reason, if the grant is invalid or has expired.
data "external" "user_data" {
  program = [
    "kubejoin", "user-data", var.name, "--output", "json",
    "--kubeconfig", pathexpand(var.kubeconfig), "--context", var.context,
  ]
  depends_on = [kubernetes_manifest.grant]
}

resource "aws_launch_template" "pool" {
  name                   = var.name
  image_id               = var.image_id
  instance_type          = var.instance_type
  update_default_version = true
  user_data              = sensitive(base64encode(data.external.user_data.result.userData))

  # One hop keeps pods, unless they are on the host's network, from reading the pass.
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }
}

output "launch_template_id" {
  value = aws_launch_template.pool.id
}

output "autoscaler_tags" {
  description = "Tags for the autoscaling group. They tell cluster-autoscaler what a node of an empty group would be like."
  value = merge(
    { for key, value in try(var.spec.labels, {}) : "k8s.io/cluster-autoscaler/node-template/label/${key}" => value },
    {
      for taint in try(var.spec.taints, []) :
      "k8s.io/cluster-autoscaler/node-template/taint/${taint.key}" => "${try(taint.value, "")}:${taint.effect}"
    },
  )
}
