# shellcheck shell=sh disable=SC2154
# module: k3s
# needs: helpers releases system
# defines: agent_install agent_settings

agent_install() {
  k3s_file=k3s
  [ "$ARCH" = amd64 ] || k3s_file=k3s-$ARCH
  fetch_release k3s-io/k3s "$KJ_RELEASE" "$k3s_file" "sha256sum-$ARCH.txt"
  install_release_as "$(program_directory)/k3s"
}

# Flannel would otherwise take the default route's interface, whatever the node's address.
agent_settings() {
  [ -z "$NODE_INTERFACE" ] || printf 'flannel-iface: %s\n' "$(json_string "$NODE_INTERFACE")"
}
