# shellcheck shell=sh disable=SC2154
# kubejoin-reset. ../README.md says what the node software's part defines.

USAGE="Usage: kubejoin-reset [--force]
Undoes this machine's join: stops its pods and $KJ_SOFTWARE, and deletes the node's credentials, the values that came from
Secrets, and kubejoin's state. Installed programs, container images and host settings stay. It asks no questions, and does
not delete the Node. A control-plane node first leaves its datastore. If it cannot, or is the last, nothing is changed.
  --force  delete the control plane's data and keys even then"

fail() {
  printf '%s: %s\n' "$PROGRAM" "$1" >&2
  exit 1
}

stop_unit() {
  [ "$(systemctl show -p LoadState --value "$1")" = not-found ] || systemctl stop "$1"
  # systemd remembers a failure even when the unit's file is gone.
  systemctl reset-failed "$1" 2>/dev/null || :
}

# Containers outlive the program that started them. Pods inside another container, as kind's are, are not this node's.
kill_pods() {
  ! grep -qs kubepods /proc/1/cgroup || return 0
  grep -sH kubepods /proc/[0-9]*/cgroup | sed 's/kubepods.*//' | grep -Ev 'docker|libpod|lxc|machine\.slice' | cut -d/ -f3 | sort -u |
    while read -r pod_process; do kill -KILL "$pod_process" 2>/dev/null || :; done
}

mounts_in() {
  awk -v directory="$1/" 'index($2 "/", directory) == 1 { print $2 }' /proc/self/mounts | sort -r
}

# A volume that is still mounted holds someone's data, so its directory is never deleted.
remove_unmounted() {
  for directory in "$@"; do
    [ -e "$directory" ] || continue
    directory=$(readlink -f "$directory")
    mounts_in "$directory" | while read -r mount_point; do umount "$(printf %b "$mount_point")" || :; done
    [ -z "$(mounts_in "$directory")" ] || fail "$(mounts_in "$directory" | head -n 1) is still mounted. Unmount it, and run this again."
    rm -rf "$directory"
  done
}

# remove_kubelet_state DIRECTORY
remove_kubelet_state() {
  remove_unmounted "$1/pods" "$1/plugins" "$1/plugins_registry" "$1/pki"
  rm -f "$1/cpu_manager_state" "$1/memory_manager_state" "$1/device-plugins/kubelet_internal_checkpoint"
}

# The bridge plugin starts no pod while its bridge has an address of an earlier range, and the next join gets another range.
remove_pod_network() {
  # Network plugins keep the node's name and a token of its own.
  rm -rf /var/lib/cni/networks /var/lib/cni/results /var/lib/calico/nodename /etc/cni/net.d/*kubeconfig
  for link in cni0 kube-bridge flannel.1 flannel-v6.1; do
    # Containers that are not pods may use a bridge of that name.
    if [ "$link" = cni0 ] && [ ! -e /run/flannel/subnet.env ] && ip -o link show master cni0 2>/dev/null | grep -q .; then continue; fi
    ip link delete "$link" 2>/dev/null || :
  done
  rm -f /run/flannel/subnet.env
}

remove_guard() {
  stop_unit kubejoin-guard.service
  rm -f "$NODE_RECORD" "$OWNER_RECORD" "$GUARD" "$GUARD_CA" /etc/systemd/system/*.service.d/kubejoin-guard.conf
  rm -f /etc/systemd/system/kubejoin-guard.service /etc/systemd/system/multi-user.target.wants/kubejoin-guard.service
  rm -rf "$STATE/held" /run/kubejoin-guard "$EARLIER" "$GO_BACK_LINK" "$GO_BACK_UNIT" "$UPDATE_KEY"
}

reset_machine() {
  copy=
  if is_copy; then copy=yes; fi
  settle_control_plane
  # The key goes first and the guard last, so that a copy's credential stays guarded if this stops half way.
  rm -f "$STATE/machine-key"
  software_leave
  remove_drop_in
  [ -z "$CONTROL_PLANE" ] || remove_control_plane
  remove_pod_network
  remove_guard
  rm -rf "$STATE"/joined-* "$STATE/done" "$STATE/verified" "$STATE/copy" "$STATE/control-plane" "$STATE/reported-name" "$STATE/seed"
  systemctl daemon-reload
}

# Prints what a copy of this disk would still give away: backups, another program's keys, and user-data with its pass.
secrets_left() {
  # shellcheck disable=SC2086 # patterns
  existing $KEPT
  cluster_keys
  grep -rlsE 'KJ_PASS=|/v1/join/eyJ|Bearer eyJ' /etc/kubejoin/stub.sh /var/lib/cloud/instances /var/lib/cloud/seed || :
  # RKE2 gives its pods the proxy's URL, and containerd's database keeps it beside the records of the images.
  grep -lsiE '_proxy=https?://[^/:@]+:[^/@]+@' /var/lib/rancher/*/agent/containerd/*.bolt/meta.db /var/lib/containerd/*.bolt/meta.db || :
}

say_outcome() {
  left=$(secrets_left)
  if [ -z "$left$commands_had_secrets" ]; then
    echo 'kubejoin-reset: this machine has left its cluster. It can join again, or become an image.'
    return
  fi
  echo 'kubejoin-reset: this machine has left its cluster. It can join again.'
  [ -z "$left" ] || printf 'kubejoin-reset: do not copy its disk while these hold secrets:\n%s\n' "$left"
  case $left in */var/lib/cloud/*) echo "kubejoin-reset: to delete cloud-init's files, run: cloud-init clean --logs --seed --machine-id" ;; esac
  [ -z "$commands_had_secrets" ] ||
    echo "kubejoin-reset: the grant's commands had values from Secrets. Before you copy its disk, delete whatever they saved."
}

run_reset() {
  set -eu
  MODE=$*
  case $MODE in
    '' | --force) ;;
    # From the script, which holds the lock and has a join of its own to go on with. It sees to the secrets itself.
    --before-join)
      reset_machine
      exit
      ;;
    # From the script too, once it has taken the member of a failed join out of the datastore.
    --undo-member)
      CONTROL_PLANE=yes
      software_leave
      remove_control_plane
      exit
      ;;
    -h | --help) echo "$USAGE" && exit ;;
    *) echo "$USAGE" >&2 && exit 2 ;;
  esac
  need_root
  # A grant's onFailure command runs under the lock of a join that is over.
  if [ -d "$STATE" ] && [ -z "${KUBEJOIN_FAILURE:-}" ] && has flock; then
    exec 9>>"$STATE/lock"
    # Stopping one of cloud-init's units leaves its scripts running. A pattern is no error where this release lacks that unit.
    flock -w 3 9 ||
      fail "a join is running on this machine. Wait for it, or end it with: systemctl kill 'kubejoin-resume*' 'cloud-final*' 'cloud-init-main*'"
  fi
  reset_machine 9>&-
  commands_had_secrets=$(grep -s '^env\.' "$FILE_RECORDS/wanted") || :
  forget_secrets 9>&-
  disable_ignition_unit
  for unit in kubejoin-start.service kubejoin-resume.service; do
    rm -f "/etc/systemd/system/$unit" "/etc/systemd/system/multi-user.target.wants/$unit"
  done
  rm -rf "$STATE"
  # The log of a join whose onFailure command runs this is all that explains the failure.
  [ -n "${KUBEJOIN_FAILURE:-}" ] || rm -f "$RUN_LOG"
  say_outcome
  [ -n "$copy" ] || echo "kubejoin-reset: if the cluster still has its Node, free the name with: kubejoin node replace ${OWNER_NODE:-NAME}"
}
