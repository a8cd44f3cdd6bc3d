resource "aws_cloudwatch_event_rule" "upkeep" {
  name                = "${var.name}-upkeep"
  description         = "Sweeps, and renews kubejoin's token"
  schedule_expression = var.schedule
  tags                = var.tags
}

resource "aws_cloudwatch_event_target" "upkeep" {
  rule = aws_cloudwatch_event_rule.upkeep.name
  arn  = aws_lambda_function.this.arn
}

resource "aws_lambda_permission" "upkeep" {
  statement_id  = "Schedule"
  function_name = aws_lambda_function.this.function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.upkeep.arn

  # Lambda answers 409 to two changes of one function's policy at once.
  depends_on = [aws_lambda_function_url.this]
}

# The next run does whatever a failed one left.
resource "aws_lambda_function_event_invoke_config" "this" {
  function_name          = aws_lambda_function.this.function_name
  maximum_retry_attempts = 0
}

# If renewal keeps failing the token expires, and nothing else would say so before a machine fails to join.
resource "aws_cloudwatch_metric_alarm" "errors" {
  alarm_name          = "${var.name}-errors"
  alarm_description   = "kubejoin keeps failing. The cause is in log group ${aws_cloudwatch_log_group.this.name}."
  namespace           = "AWS/Lambda"
  metric_name         = "Errors"
  dimensions          = { FunctionName = aws_lambda_function.this.function_name }
  statistic           = "Sum"
  period              = 300
  evaluation_periods  = 3
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  treat_missing_data  = "ignore"
  alarm_actions       = var.alarm_actions
  tags                = var.tags
}
