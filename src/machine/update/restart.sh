# shellcheck shell=sh disable=SC2154,SC2034
# module: restart
# needs: going-back helpers owner rival units update-request verify
# defines: has_changed must_restart await_return restart_changed
# Restarting what has read a file that has changed, and seeing that the node comes back.

# has_changed PATTERN
has_changed() {
  changed_files | grep -Ev '/certs\.d/|kubejoin-auth\.json$|\.before-kubejoin$' | grep -Eq "$1"
}

# must_restart UNIT PATTERN tells whether its own files have changed, or those that the pattern matches.
must_restart() {
  has_changed "/${1%.service}(\\.service|-proxy\\.env)|$2"
}

TRUST_FILES='/(anchors|ca-certificates|ssl/certs)/kubejoin'

read_renewal() {
  as_node "$KJ_API_ENDPOINT/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/$NODE_NAME"
  RENEWAL=$(answer_value renewTime)
}

has_renewed() {
  stays_up 2
  read_renewal
  [ "$HTTP_STATUS" = 200 ] || return 1
  REASON="the kubelet runs, but does not renew its Lease: $(last_complaint "$SOFTWARE_UNIT")"
  [ "$RENEWAL" != "$1" ]
}

is_ready_again() {
  is_ready && return
  pause 1
  REASON="it is not ready: $(last_complaint "$SOFTWARE_UNIT")"
  return 1
}

# The Node says what the earlier kubelet left in it, so the new one must first be seen to reach the cluster.
await_return() {
  restarts_before=
  read_renewal
  within 120 'waiting for the kubelet' has_renewed "$RENEWAL"
  stays_up 10
  [ -z "$WAS_READY" ] || within 120 "waiting for Node $NODE_NAME" is_ready_again
}

restart_changed() {
  systemctl daemon-reload
  software_restart
  if [ -n "$UPGRADE_TO" ] || must_restart "$SOFTWARE_UNIT" "^$SOFTWARE_ADDRESS_FILE\$|/kubejoin\\.conf\$|$SOFTWARE_READS"; then
    restart_unit "$SOFTWARE_UNIT"
  fi
  [ ! -e "$EARLIER/restarted" ] || await_return
  [ -z "${SETTINGS_WRITTEN:-}" ] || software_verify
}
