# shellcheck shell=sh
# module: rke2-network-manager
# needs: helpers warnings
# defines: agent_configure
# NetworkManager takes over the interfaces that RKE2's networks make, and removes their routes.

agent_configure() {
  [ -d /etc/NetworkManager ] || return 0
  unmanaged=$(printf 'interface-name:%s;' 'cali*' 'flannel*' 'tunl*' 'vxlan*.calico' 'wireguard.cali' 'wg-v6.cali')
  # The "+" adds to the machine's own list.
  printf '[keyfile]\nunmanaged-devices+=%s\n' "${unmanaged%;}" | write_file /etc/NetworkManager/conf.d/kubejoin-rke2.conf 644
  if systemctl is-active --quiet NetworkManager; then systemctl reload NetworkManager; fi
  if systemctl is-enabled --quiet nm-cloud-setup.service 2>/dev/null; then
    warn "nm-cloud-setup adds routes that break RKE2's pod network. Disable nm-cloud-setup.service and its timer in the image."
  fi
}
