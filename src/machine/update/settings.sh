# shellcheck shell=sh disable=SC2154,SC2034
# module: update-settings
# needs: drop-in helpers node-files owner resident service
# uses: going-back grant-facts
# defines: update_settings
# The kubelet's settings on a joined node. The service renders them, as for a join.

# own_setting NAME prints what the node has now, as a flag or in YAML.
own_setting() {
  sed -En "s/.*$1(=|: *\"?)([^ \"\\\\]*).*/\\2/p" "$SOFTWARE_ADDRESS_FILE" 2>/dev/null | tail -n 1
}

# Only a new join changes these.
keep_identity() {
  NODE_IP=$(own_setting node-ip) PROVIDER_ID=$(own_setting provider-id) NODE_INTERFACE=$(recorded JOINED_INTERFACE)
  IP_INTERFACE=$(recorded KJ_IP_INTERFACE) IP_RANGES=$(grep -s "^KJ_IP_RANGES='[^']" "$NODE_RECORD") || :
  [ "$KJ_SOFTWARE" != kubelet ] ||
    CRI_SOCKET=$(sed -n 's|^containerRuntimeEndpoint: *"*unix://\([^"]*\).*|\1|p' /var/lib/kubelet/config.yaml)
}

try_settings() {
  send_progress ",\"step\":\"settings\",\"addresses\":[${NODE_IP:+\"$(echo "$NODE_IP" | sed 's/,/","/')\"}]$(node_facts)"
  answered
}

update_settings() {
  keep_identity
  gather_grant_facts
  retry "asking for the kubelet's settings" try_settings
  keep_node_files
  save_earlier "$DROP_IN_LINK"
  [ ! -L "$DROP_IN_LINK" ] || save_earlier "$(readlink "$DROP_IN_LINK")"
  write_node_files
  SETTINGS_WRITTEN=yes
}
