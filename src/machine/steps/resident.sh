# shellcheck shell=sh disable=SC2154,SC2034
# module: resident
# needs: helpers owner resume secret-files
# defines: place_reset resident_program install_reset install_guard record_node recorded start_guard renew_guard
# defines: start_if_held
# Installing kubejoin-node, which is also kubejoin-reset and the guard.

# Sets RESET and NODE_PROGRAM.
place_reset() {
  for RESET in /usr/local/sbin/kubejoin-reset /opt/bin/kubejoin-reset /etc/kubejoin/kubejoin-reset; do
    mkdir -p "${RESET%/*}" 2>/dev/null && [ -w "${RESET%/*}" ] && break
  done
  NODE_PROGRAM=${RESET%/*}/kubejoin-node
}

# A machine that joined by other means has no settings of the guard's, so the program holds those that it always needs.
resident_program() {
  echo '#!/bin/sh'
  print_variables RESET KJ_SOFTWARE SOFTWARE_UNIT SOFTWARE_CREDENTIAL SOFTWARE_CERTIFICATE SOFTWARE_CA
  printf '%s\n' "$RESIDENT_CODE"
}

install_reset() {
  adopt_old_secrets
  update_file "$NODE_PROGRAM" 755 "$(resident_program)"
  [ -L "$RESET" ] || ln -sf kubejoin-node "$RESET"
}

write_guard() {
  update_file "$GUARD" 644 "$(resident_program)"
  update_file "$GUARD_CA" 644 "$KJ_CLUSTER_CA"
  update_file /etc/systemd/system/kubejoin-guard.service 644 "[Unit]
Description=Keep the node's identity and address right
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
ExecStartPre=/bin/sh -c 'test ! -e $GUARD || /bin/sh $GUARD start || test \$\$? != $HELD'"
}

# The guard is in place before the machine has a key or a token, so that no copy of the disk can use either.
install_guard() {
  write_guard
  # An earlier attempt's records have the name and the address that it was given.
  if [ -e "$STATE/machine-key" ] && [ -s "$NODE_RECORD" ]; then record_way_to_cluster; else record_node; fi
}

record_node() {
  SWAP_OFF=$KJ_SWAP_OFF JOINED_INTERFACE=${NODE_INTERFACE:-}
  update_file "$NODE_RECORD" 644 "$(print_variables RESET SOFTWARE_UNIT SOFTWARE_CREDENTIAL SOFTWARE_ADDRESS_FILE SWAP_OFF \
    NODE_IP JOINED_INTERFACE IP_INTERFACE IP_RANGES IP_FAMILIES KJ_API_HOST KJ_API_ENDPOINT SOFTWARE_CERTIFICATE | sed 's/^IP_/KJ_&/')"
  record_owner "$NODE_NAME"
}

# Renews what the guard needs in order to read the Node's Lease, and keeps its other settings.
record_way_to_cluster() {
  update_file "$NODE_RECORD" 644 "$(grep -Ev '^(KJ_API_ENDPOINT|SOFTWARE_CERTIFICATE)=' "$NODE_RECORD" &&
    print_variables KJ_API_ENDPOINT SOFTWARE_CERTIFICATE)"
}

# recorded VARIABLE prints its value in the guard's settings.
recorded() {
  sed -n "s/^$1='\(.*\)'\$/\1/p" "$NODE_RECORD" 2>/dev/null || :
}

start_guard() {
  systemctl start --no-block kubejoin-guard.service
}

# Replaces the guard of a node that has one. The node software is not stopped.
renew_guard() {
  write_guard
  record_way_to_cluster
  systemctl daemon-reload
  systemctl restart --no-block kubejoin-guard.service
}

# Starts node software that a guard has kept from starting until systemd gave up. The new guard is asked first.
start_if_held() {
  systemctl -q is-enabled "$SOFTWARE_UNIT" || return 0
  systemctl reset-failed "$SOFTWARE_UNIT" 2>/dev/null || :
  systemctl start --no-block "$SOFTWARE_UNIT"
}
