# shellcheck shell=sh disable=SC2154,SC2034
# module: copies
# needs: certificate cluster-data helpers node own-cluster owner redact resident resume rival state
# defines: examine_disk refuse_control_plane_copy await_admission_in_place_of set_original_aside refuse_unrecorded_copy
# A disk that joined on a machine with other ids. It is that node again, or a copy that joins under a name of its own.

# Sets COPY_OF if the disk has a worker's credential, and this machine is to become another node.
examine_disk() {
  if ! compare_with_owner; then
    # Without a record, only the times tell that the key is another machine's.
    [ ! -e "$STATE/machine-key" ] || ! changed_since "$STATE/machine-key" /etc/machine-id || rm -rf "$STATE/machine-key" "$STATE/done"
  elif [ ! -e "$(recorded SOFTWARE_CREDENTIAL)" ]; then
    if holds_control_plane; then
      ! seems_another_machine || refuse_control_plane_copy
    elif is_copy; then
      say "this disk has an unfinished join of ${OWNER_NODE:-another machine}, begun on another machine. This one begins its own."
      reset_copy
    fi
  elif seems_another_machine && wants_other_name; then
    if holds_control_plane; then
      resume_node || :
      refuse_control_plane_copy
    fi
    become_copy
  elif ! resume_node; then
    if holds_control_plane || ! { is_named_by_service || wants_other_name; }; then
      fail "another machine is running as Node $OWNER_NODE, whose credential is on this disk. This one takes over if that one stops. To join it as a new node, give it another host name, and run this again."
    fi
    become_copy
  fi
}

refuse_control_plane_copy() {
  fail "this disk holds a control plane's data, from Node $OWNER_NODE on another machine. It was left as it is. If this machine is that node, run: sh $GUARD accept. To delete the data, run: $RESET --force"
}

is_named_by_service() {
  [ -n "$KJ_INVENTORY$KJ_PROOF" ]
}

# Where an inventory or a proof gives the name, only asking would tell, so the host name has to do.
wants_other_name() {
  if is_named_by_service; then
    [ -n "$NEW_HOST" ]
  else
    # Otherwise choose_name gives the name in the credential.
    recorded_node=$OWNER_NODE OWNER_NODE=''
    retry 'waiting for a host name' choose_name
    OWNER_NODE=$recorded_node
    [ "$NODE_NAME" != "$OWNER_NODE" ]
  fi
}

# Gives a node of this cluster today's guard, and lets it run on. Fails if another machine is running as that node.
resume_node() {
  [ "$(recorded SOFTWARE_UNIT)" = "$SOFTWARE_UNIT" ] && is_in_this_cluster || return 0
  was_held=
  if is_copy || [ -d "$STATE/held" ]; then was_held=yes; fi
  install_reset
  renew_guard
  sh "$GUARD" resume 3>&- 9>&- || [ $? -ne "$HELD" ] || return 1
  [ -z "$was_held" ] || start_if_held
  compare_with_owner || :
}

become_copy() {
  say "this disk is a copy of ${OWNER_NODE:-another machine}'s. It keeps that node's credential until this machine has been admitted."
  await_admission_in_place_of "${OWNER_NODE:-another machine}"
}

# Until the service has admitted the machine, that node's files stay as they are, and its software stays stopped.
await_admission_in_place_of() {
  COPY_OF=$1 OWNER_NODE=''
  systemctl stop "$(recorded SOFTWARE_UNIT | grep . || echo "$SOFTWARE_UNIT")" || :
  # The key is the same when this machine asks again, and differs on a copy of this copy.
  [ -s "$STATE/seed" ] || new_machine_key | write_file "$STATE/seed" 600
  MACHINE_KEY=$({ cat "$STATE/seed" && echo "$THIS_HARDWARE $THIS_MACHINE_ID $THIS_INSTANCE $THIS_HOST"; } | sha256sum | cut -c 1-64)
  keep_secret "$MACHINE_KEY"
}

reset_copy() {
  # The reset that is there knows the software that the disk joined with, which this grant's need not be.
  [ -e "$RESET" ] && [ "$(recorded SOFTWARE_UNIT)" != "$SOFTWARE_UNIT" ] || install_reset
  sh "$RESET" --before-join 3>&- 9>&- || fail "this disk is a copy of another machine's, and $RESET failed"
}

# Runs once the service has admitted the machine. What is set aside is deleted when the machine has joined.
set_original_aside() {
  [ -n "$COPY_OF" ] || return 0
  original=$(recorded SOFTWARE_CERTIFICATE) && original=${original:-$(recorded SOFTWARE_CREDENTIAL)}
  mkdir -p "$STATE/set-aside"
  for original_file in "$original" "${original%.crt}.key"; do [ ! -e "$original_file" ] || cp -Lp "$original_file" "$STATE/set-aside"; done
  say "admitted as $NODE_NAME. The credential of $COPY_OF is set aside in $STATE/set-aside."
  reset_copy
  install_reset
  install_guard
  printf %s "$MACHINE_KEY" | write_file "$STATE/machine-key" 600
  load_machine_key
}

# changed_since FILE OTHER
changed_since() {
  [ -n "$(find "$2" -newer "$1" 2>/dev/null)" ]
}

# A disk that joined by hand, or under a release without the guard, has no record of its machine. It may be a copy if its
# certificate names another host, and the machine id or the instance is newer than its join.
refuse_unrecorded_copy() {
  [ ! -s "$OWNER_RECORD" ] || return 0
  holder=$(credential_holder)
  guess_name
  [ -n "$holder" ] && [ "${holder%%.*}" != "$(uname -n | cut -d. -f1 | tr '[:upper:]' '[:lower:]')" ] || return 0
  if [ "$holder" = "$NODE_NAME" ]; then
    [ -n "$GIVEN_NAME" ] && changed_since "$SOFTWARE_CA" /etc/machine-id || return 0
  else
    changed_since "$SOFTWARE_CA" /etc/machine-id || changed_since "$SOFTWARE_CA" /var/lib/cloud/instance/sem/consume_data || return 0
  fi
  found="this machine is $(uname -n), but has the credential of Node $holder"
  if ! holds_control_plane && runs_beside_original "$holder"; then
    systemctl disable "$SOFTWARE_UNIT" || :
    fail "$found, and another machine is running as that node. $SOFTWARE_UNIT is now stopped and disabled. Run $RESET, and then this again."
  fi
  [ "$holder" = "$NODE_NAME" ] || fail "$found. It was left as it is. If its disk is a copy, run $RESET, and then this again."
}

# The Lease shows a rival only while this machine's kubelet is stopped. Pods run on, and without a rival it starts again.
runs_beside_original() (
  GUARD_CA=$KJ_RUN/cluster-ca.pem GUARD_RUN=$KJ_RUN
  if systemctl -q is-active "$SOFTWARE_UNIT"; then trap 'systemctl start --no-block "$SOFTWARE_UNIT"' EXIT; fi
  trap 'exit 1' HUP INT TERM
  systemctl stop "$SOFTWARE_UNIT" && has_rival "$1" 0 && trap - EXIT
)
