# shellcheck shell=sh disable=SC2154,SC2034
# module: kubelet
# when: KJ_JOINING
# needs: helpers kubelet-install kubelet-programs node-files runtime secret-files
# defines: software_configure software_facts software_write_settings software_join
# A kubelet that bootstraps by itself, with a configuration and a unit of our own.

SOFTWARE_ADDRESS_FILE=/etc/systemd/system/kubelet.service.d/90-kubejoin.conf

software_configure() {
  require_programs kubelet
  await_runtime
  warn_of_forwarding
}

software_facts() {
  kubelet_facts
  fact kubelet "$(command -v kubelet)"
}

software_write_settings() {
  update_file /var/lib/kubelet/config.yaml 644 "$(rendered kubelet-config)"
  # In a late drop-in, because an image that has kubeadm has a drop-in of its own that would win over the unit.
  update_file "$SOFTWARE_ADDRESS_FILE" 644 "$(rendered kubelet-unit)"
}

software_join() {
  hurry_restarts
  write_file "$SOFTWARE_CA" 644 <"$JOIN_CA"
  write_bootstrap_kubeconfig /etc/kubernetes/bootstrap-kubelet.conf
  write_node_files
  grep -qsx 'Description=Kubernetes node agent' /etc/systemd/system/kubelet.service ||
    keep_copy /etc/systemd/system/kubelet.service /etc/systemd/system/kubelet.service.before-kubejoin
  write_file /etc/systemd/system/kubelet.service 644 <<UNIT
[Unit]
Description=Kubernetes node agent
Wants=network-online.target
After=network-online.target containerd.service crio.service
StartLimitIntervalSec=0

[Service]
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
UNIT
  systemctl daemon-reload
  systemctl enable --no-reload kubelet
  systemctl restart kubelet
}
