# shellcheck shell=sh disable=SC2154,SC2034
# module: control-plane
# when: KJ_CONTROL_PLANE
# needs: helpers redact resume
# defines: has_begun_as_member begin_as_member member_host require_exact_version refuse_leftovers leave_control_plane
# What every control-plane join shares. The node software defines control_plane_check, control_plane_join and
# control_plane_undo.

# Holds the member's address, from just before the cluster's keys arrive. Without it, nothing on the machine is ours to undo.
MEMBER_FILE=/var/lib/kubejoin/control-plane

has_begun_as_member() {
  [ -s "$MEMBER_FILE" ]
}

begin_as_member() {
  rm -f "$MEMBER_FILE.joined"
  printf '%s\n' "${NODE_IP%%,*}" | write_file "$MEMBER_FILE" 600
  sync "$MEMBER_FILE" "${MEMBER_FILE%/*}" 2>/dev/null || :
}

# The member's address as a URL has it.
member_host() {
  sed 's/.*:.*/[&]/' "$MEMBER_FILE"
}

# require_exact_version PROGRAM VERSION
require_exact_version() {
  [ "${2%%[-+]*}" = "${KJ_VERSION%%[-+]*}" ] ||
    fail "this machine's $1 is $2, and a control-plane node needs exactly the cluster's ${KJ_VERSION%%[-+]*}. Update the image, or remove $1 from it."
}

# refuse_leftovers PATH...
refuse_leftovers() {
  ! has_begun_as_member || return 0
  for leftover in "$@"; do
    [ ! -e "$leftover" ] ||
      fail "this machine has $leftover from a control plane that kubejoin did not set up. Nothing was removed. Reset or reimage it first."
  done
}

# After a failure, undoes a join that has not succeeded, and adds how that went to the report.
leave_control_plane() {
  has_begun_as_member || return 0
  # A later attempt, as after a failed postJoin command, may fail before it hears that the member has joined.
  [ "${JOIN_STATE:-}" != joined ] || : >"$MEMBER_FILE.joined"
  [ ! -e "$MEMBER_FILE.joined" ] && [ ! -e "$STATE/verified" ] || return 0
  case $STEP in token | join) ;; *) return 0 ;; esac
  say 'taking this machine out of the control plane again'
  rm -f "$KJ_RUN/cause"
  (
    set -e
    control_plane_undo
    rm "$MEMBER_FILE"
  ) >"$KJ_RUN/log" 2>&1
  if has_begun_as_member; then
    outcome="It could not leave the control plane: $({ tail -n 1 "$KJ_RUN/log" && cat "$KJ_RUN/cause" 2>/dev/null; } | redact | tail -n 1 | cut -c 1-200)
Keep it running, as the cluster may need it for a quorum. For what to run, see: kubejoin join show $NODE_NAME"
  else
    left=yes outcome="It has left the control plane again, and no longer has the cluster's keys."
  fi
  say "$outcome"
  failure="$(printf '%.7500s' "$failure")
$outcome"
}
