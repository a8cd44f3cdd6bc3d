# shellcheck shell=sh disable=SC2154,SC2034
# module: verify
# needs: helpers http images node-files resident resume service units warnings written
# defines: try_report stays_up blame not_as_asked verify_node
# A Node that has registered is not yet a node that works, or the one that the grant asked for.

try_node() {
  post "/v1/joins/$NODE_NAME/check" ",\"expected\":$(rendered expected)"
  answered
}

# try_report MEMBERS
try_report() {
  send_progress "$1$(warnings_member)"
  answered
}

# stays_up HALF_SECONDS. A kubelet may register and then exit, as it does if it cannot reserve what it is told to.
stays_up() {
  steady=0 runs=0 last_pid='' up_until=$(($(now) + 120))
  while [ "$steady" -lt "$1" ]; do
    pid=$(software_process) || pid=
    if [ "${pid:-0}" = 0 ]; then
      steady=0
      fail_if_restarting "$SOFTWARE_UNIT"
      [ "$(now)" -lt "$up_until" ] || fail "$SOFTWARE_UNIT is not running: $(last_complaint "$SOFTWARE_UNIT")"
    elif [ "$pid" = "$last_pid" ]; then
      steady=$((steady + 1))
    else
      steady=0 runs=$((runs + 1)) last_pid=$pid
      [ "$runs" -le 3 ] || fail_as_exiting "${SOFTWARE_UNIT%.service}"
    fi
    [ "$steady" -ge "$1" ] || pause 0.5
  done
}

# blame FLAG [OTHER_SPELLINGS] prints which file keeps our value of that flag from the kubelet, if one does.
blame() {
  for settings in $(other_settings); do
    ! grep -Eqs "^[^#]*($1${2:+|$2})[=: ]" "$settings" || { echo "$settings sets $1 too" && return; }
  done
  software_blame "$1"
}

# not_as_asked WHAT FLAG [OTHER_SPELLINGS]
not_as_asked() {
  culprit=$(blame "$2" "${3:-}")
  [ -z "$UPDATING" ] || fail "Node $NODE_NAME is not as its grant says: $1. ${culprit:+$culprit. }Correct that, and run this again."
  fail "Node $NODE_NAME has registered, but $1. ${culprit:-No file on the machine explains that, so something in the cluster may have changed the Node}. Correct that, run $RESET, and join again."
}

# require_same FLAG [OTHER_SPELLINGS] fails if the service has found that the Node lacks what this flag was to set.
require_same() {
  difference=$(answer_field "difference\\.$1")
  [ -z "$difference" ] || not_as_asked "$difference" "$@"
}

compare_node() {
  require_same node-labels node-label
  # Controllers lift their start-up taints as soon as they can, so one that is gone is a fault only if it was never given.
  software_was_given_taints || require_same register-with-taints node-taint
  require_same provider-id providerID
  require_same node-ip
  # The image may have chosen another address, and a cloud controller has the last word.
  case $KJ_KUBELET_ARGS in *cloud-provider=external*) return 0 ;; esac
  for address in $(echo "$NODE_IP" | tr , ' '); do
    case ,$(answer_field addresses), in *",$address,"*) ;; *) NODE_IP=$(answer_field addresses) ;; esac
  done
}

# Once is enough: by the time that a failed postJoin command is tried again, an admin may have changed the Node.
verify_node() {
  if [ -n "$KJ_WITHOUT_NODE" ]; then
    stays_up 2
  elif [ ! -e "$STATE/verified" ]; then
    warn_of_sandbox_image 9>&- &
    BACKGROUND=$!
    stays_up 2
    retry 'asking for the Node' try_node
    # A kubelet is Ready only once all of it has started. Without a network plugin, time has to tell.
    if [ "$(answer_field ready)" != true ]; then
      stays_up 10
      retry 'asking for the Node' try_node
    fi
    compare_node
    software_verify
    wait "$BACKGROUND" || :
    BACKGROUND=
    warn_of_failed_pulls
    touch "$KJ_RUN/warnings" && cp "$KJ_RUN/warnings" "$STATE/verified"
  else
    cat "$STATE/verified" >>"$KJ_RUN/warnings"
  fi
  [ -n "$KJ_WITHOUT_NODE" ] || start_guard
  retry 'reporting success' try_report ',"step":"verified","check":"passed"'
}
