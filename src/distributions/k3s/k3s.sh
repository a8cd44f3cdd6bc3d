# shellcheck shell=sh disable=SC2154,SC2034
# module: k3s
# needs: releases software-release
# defines: agent_install

SOFTWARE_RELEASES=k3s-io/k3s

agent_install() {
  k3s_file=k3s
  [ "$ARCH" = amd64 ] || k3s_file=k3s-$ARCH
  fetch_software "$k3s_file"
  install_release_as "$(program_directory)/k3s"
}
