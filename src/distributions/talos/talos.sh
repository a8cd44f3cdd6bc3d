# shellcheck shell=sh disable=SC2154
# module: talos
# needs: releases
# defines: distribution_install

CNI_DIRECTORY=/opt/cni/bin
CNI_PLUGINS_VERSION=v1.8.0
FLANNEL_PLUGIN_VERSION=v1.7.1-flannel1

# Talos has these in its own image, so its Flannel pod does not install them.
distribution_install() {
  for plugin in bridge host-local loopback portmap; do
    [ -x "$CNI_DIRECTORY/$plugin" ] ||
      fetch_plugins containernetworking/plugins "$CNI_PLUGINS_VERSION" "cni-plugins-linux-$ARCH-$CNI_PLUGINS_VERSION.tgz"
  done
  [ ! -x "$CNI_DIRECTORY/flannel" ] || return 0
  fetch_plugins flannel-io/cni-plugin "$FLANNEL_PLUGIN_VERSION" \
    "cni-plugin-flannel-linux-$ARCH-$FLANNEL_PLUGIN_VERSION.tgz"
  mv "$CNI_DIRECTORY/flannel-$ARCH" "$CNI_DIRECTORY/flannel"
}

fetch_plugins() {
  fetch_release "$1" "$2" "$3" "$3.sha256"
  unpack_release "$CNI_DIRECTORY"
}
