# shellcheck shell=sh disable=SC2154,SC2034
# module: node-files
# needs: drop-in helpers
# defines: fact node_facts keep_node_files rendered write_node_files
# The node's configuration. The script says what it has found on the machine, and the service renders the files.

# fact NAME VALUE prints a member of a JSON object, unless the value is empty.
fact() {
  [ -z "$2" ] || printf ',"%s":%s' "$1" "$(json_string "$2")"
}

# Prints a member for the request whose answer is to have the files.
node_facts() {
  if [ -n "$IP_INTERFACE$IP_RANGES" ]; then address_chosen=true; else address_chosen=false; fi
  printf ',"facts":{"addressChosen":%s%s' "$address_chosen" "${GRANT_FACTS:-}"
  fact providerId "$PROVIDER_ID"
  [ -z "$KJ_KUBELET_SETTINGS" ] || fact configDirectory "$(drop_in_directory)"
  software_facts
  printf '}'
}

keep_node_files() {
  sed -n 's/^file\.//p' "$SERVICE_DIR/answer" | write_file "$KJ_RUN/node-files" 600
}

# rendered NAME prints one of those files.
rendered() {
  sed -n "s/^$1=//p" "$KJ_RUN/node-files" | base64 -d
}

# A kubelet reads one directory of drop-ins, so if the grant or the image names one, ours goes there.
drop_in_directory() {
  software_flag config-dir | grep . || echo "$SOFTWARE_DROP_INS"
}

# Writes the node software's settings, and sets CHANGED if any is new. It starts nothing, so it suits a joined node too.
write_node_files() {
  software_write_settings
  # The kubelet reads drop-ins in the order of their names, and the last wins.
  drop_in=${KJ_KUBELET_SETTINGS:+$(drop_in_directory)/zz-kubejoin.conf}
  if [ -L "$DROP_IN_LINK" ] && [ "$(readlink "$DROP_IN_LINK")" != "$drop_in" ]; then
    remove_drop_in
    CHANGED=yes
  fi
  [ -n "$drop_in" ] || return 0
  mkdir -p "${DROP_IN_LINK%/*}" && ln -sf "$drop_in" "$DROP_IN_LINK"
  update_file "$drop_in" 600 "$(rendered kubelet-drop-in)"
}
