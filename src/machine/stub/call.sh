# shellcheck shell=sh disable=SC2154,SC2034
# module: call
# needs: http
# defines: call_service
# A call of the service, with the pass. The stub holds this too.

# call_service PATH HEADER_LINES BODY_FILE
call_service() {
  service_ca=
  if [ -n "$KJ_URL_CA" ]; then
    service_ca=$HTTP_DIR/service-ca.pem
    printf '%s\n' "$KJ_URL_CA" >"$service_ca"
  fi
  http "$KJ_URL$1" ca "$service_ca" body "$3" headers "Authorization: Bearer $KJ_PASS
Kubejoin-User-Data: $KJ_FROM
$2"
}
