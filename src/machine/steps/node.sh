# shellcheck shell=sh disable=SC2154,SC2034
# module: node
# needs: address basics helpers http owner resume start warnings
# uses: grant-facts provider-id
# defines: choose_name guess_name note_name identify_addresses identify_name identify_node
# The node's name, addresses and provider id, all settled before a token is asked for.

# Cloned images often share a machine id, and cheap boards a UUID, but hardly both.
machine_suffix() {
  identifiers=$(cat /sys/class/dmi/id/product_uuid /proc/device-tree/serial-number /etc/machine-id 2>/dev/null | tr -d '\000')
  [ -n "$identifiers" ] || fail 'this machine has no UUID or machine id to make a suffix from. Set nodeNameFrom to short.'
  printf 'kubejoin %s' "$identifiers" | sha256sum | cut -c 1-8
}

# DHCP or a guest agent may still be about to name the machine, so a name that names nothing is no failure yet.
choose_name() {
  NODE_NAME=$GIVEN_NAME
  # A join that has its certificate keeps that name, whatever the host is called by now.
  [ -n "$NODE_NAME" ] || [ ! -e "$SOFTWARE_CREDENTIAL" ] || NODE_NAME=${OWNER_NODE:-}
  [ -z "$NODE_NAME" ] || return 0
  host_name=$(uname -n)
  if [ "$KJ_NAME_FROM" = fqdn ]; then
    host_name=$(timeout 30 hostname -f | grep -v '^localhost') || host_name=$(uname -n)
    name=${host_name%.}
  else
    name=${host_name%%.*}
  fi
  name=$(printf '%s\n' "$name" | LC_ALL=C tr 'A-Z_ ' 'a-z--' | sed 's/^-*//; s/-*$//')
  name_fix="Give the machine another host name, or set nodeName or nodeNameFrom in the grant."
  case ${name%%.*} in '' | '(none)' | localhost | localhost[46] | ip6-localhost)
    REASON="the host name is \"$host_name\", which names no machine. $name_fix"
    [ "$KJ_NAME_FROM" = suffixed ] || return 1
    name=localhost
    ;;
  esac
  if [ "$KJ_NAME_FROM" = suffixed ]; then
    suffix=$(machine_suffix) || return
    # Some node software renames the host after the node.
    name=$(printf '%.54s' "${name%-"$suffix"}")-$suffix
  fi
  [ "${#name}" -le 63 ] || fail "the host name \"$host_name\" is longer than a node name's 63 characters. $name_fix"
  printf '%s\n' "$name" | LC_ALL=C grep -Eqx '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*' ||
    fail "the host name \"$host_name\" cannot be made a node name, which has only letters, digits, - and dots. $name_fix"
  NODE_NAME=$name
}

# Reports from the early steps go under the likely name. A bad host name is no failure yet, as preJoin may change it.
guess_name() {
  NODE_NAME=$(choose_name && echo "$NODE_NAME") || rm -f "$KJ_RUN/cause"
}

# If the name has changed, in preJoin or over a reboot, sets FORMER_NAME to the JSON member that says so. The service
# then drops the record that it has under the old name.
note_name() {
  noted=
  read_fact noted "$STATE/reported-name"
  [ "$noted" != "${NODE_NAME:--}" ] || return 0
  [ -z "$noted" ] || FORMER_NAME=",\"formerName\":\"$noted\""
  echo "${NODE_NAME:--}" >"$STATE/reported-name"
}

# Whether the time has come to do without a fact that may never arrive. The first call for a fact starts its clock.
has_waited_for() {
  [ "$1" = "${awaited:-}" ] || awaited=$1 awaited_until=$(($(now) + (WAIT_FOR < 15 ? WAIT_FOR : 15)))
  [ "$(now)" -ge "$awaited_until" ]
}

try_name() {
  choose_name || return
  case $KJ_NAME_FROM:$GIVEN_NAME:$NODE_NAME in fqdn::*.*) ;; fqdn::*) REASON="$NODE_NAME has no domain" && has_waited_for domain ;; esac
}

# A kubelet can serve a dual-stack cluster with one family.
try_addresses_or_first_family() {
  try_addresses && return
  [ -n "$NODE_IP" ] && [ -z "$KJ_IP_CHOSEN" ] && [ "$SOFTWARE_UNIT" = kubelet.service ] || return 1
  has_waited_for family || return
  warn "the node joins a dual-stack cluster with $NODE_IP alone: $REASON"
  IP_FAMILIES=$(family_of "$NODE_IP")
}

identify_addresses() {
  has ip || fail 'the ip command is missing. Add iproute2 to the image.'
  # A provisioner may know which of the machine's interfaces the cluster can reach.
  if [ -z "$IP_INTERFACE$IP_RANGES" ] && [ -s /etc/kubejoin/node-interface ]; then
    IP_INTERFACE=$(tr -d '[:space:]' </etc/kubejoin/node-interface)
  fi
  retry 'waiting for an address' try_addresses_or_first_family
}

identify_name() {
  retry 'waiting for a host name' try_name
}

identify_node() {
  identify_addresses
  # After the address, as the lease that brings one often brings the name.
  identify_name
  note_name
  choose_provider_id
  gather_grant_facts
  choose_no_proxy
}
