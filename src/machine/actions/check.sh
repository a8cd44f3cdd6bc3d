# shellcheck shell=sh disable=SC2154,SC2034
# module: action-check
# needs: check-disk findings helpers http redact start steps
# defines: main
# Runs the checks of a join's steps, and a few more. It waits for nothing, and writes only in a directory of its own.

require_root() {
  [ "$(id -u)" -eq 0 ] || fail 'this must run as root. Use: sudo sh'
}

require_http_client() {
  find_http_client || fail 'neither curl nor GNU wget is installed. Add one to the image.'
}

open_check() {
  case ${KUBEJOIN_OUTPUT:-text} in text | json) ;; *) cannot_start 'KUBEJOIN_OUTPUT must be text or json.' ;; esac
  umask 077
  KJ_RUN=$(private_directory)
  trap 'rm -rf "$KJ_RUN"' EXIT
  trap 'exit 1' HUP INT TERM
  HTTP_DIR=$KJ_RUN SERVICE_DIR=$KJ_RUN/service WAIT_FOR=0 RESET=kubejoin-reset JOINED='' INSTALLS='' COMING_BACK=''
  mkdir "$SERVICE_DIR"
  touch "$KJ_RUN/findings" "$KJ_RUN/settled"
  keep_secret "$KJ_PASS"
  keep_secret "$KJ_PROXY_PASSWORD"
  printf '%s\n' "$KJ_CLUSTER_CA" >"$KJ_RUN/cluster-ca.pem"
}

main() {
  set_up_shell
  open_check
  check root require_root
  check http-client require_http_client
  ! has_finding fault || report 'A join would fail, and the other checks cannot run.'
  find_http_client
  choose_no_proxy
  check earlier-join look_at_earlier_join
  [ -z "$JOINED" ] || report 'This machine has already joined.'
  run_steps
  if ! has_finding fault; then
    if has_finding skipped; then doubt=', unless a skipped check fails'; else doubt=; fi
    report "This machine would join as $NODE_NAME${NODE_IP:+ at $NODE_IP}$doubt."
  elif [ -n "$KJ_FILES$KJ_SECRET_FILES$KJ_PACKAGES$KJ_PRE_JOIN" ]; then
    report "A join would fail, unless the grant's files, packages or preJoin commands mend those faults."
  else
    report 'A join would fail.'
  fi
}
