# From docs/serverless.md: an autoscaling group whose machines join. It has a state of its own, because it
# cannot be planned until the service has an address and the cluster a grant.
terraform {
  required_version = ">= 1.6"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
    external = {
      source  = "hashicorp/external"
      version = "~> 2.3"
    }
  }
}

# It mints nothing and gives the same bytes each time, so a second plan is empty.
data "external" "user_data" {
  program = ["kubejoin", "user-data", var.grant, "--context", var.context, "--output", "json"]
}

# The grant names this role, so the pass is of no use away from these instances. The role needs no permissions.
resource "aws_iam_role" "workers" {
  name = "kubejoin-${var.grant}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_instance_profile" "workers" {
  name = aws_iam_role.workers.name
  role = aws_iam_role.workers.name
}

resource "aws_launch_template" "workers" {
  name_prefix            = "${var.grant}-"
  image_id               = var.image_id
  instance_type          = var.instance_type
  vpc_security_group_ids = var.security_group_ids
  user_data              = sensitive(base64encode(data.external.user_data.result.userData))

  iam_instance_profile {
    arn = aws_iam_instance_profile.workers.arn
  }

  # One hop keeps pods, unless they are on the host's network, from reading the pass and the role's credentials.
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }
}

resource "aws_autoscaling_group" "workers" {
  name_prefix         = "${var.grant}-"
  min_size            = var.min_size
  max_size            = var.max_size
  vpc_zone_identifier = var.subnet_ids

  launch_template {
    id      = aws_launch_template.workers.id
    version = aws_launch_template.workers.latest_version
  }
}

output "launch_template_id" {
  value = aws_launch_template.workers.id
}
