# shellcheck shell=sh disable=SC2154
# module: talos
# needs: helpers releases
# defines: distribution_install distribution_configure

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

# kube-proxy and the CNI look for the API where a Talos node has KubePrism. The kubelet does not depend on this.
distribution_configure() {
  [ -n "$KJ_KUBEPRISM_PORT" ] || return 0
  forwarder=$(PATH=/usr/lib/systemd:/lib/systemd command -v systemd-socket-proxyd) ||
    fail 'systemd-socket-proxyd is missing, and the cluster uses KubePrism. Use an image with all of systemd.'
  CHANGED=
  update_file /etc/systemd/system/kubeprism.socket 644 "[Unit]
Description=The Kubernetes API, where Talos has KubePrism

[Socket]
ListenStream=127.0.0.1:$KJ_KUBEPRISM_PORT

[Install]
WantedBy=sockets.target"
  update_file /etc/systemd/system/kubeprism.service 644 "[Unit]
Description=Forwarder to the Kubernetes API
Requires=kubeprism.socket
StartLimitIntervalSec=0

[Service]
ExecStart=$forwarder --connections-max=4096 ${KJ_API_ENDPOINT#https://}
LimitNOFILE=32768
NoNewPrivileges=yes
CapabilityBoundingSet="
  if [ -n "$CHANGED" ]; then
    systemctl daemon-reload
    systemctl stop kubeprism.service kubeprism.socket
  fi
  systemctl enable --now kubeprism.socket
}
