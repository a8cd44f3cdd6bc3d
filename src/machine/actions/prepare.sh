# shellcheck shell=sh disable=SC2154,SC2034
# module: action-prepare
# needs: cluster-data explain helpers owner redact requirements resume start steps
# defines: begin_preparing main
# Installs and configures what an image can hold. It calls no service, and leaves no secret or identity.

begin_preparing() {
  if holds_control_plane || [ -n "$(existing "$SOFTWARE_CREDENTIAL" "$STATE/machine-key" "$STATE/resume" "$NODE_RECORD")" ]; then
    fail "this machine has joined a cluster, or begun to, so an image of it would hold a node's identity. Use a fresh machine, or first run: kubejoin-reset"
  fi
  choose_architecture
  require_systemd
  refuse_in_use
  choose_no_proxy
}

end_preparing() {
  exit_status=$?
  set +e
  exec >&3 2>&3
  [ "$exit_status" -eq 0 ] || say "$(describe_failure "$exit_status")"
  rm -rf "$KJ_RUN"
  [ "$(ls -A "$STATE")" != lock ] || rm -r "$STATE"
  exit "$exit_status"
}

main() {
  set_up_shell
  open_run
  RESET=kubejoin-reset
  keep_secret "$KJ_PROXY_PASSWORD"
  trap end_preparing EXIT
  trap 'exit 1' HUP INT TERM
  run_steps
  say "this machine is prepared for grant $KJ_GRANT. Before you make an image of it, run: cloud-init clean --logs --machine-id"
}
