# shellcheck shell=sh disable=SC2154,SC2034
# module: serving
# needs: helpers service
# defines: await_serving_certificate
# The kubelet's first serving certificate. It asks once its Node has addresses, and each poll lets the service decide.

try_serving_certificate() {
  pause 0.5
  send_progress ',"step":"serving-certificate"'
  answered || return
  REASON=$ANSWER_DETAIL
  [ "$(answer_field servingCertificate)" = issued ]
}

await_serving_certificate() {
  within "$((WAIT_FOR > 120 ? WAIT_FOR : 120))" 'waiting for a serving certificate' try_serving_certificate
}
