locals {
  own_rights = [
    {
      Sid      = "Log"
      Effect   = "Allow"
      Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
      Resource = ["${aws_cloudwatch_log_group.this.arn}:*"]
    },
    {
      Sid      = "ReadAndRenewKubeconfig"
      Effect   = "Allow"
      Action   = ["secretsmanager:GetSecretValue", "secretsmanager:PutSecretValue", "secretsmanager:UpdateSecretVersionStage"]
      Resource = [aws_secretsmanager_secret.kubeconfig.arn]
    },
  ]

  key_rights = [for key in var.kms_key[*] : {
    Sid       = "UseKeyForThatSecret"
    Effect    = "Allow"
    Action    = ["kms:Decrypt", "kms:GenerateDataKey"]
    Resource  = [key.arn]
    Condition = { StringEquals = { "kms:EncryptionContext:SecretARN" = aws_secretsmanager_secret.kubeconfig.arn } }
  }]

  interface_actions = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
  ]

  # Lambda needs these on every resource to attach the function. The second statement keeps them from its code.
  vpc_rights = flatten([for _ in var.vpc[*] : [
    { Sid = "AttachToVpc", Effect = "Allow", Action = local.interface_actions, Resource = ["*"] },
    {
      Sid       = "NotFromTheCode"
      Effect    = "Deny"
      Action    = local.interface_actions
      Resource  = ["*"]
      Condition = { Null = { "lambda:SourceFunctionArn" = "false" } }
    },
  ]])
}

resource "aws_iam_role" "this" {
  # Roles are global, and another region may have a function of this name.
  name_prefix = "${substr(var.name, 0, 37)}-"
  tags        = var.tags

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "this" {
  name = "kubejoin"
  role = aws_iam_role.this.id

  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = flatten([local.own_rights, local.key_rights, local.vpc_rights])
  })
}
