# shellcheck shell=sh disable=SC2154,SC2034
# The guard's care of the node's address and of swap.

# With pauses of 5 s, a minute: time for a VPN to come up, or to come back.
PATIENCE=12

# An admin may have turned swap on and told the kubelet so. Swap goes off only once the kubelet has refused to run with it.
turn_swap_off_if_refused() {
  [ -n "$SWAP_OFF" ] && grep -qs '^/' /proc/swaps || return 0
  journalctl -q -b -n 10 -o cat "_SYSTEMD_UNIT=$SOFTWARE_UNIT" | grep -qi 'with swap on is not supported' || return 0
  swapoff -a && echo 'kubejoin: the kubelet refused to run with swap on, so swap is now off'
}

# has_addresses INTERFACE, which may be empty.
has_addresses() (
  IFS=,
  for address in $NODE_IP; do [ -n "$(ip -o address show ${1:+dev} ${1:+"$1"} to "$address" 2>/dev/null)" ] || exit 1; done
)

# The node keeps to the interface that it joined on. While that is down, the route to the API server may lead anywhere.
choose_again() {
  if [ -n "$IP_INTERFACE$IP_RANGES" ]; then
    ! has_addresses '' && try_addresses
  elif has_addresses "$JOINED_INTERFACE"; then
    misses=0
    return 1
  else
    misses=$((misses + 1)) kept=$NODE_IP IP_INTERFACE=$JOINED_INTERFACE
    try_addresses && return
    NODE_IP=$kept IP_INTERFACE=
    [ "$misses" -gt "$PATIENCE" ] && ! has_addresses '' && try_addresses
  fi
}

# Whether the node software is still given the address that kubejoin chose. One that someone has put there by hand stays.
has_our_address() {
  setting="(node-ip[=:][ \"]*)$(printf %s "$NODE_IP" | sed 's/\./\\./g')([^0-9a-f.:,]|\$)"
  [ -n "$NODE_IP" ] && [ -e "$SOFTWARE_CREDENTIAL" ] && grep -Eqs "$setting" "$SOFTWARE_ADDRESS_FILE"
}

# Succeeds if it has changed the node software's settings.
follow_address() {
  old_ip=$NODE_IP
  has_our_address && choose_again && [ "$NODE_IP" != "$old_ip" ] || return 1
  sed -Ei "s/$setting/\\1$NODE_IP\\2/" "$SOFTWARE_ADDRESS_FILE" || return 1
  sed -i "s/^NODE_IP=.*/NODE_IP='$NODE_IP'/" "$NODE_RECORD"
  echo "kubejoin: the node's address was $old_ip, and is now $NODE_IP"
  systemctl daemon-reload
}

# A kubelet with no --node-ip follows a new address by itself. This does the same for ours, whenever the kernel reports a change.
watch_address() {
  { ip -o monitor address & sleep 1 && echo 'scope global' && wait; } | while read -r change; do
    case $change in *kube-ipvs0*) continue ;; *'scope global'*) misses=0 ;; *) continue ;; esac
    if ! load_node || ! has_our_address || has_addresses "$JOINED_INTERFACE"; then continue; fi
    while sleep 5 && load_node; do
      if follow_address; then systemctl try-restart --no-block "$SOFTWARE_UNIT"; fi
      if ! load_node || ! has_our_address || has_addresses ''; then break; fi
    done
  done
}
