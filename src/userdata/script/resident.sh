# shellcheck shell=sh disable=SC2154,SC2034
# Installing kubejoin-reset and the guard, and dealing with a disk that began its join on another machine.

# Sets RESET.
place_reset() {
  for RESET in /usr/local/sbin/kubejoin-reset /opt/bin/kubejoin-reset /etc/kubejoin/kubejoin-reset; do
    mkdir -p "${RESET%/*}" 2>/dev/null && [ -w "${RESET%/*}" ] && break
  done
}

install_reset() {
  adopt_old_secrets
  update_file "$RESET" 755 "$KJ_RESET"
}

# The guard is in place before the machine has a key or a token, so that no copy of the disk can use either.
install_guard() {
  update_file "$GUARD" 644 "$KJ_GUARD"
  update_file /etc/systemd/system/kubejoin-guard.service 644 "[Unit]
Description=Keep the node's address, swap and identity right
After=network-online.target cloud-init.service cloud-init-network.service
Before=cloud-final.service kubejoin.service kubejoin-resume.service $SOFTWARE_UNIT

[Service]
ExecStartPre=-/bin/sh $GUARD boot
ExecStart=/bin/sh $GUARD watch
SyslogIdentifier=kubejoin-guard
StandardError=journal+console"
  mkdir -p "${RESUME_LINK%/*}"
  [ -L "${RESUME_LINK%/*}/kubejoin-guard.service" ] || ln -s ../kubejoin-guard.service "${RESUME_LINK%/*}"
  update_file "/etc/systemd/system/$SOFTWARE_UNIT.d/kubejoin-guard.conf" 644 "[Service]
ExecStartPre=/bin/sh -c 'test ! -e $GUARD || exec /bin/sh $GUARD start'"
  # An earlier attempt's records have the name and the address that it was given.
  [ -e "$STATE/machine-key" ] && [ -s "$NODE_RECORD" ] || record_node
}

record_node() {
  SWAP_OFF=yes JOINED_INTERFACE=${NODE_INTERFACE:-}
  [ -z "$KJ_KEEP_SWAP$KJ_SKIP_PREPARE" ] || SWAP_OFF=
  update_file "$NODE_RECORD" 644 "$(print_variables RESET SOFTWARE_UNIT SOFTWARE_CREDENTIAL SOFTWARE_ADDRESS_FILE SWAP_OFF \
    NODE_IP JOINED_INTERFACE KJ_IP_INTERFACE KJ_IP_RANGES KJ_IP_FAMILIES KJ_API_HOST)"
  record_owner "$NODE_NAME"
}

start_guard() {
  systemctl start --no-block kubejoin-guard.service
}

leave_if_copy() {
  if is_copy; then
    say "this disk is a copy of ${OWNER_NODE:-another machine}'s. Deleting that machine's credentials from it."
    # The one that is there knows the software that the disk joined with, which this grant's need not be.
    [ -e "$RESET" ] || install_reset
    sh "$RESET" --before-join 3>&- 9>&- || fail "this disk is a copy of ${OWNER_NODE:-another machine}'s, and $RESET failed"
  elif [ ! -s "$OWNER_RECORD" ] && [ -e "$STATE/machine-key" ] && changed_since "$STATE/machine-key" /etc/machine-id; then
    # Without a record, only the times tell that the key is another machine's.
    rm -rf "$STATE/machine-key" "$STATE/done"
  fi
}

# changed_since FILE OTHER
changed_since() {
  [ -n "$(find "$2" -newer "$1" 2>/dev/null)" ]
}

# The name is the last part of the certificate's subject, and the next byte there reads as "0".
credential_holder() {
  one_line_certificates "${SOFTWARE_CERTIFICATE:-$SOFTWARE_CREDENTIAL}" 2>/dev/null | head -n 1 | base64 -d |
    LC_ALL=C tr -c 'a-z0-9:.-' '\n' | sed -n 's/^.*system:node:\(.*\)0$/\1/p' | head -n 1
}

# A disk that joined by hand, or under a release without the guard, has no record of its machine. It is a copy if its
# certificate names another host, and the machine id or the instance is newer than its join. That is too little to
# delete anything on.
refuse_unrecorded_copy() {
  [ ! -s "$OWNER_RECORD" ] || return 0
  holder=$(credential_holder)
  guess_name
  [ -n "$holder" ] && [ "${holder%%.*}" != "$(uname -n | cut -d. -f1 | tr '[:upper:]' '[:lower:]')" ] || return 0
  if [ "$holder" = "$NODE_NAME" ]; then
    [ -n "$KJ_NODE_NAME" ] && changed_since "$SOFTWARE_CA" /etc/machine-id || return 0
  else
    changed_since "$SOFTWARE_CA" /etc/machine-id || changed_since "$SOFTWARE_CA" /var/lib/cloud/instance/sem/consume_data || return 0
  fi
  systemctl disable --now "$SOFTWARE_UNIT" || :
  fail "this machine is $(uname -n), but has the credential of Node $holder, so its disk seems to be a copy. $SOFTWARE_UNIT is now stopped and disabled. Run $RESET, and then this again."
}
