# shellcheck shell=sh disable=SC2154,SC2034
# module: rival
# needs: certificate cluster-data http owner
# defines: call_as_node answer_value has_rival
# Finding out whether another machine is running as this node. It only reads, with the node's own certificate, and its
# answer holds only while this machine's kubelet is stopped.

GUARD_RUN=/run/kubejoin-guard

# call_as_node URL [OPTION VALUE]... leaves the API server's answer in $HTTP_DIR/answer.
call_as_node() {
  http "$@" cert "${SOFTWARE_CERTIFICATE:-$SOFTWARE_CREDENTIAL}" key "$(node_key)"
}

# read_as_node PATH [SECONDS]
read_as_node() {
  call_as_node "$KJ_API_ENDPOINT$1" ca "$GUARD_CA" seconds "${2:-3}"
}

answer_value() {
  sed -n "s/.*\"$1\": *\"*\([^\",}]*\).*/\1/p" "$HTTP_DIR/answer"
}

# reporting_boot NODE prints the id of the boot that last reported as that Node, if it can be read.
reporting_boot() {
  read_as_node "/api/v1/nodes/$1"
  answer_value bootID
}

# has_rival NODE SECONDS succeeds if something renews the Node's Lease, or did so a moment ago. If the API server does not
# answer for that many seconds, it cannot tell, and fails. What it has seen lasts until the machine restarts.
has_rival() {
  mkdir -p "$GUARD_RUN"
  last_renewal='' quiet_since='' rival='' give_up_at=$(($(now) + $2))
  [ ! -s "$GUARD_RUN/lease" ] || read -r last_renewal quiet_since rival <"$GUARD_RUN/lease"
  while :; do
    read_as_node "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/$1"
    case $HTTP_STATUS in
      200)
        renewal=$(answer_value renewTime) duration=$(answer_value leaseDurationSeconds)
        # Two readings are compared, and not a reading with the time, so no clock has to be right.
        [ "${renewal:=never}" = "$last_renewal" ] || rival=${last_renewal:+yes} last_renewal=$renewal quiet_since=$(now)
        echo "$last_renewal $quiet_since $rival" >"$GUARD_RUN/lease"
        # A kubelet renews four times in the Lease's duration. A rival that has been seen gets time to restart.
        if [ -n "$rival" ]; then quiet=$((${duration:-40} * 3 / 2)); else quiet=$((${duration:-40} / 2)); fi
        [ $(($(now) - quiet_since)) -lt "$quiet" ] || { RIVAL=none && return 1; }
        [ -z "$rival" ] || return 0
        ;;
      404) RIVAL=none && return 1 ;;
      401 | 403) RIVAL=unknown && return 1 ;;
      *)
        # An outage silences the rival too. Only a control-plane node has anything to gain by starting during one.
        if [ -n "$rival" ] && ! holds_control_plane; then
          echo "$last_renewal $(now) $rival" >"$GUARD_RUN/lease"
          return 0
        fi
        [ "$(now)" -lt "$give_up_at" ] || { RIVAL=unknown && return 1; }
        ;;
    esac
    sleep 1
  done
}
