# shellcheck shell=sh disable=SC2154,SC2034
# Keeps two machines from acting as one node, and a node working after its join. /etc/kubejoin/node has its settings.

GUARD_USAGE="Usage: sh $GUARD COMMAND
  boot     once at each boot, before user-data and the node software run
  start    before each start of the node software, which does not start if this exits with $HELD
  resume   the same, for a machine whose user-data gives it this node's name
  accept   record that this machine is the node
  watch    follow the node's address"

load_node() {
  # shellcheck disable=SC1090
  [ -s "$NODE_RECORD" ] && . "$NODE_RECORD" || return
  IP_INTERFACE=${KJ_IP_INTERFACE:-} IP_RANGES=${KJ_IP_RANGES:-} IP_FAMILIES=${KJ_IP_FAMILIES:-}
}

is_running() {
  case $(systemctl show -p MainPID --value "$SOFTWARE_UNIT") in '' | 0) return 1 ;; esac
}

# A kubelet that was joined by hand would not work under another host's name either.
is_renamed_copy() {
  seems_another_machine && [ -n "$NEW_HOST" ] || return
  [ -z "$NEW_MACHINE_ID" ] || return 0
  case $OWNER_NODE in '' | "$(echo "${OWNER_HOST:-}" | tr 'A-Z_' 'a-z-')"*) ;; *) return 1 ;; esac
}

# User-data runs late in a boot, and may give the machine a name of its own. It gets five minutes at most.
awaits_user_data() {
  [ -s "$GUARD_RUN/since" ] || now >"$GUARD_RUN/since"
  [ $(($(now) - $(cat "$GUARD_RUN/since"))) -lt 300 ] || return
  case $(systemctl is-system-running) in initializing | starting) ;; *) return 1 ;; esac
}

# Whether a boot's id is this disk's own, or one whose Lease has been seen to be quiet. No id at all counts too.
is_known_boot() {
  case $1 in '' | "$THIS_BOOT" | "$OWNER_BOOT") ;; *) grep -qsxF "$1" "$GUARD_RUN/boots" ;; esac
}

# Sets WHY and succeeds if the node software must wait. Otherwise RIVAL is "none" if the Lease has shown that.
must_wait() {
  RIVAL=unknown REPORTER=''
  compare_with_owner || return 1
  node=${OWNER_NODE:-another machine}
  if [ ! -e "$SOFTWARE_CREDENTIAL" ]; then
    WHY="this disk has an unfinished join of $node, begun on another machine. Run the user-data, or $RESET."
    [ -e "$STATE/machine-key" ] && is_copy && ! holds_control_plane
    return
  fi
  ! is_running || return 1
  if [ "$1" != resume ] && ! holds_control_plane; then
    WHY="this disk is a copy of $node's, under another host name. Run its user-data, or $RESET. If this machine is that node, run: sh $GUARD accept"
    ! is_renamed_copy || return 0
    WHY="this disk may be a copy of $node's, so its user-data runs first."
    ! { seems_another_machine && awaits_user_data; } || return 0
  fi
  WHY="another machine is running as Node $node. This one takes over if that one stops. To join it as a new node, give it another host name and run its user-data."
  [ -n "$OWNER_NODE" ] && find_http_client || return 1
  REPORTER=$(reporting_boot "$OWNER_NODE")
  if [ -z "$NEW_HARDWARE$NEW_MACHINE_ID$NEW_INSTANCE$NEW_HOST" ] || { [ "$THIS_BOOT" = "$OWNER_BOOT" ] && ! is_copy; }; then
    # A restored copy may have taken over while this machine, or its kubelet, was off.
    ! is_known_boot "$REPORTER" && has_rival "$OWNER_NODE" 0
  elif holds_control_plane; then
    # The API server that would answer may be this machine's own.
    has_rival "$OWNER_NODE" 0
  else
    has_rival "$OWNER_NODE" 20
  fi
}

# A stub of any release exits while it finds the mark of its join. Without the mark it goes on to the script.
hide_marks() {
  mkdir -p "$STATE/held"
  find "$STATE" -maxdepth 1 -name 'joined-*' -exec mv -f {} "$STATE/held" \;
}

set_marks_aside() {
  hide_marks
  # A new instance has user-data of its own, so the stub that its original saved must not run. One that it saves later stays.
  [ -n "$NEW_INSTANCE" ] && [ "$(cat "$STATE/copy" 2>/dev/null)" != "$THIS_INSTANCE" ] || return 0
  echo "$THIS_INSTANCE" >"$STATE/copy"
  rm -f "$RESUME_LINK" "$STATE/resume" "$STATE/boots"
  systemctl stop --no-block kubejoin-resume.service 2>/dev/null || :
}

accept() {
  record_owner "$OWNER_NODE"
  [ ! -d "$STATE/held" ] || find "$STATE/held" -name 'joined-*' -exec mv -f {} "$STATE" \;
  # A stub distrusts a mark that is older than the machine id.
  find "$STATE" -maxdepth 1 -name 'joined-*' -exec touch -h {} +
  rm -rf "$STATE/held" "$STATE/copy"
}

let_start() {
  rm -f "$GUARD_RUN/lease"
  for known in "$OWNER_BOOT" "$REPORTER"; do
    grep -qsxF "$known" "$GUARD_RUN/boots" || echo "$known" >>"$GUARD_RUN/boots"
  done
  if ! is_copy; then
    accept
  elif [ ! -e "$SOFTWARE_CREDENTIAL" ] && [ ! -e "$STATE/machine-key" ]; then
    # The node software was reset by its own means before the disk was copied.
    rm -f "$OWNER_RECORD" "$NODE_RECORD"
  elif holds_control_plane && { [ "$RIVAL" != none ] || is_renamed_copy; }; then
    # The old ids stay on record, so that kubejoin-reset does not take the original out of the datastore.
    echo "kubejoin: warning: this disk was Node $node's on another machine, and holds a control plane's data. It starts." \
      "Make sure that the other machine is off, and then run: sh $GUARD accept" >&2
    OWNER_BOOT=$THIS_BOOT
    save_owner
    set_marks_aside
  else
    echo "kubejoin: this machine has new ids, and goes on as Node $node"
    accept
  fi
}

# systemd and the script may both ask. The lock keeps one from taking the kubelet that the other has let start for a rival.
may_start() (
  mkdir -p "$GUARD_RUN"
  exec 8>>"$GUARD_RUN/lock"
  flock 8
  HTTP_DIR=$GUARD_RUN
  if must_wait "$1"; then
    echo "kubejoin: $SOFTWARE_UNIT may not start: $WHY" >&2
    set_marks_aside
    exit "$HELD"
  fi
  let_start
  # Only the script can get the node a new certificate.
  ! certificate_has_expired || hide_marks
  exit 0
)

run_guard() {
  set -f
  misses=0
  load_node || exit 0
  case ${1:-} in
    boot) may_start boot && follow_address || : ;;
    start)
      # The pause keeps a unit that restarts at once within systemd's limit, so that it goes on asking.
      may_start start || { status=$? && sleep 3 && exit "$status"; }
      turn_swap_off_if_refused
      ;;
    resume) may_start resume ;;
    accept) compare_with_owner && accept ;;
    watch) watch_address ;;
    *) echo "$GUARD_USAGE" >&2 && exit 2 ;;
  esac
}
