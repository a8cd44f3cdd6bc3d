# shellcheck shell=sh disable=SC2154,SC2034
# module: hardware
# needs: basics helpers
# defines: hardware_members
# What a machine says of its hardware.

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
