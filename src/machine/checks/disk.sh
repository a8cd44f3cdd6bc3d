# shellcheck shell=sh disable=SC2154,SC2034
# module: check-disk
# needs: certificate cluster-data copies findings helpers own-cluster owner resident warnings
# uses: prepared
# defines: look_at_earlier_join look_at_space look_at_files
# What a disk already holds, and how much room it has.

# kubejoin-node judges a node that has joined, as it does for a join. This runs a copy, as the disk's may be older.
look_at_earlier_join() {
  if seems_another_machine && [ -e "$(recorded SOFTWARE_CREDENTIAL)" ]; then
    [ -z "$NEW_HOST" ] || ! holds_control_plane || refuse_control_plane_copy
    if [ -n "$NEW_HOST" ]; then
      would "set the credential of $OWNER_NODE aside, as this disk is a copy of that node's"
      return
    fi
  fi
  refuse_other_role
  refuse_other_cluster
  has_finished_join || return 0
  NODE_NAME=$(credential_holder | grep . || echo "$OWNER_NODE")
  if certificate_has_expired && ! holds_control_plane; then
    GIVEN_NAME=$NODE_NAME COMING_BACK=yes
    would "ask for the name $NODE_NAME again"
    warn "the node's certificate expired on $CERTIFICATE_END UTC. Run the user-data, which asks for the node's name again."
    return
  fi
  JOINED=yes
  resident_program >"$KJ_RUN/kubejoin-node"
  confirmed=$(KUBEJOIN_WAIT=0 sh "$KJ_RUN/kubejoin-node" confirm-joined "$KJ_GRANT" 2>&1) || note fault "$confirmed"
}

# The kubelet takes no pods with less than a tenth of its disk free, or less than 15% of the disk that holds images.
look_at_space() {
  for directory in /var/lib/kubelet /var/lib/containerd /var/lib/rancher /var/lib/k0s /var/lib ${INSTALLS:+/usr}; do
    [ ! -d "$directory" ] || df -Pk "$directory" | tail -n 1
  done | awk '!seen[$6]++ && $2 > 0 { print int($4 / 1024), int($4 * 100 / $2), $6 }' >"$KJ_RUN/space"
  while read -r megabytes percent mount_point; do
    room="$mount_point has $megabytes MB free ($percent%)"
    if [ "$megabytes" -lt 2 ]; then
      note fault "$room, so a join cannot write its files. Free some space, or use a larger disk."
    elif [ "$percent" -lt 15 ] || [ "$megabytes" -lt 1024 ]; then
      warn "$room, which may be too little for the node's programs, images and pods. Free some space, or use a larger disk."
    fi
  done <"$KJ_RUN/space"
}

look_at_files() (
  # Each line is MODE:CONTENT:PATH.
  IFS='
'
  for entry in $KJ_FILES $KJ_SECRET_FILES; do
    path=${entry#*:*:} && parent=${path%/*}
    refuse_directory "$path"
    while [ ! -e "$parent/." ] && [ ! -f "$parent" ]; do parent=${parent%/*}; done
    [ -d "$parent/" ] && [ -w "$parent/" ] || fail "cannot write $path, as ${parent:-/} is read-only or no directory. Choose another path."
    [ -f "$path" ] && [ "$(stat -c %03a "$path"):$(base64 <"$path" | tr -d '\n'):$path" = "${entry#0}" ] ||
      is_prepared_file "$entry" || would "write $path"
  done
)
