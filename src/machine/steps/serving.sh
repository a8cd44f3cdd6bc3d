# shellcheck shell=sh disable=SC2154,SC2034
# The kubelet's first serving certificate. It asks once its Node has addresses, and each poll lets the service decide.

try_serving_certificate() {
  pause 0.5
  send_progress ',"step":"serving-certificate"'
  answered || return
  REASON=$ANSWER_DETAIL
  [ "$(answer_field servingCertificate)" = issued ]
}

await_serving_certificate() {
  within "$((KJ_WAIT_FOR > 120 ? KJ_WAIT_FOR : 120))" 'waiting for a serving certificate' try_serving_certificate
}
