locals {
  store = "aws-secrets-manager:${aws_secretsmanager_secret.kubeconfig.arn}"
}

output "url" {
  description = "For: kubejoin install --url"
  value       = var.domain == null ? one([for url in aws_lambda_function_url.this : trimsuffix(url.function_url, "/")]) : "https://${var.domain.name}"
}

output "store" {
  description = "For: kubejoin kubeconfig --store"
  value       = local.store
}

output "function_name" {
  value = aws_lambda_function.this.function_name
}

output "role_name" {
  value = aws_iam_role.this.name
}

output "log_group" {
  value = aws_cloudwatch_log_group.this.name
}
