# shellcheck shell=sh disable=SC2154,SC2034
# What a machine says of its hardware, and what its inventory entry makes of it.

# Only real interfaces count where there are any. One in a bond shows the bond's address, and keeps its own elsewhere.
mac_addresses() (
  set +f
  set -- /sys/class/net/*/device
  [ -e "$1" ] || set -- /sys/class/net/*/address
  for interface in "$@"; do cat "${interface%/*}/bonding_slave/perm_hwaddr" "${interface%/*}/address" 2>/dev/null || :; done |
    grep -Ex '([0-9a-f]{2}:){5}[0-9a-f]{2}' | grep -Evx '(00:|ff:)*(00|ff)' | awk '!seen[$0]++ && n++ < 32'
)

# Prints members for a JSON object, each after a comma. Boards without firmware tables have a serial in the device tree.
hardware_members() (
  serial=$(cat /sys/class/dmi/id/product_serial 2>/dev/null || tr -d '\000' 2>/dev/null </proc/device-tree/serial-number) || :
  serial=$(printf '%s' "$serial" | LC_ALL=C tr -cd ' -~' | sed 's/^ *//; s/ *$//' | cut -c 1-64)
  [ -z "$serial" ] || printf ',"serial":%s' "$(json_string "$serial")"
  uuid=$(grep -Eixs '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}' /sys/class/dmi/id/product_uuid) || :
  [ -z "$uuid" ] || printf ',"uuid":"%s"' "$uuid"
  printf ',"macs":[%s]' "$(comma_list "$(mac_addresses | sed 's/.*/"&"/')")"
)

# A machine that the inventory names needs no host name of its own.
choose_name_for_inventory() {
  NODE_NAME=$(choose_name && echo "$NODE_NAME") || { rm -f "$KJ_RUN/cause" && NODE_NAME=unnamed; }
}

# The answer has the grant's labels and taints with the entry's laid over them.
use_inventory_entry() {
  KJ_LABELS=$(answer_field kubeletLabels | tr , '\n')
  KJ_TAINTS=$(answer_field taints | tr , '\n')
  entry_address=$(answer_field address)
  [ -n "$entry_address" ] || return 0
  # The grant's ranges still choose the address of the other family.
  entry_ranges=$entry_address
  for range in $KJ_IP_RANGES; do
    [ "$(family_of "$range")" = "$(family_of "$entry_address")" ] || entry_ranges="$entry_ranges $range"
  done
  KJ_IP_RANGES=$entry_ranges KJ_IP_INTERFACE=''
}
