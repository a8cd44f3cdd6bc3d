# shellcheck shell=sh disable=SC2154,SC2034
# module: inventory
# when: KJ_ADMIT_FIRST
# needs: address service
# defines: use_inventory_entry
# What a machine's inventory entry makes of it.

# The answer has the grant's taints with the entry's laid over them.
use_inventory_entry() {
  NODE_TAINTS=$(answer_field taints | tr , '\n')
  entry_address=$(answer_field address)
  [ -n "$entry_address" ] || return 0
  # The grant's ranges still choose the address of the other family.
  entry_ranges=$entry_address
  for range in $IP_RANGES; do
    [ "$(family_of "$range")" = "$(family_of "$entry_address")" ] || entry_ranges="$entry_ranges $range"
  done
  IP_RANGES=$entry_ranges IP_INTERFACE=''
}
