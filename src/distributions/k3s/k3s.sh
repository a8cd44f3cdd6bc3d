# shellcheck shell=sh disable=SC2154
# module: k3s
# needs: releases
# defines: agent_install

agent_install() {
  k3s_file=k3s
  [ "$ARCH" = amd64 ] || k3s_file=k3s-$ARCH
  fetch_release k3s-io/k3s "$KJ_RELEASE" "$k3s_file" "sha256sum-$ARCH.txt"
  install_release_as "$(program_directory)/k3s"
}
