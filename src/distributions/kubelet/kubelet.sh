# shellcheck shell=sh disable=SC2154,SC2034
# module: kubelet
# when: KJ_JOINING
# needs: helpers kubelet-install kubelet-programs runtime secret-files
# defines: software_configure software_join
# A kubelet that bootstraps by itself, with a configuration and a unit of our own.

SOFTWARE_ADDRESS_FILE=/etc/systemd/system/kubelet.service.d/90-kubejoin.conf

software_configure() {
  require_programs kubelet
  await_runtime
}

kubelet_config() {
  cat <<CONFIG
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: true}
  x509: {clientCAFile: $SOFTWARE_CA}
authorization: {mode: Webhook}
cgroupDriver: $KJ_CGROUP_DRIVER
clusterDNS: [$(for address in $KJ_CLUSTER_DNS; do printf '"%s", ' "$address"; done)]
clusterDomain: "$KJ_CLUSTER_DOMAIN"
containerRuntimeEndpoint: $(json_string "unix://$CRI_SOCKET")
registerWithTaints: [$(taint_objects)]
rotateCertificates: true
CONFIG
}

kubelet_command() {
  printf '%s' "$(command -v kubelet) --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf"
  printf ' --%s' bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf "hostname-override=$NODE_NAME"
  node_flags | sed 's/%/%%/g; s/^/ --/' | tr -d '\n'
}

software_join() {
  hurry_restarts
  write_file "$SOFTWARE_CA" 644 <"$JOIN_CA"
  write_bootstrap_kubeconfig /etc/kubernetes/bootstrap-kubelet.conf
  kubelet_config | write_file /var/lib/kubelet/config.yaml 644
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
  # In a late drop-in, because an image that has kubeadm has a drop-in of its own that would win over the unit.
  write_file "$SOFTWARE_ADDRESS_FILE" 644 <<UNIT
[Service]
ExecStart=
ExecStart=$(kubelet_command)
UNIT
  systemctl daemon-reload
  systemctl enable --no-reload kubelet
  systemctl restart kubelet
}
