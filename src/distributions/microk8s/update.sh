# shellcheck shell=sh disable=SC2154,SC2034
# module: microk8s-update
# when: KJ_UPDATING
# needs: going-back microk8s restart written
# uses: proxy
# defines: software_update software_restart
# An update of a MicroK8s node.

MICROK8S_RUNTIME=snap.microk8s.daemon-containerd.service
SOFTWARE_READS="^/var/snap/microk8s/common/var/lib/kubelet/|^$MICROK8S_DATA/args/kube"

software_update() {
  if applies proxy; then proxy_for_unit "$MICROK8S_RUNTIME"; fi
  if applies registries registryMirrors; then microk8s_write_registries; fi
}

software_restart() {
  if must_restart "$MICROK8S_RUNTIME" "^$MICROK8S_DATA/args/containerd|$TRUST_FILES"; then restart_unit "$MICROK8S_RUNTIME"; fi
}
