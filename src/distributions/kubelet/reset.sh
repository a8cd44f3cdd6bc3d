# shellcheck shell=sh disable=SC2154,SC2034
# The part of kubejoin-node for kubeadm and the plain kubelet.

NODE_KUBECONFIG=/etc/kubernetes/kubelet.conf

# A flag wins over the configuration, as it does for the kubelet.
runtime_socket() {
  for settings in "/proc/$(systemctl show -p MainPID --value kubelet)/cmdline" /var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/config.yaml; do
    grep -aEios 'container-?runtime-?endpoint[=: "]+unix://[[:alnum:]/._-]+' "$settings" | sed -n '$s|.*unix://||p' | grep . && return
  done
}

remove_containers() {
  if has crictl && timeout 120 crictl rmp --force --all; then return 0; fi
  has ctr && containers=$(timeout 10 ctr -n k8s.io containers list -q) && [ -n "$containers" ] || return 0
  for container in $containers; do
    ctr -n k8s.io tasks delete --force "$container" || :
    ctr -n k8s.io containers delete "$container" || :
  done
  # Its CRI plugin remembers them until it starts again.
  systemctl try-restart containerd
}

software_leave() {
  stop_unit kubelet.service
  remove_containers >/dev/null 2>&1 || :
  kill_pods
  remove_kubelet_state /var/lib/kubelet
  root_dir=$(unit_flags | last_value root-dir) cert_dir=$(unit_flags | last_value cert-dir)
  # The kubelet's own directory has these two. Without them, the flag may name one that holds something else.
  if [ -d "$root_dir/pods" ] && [ -d "$root_dir/plugins_registry" ]; then remove_kubelet_state "${root_dir%/}"; fi
  [ -z "$cert_dir" ] || find "$cert_dir/" -maxdepth 1 \( -name 'kubelet-client*' -o -name 'kubelet-server*' -o -name kubelet.crt -o -name kubelet.key \) -delete || :
  if [ -e /etc/systemd/system/kubejoin-api.socket ]; then
    systemctl -q disable --now kubejoin-api.socket kubejoin-api.service
    rm /etc/systemd/system/kubejoin-api.socket /etc/systemd/system/kubejoin-api.service
  fi
  rm -f /etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf /etc/kubernetes/pki/ca.crt
  rm -f /var/lib/kubelet/config.yaml /var/lib/kubelet/instance-config.yaml /var/lib/kubelet/kubeadm-flags.env /etc/kubejoin/kubelet-flags
  [ -e /etc/systemd/system/kubelet.service.d/90-kubejoin.conf ] || return 0
  systemctl -q disable kubelet.service
  rm /etc/systemd/system/kubelet.service.d/90-kubejoin.conf
}
