# shellcheck shell=sh disable=SC2154,SC2034
# module: kubelet-update
# when: KJ_UPDATING
# needs: going-back helpers kubelet-install kubelet-packages kubelet-programs restart runtime upgrade written
# uses: containerd crio prepared proxy registries
# defines: software_update software_restart software_upgrade
# An update of a kubelet that runs on a runtime of the host's.

SOFTWARE_READS='^/var/lib/kubelet/|^/etc/(default|sysconfig)/kubelet$|^/etc/kubernetes/kubelet\.conf\.d/'
OWN_RUNTIME=

software_update() {
  hurry_restarts
  choose_runtime
  if [ -n "$KJ_SKIP_PREPARE" ] || [ "$RUNTIME" = existing ]; then
    if applies registries skipPrepare; then give_kubelet_logins /var/lib/kubelet; fi
    has_prepared_runtime || return 0
    OWN_RUNTIME=yes
    if applies proxy; then proxy_for_unit "$RUNTIME"; fi
    return
  fi
  # A file of the grant's may have taken the place of the one that the join edited.
  if applies skipPrepare cgroupDriver || { applies files && has_changed '^/etc/(containerd|crio)/'; }; then UPDATING=$UPDATING,runtime; fi
  applies runtime registries registryMirrors proxy caCertificates || return 0
  systemctl -q is-enabled "$RUNTIME" || systemctl -q is-active "$RUNTIME" ||
    fail "the grant is for $RUNTIME, which this machine does not run. Only a new join changes a node's runtime."
  OWN_RUNTIME=yes
  if applies runtime registries registryMirrors; then
    case $RUNTIME in containerd) update_containerd ;; crio) configure_crio ;; esac
  fi
  if applies proxy skipPrepare; then proxy_for_unit "$RUNTIME"; fi
}

# Containers go on running while their runtime restarts.
software_restart() {
  [ -n "$OWN_RUNTIME" ] && must_restart "$RUNTIME" "^/etc/(containerd|crio|containers)/|^${CONTAINERD_CONFIG:-}\$|$TRUST_FILES" || return 0
  restart_unit "$RUNTIME"
  [ "$RUNTIME" != containerd ] || await_containerd
}

# kubeadm goes first, and brings the kubelet's configuration to the new version.
software_upgrade() {
  for program in $KUBELET_PROGRAMS; do
    read_version "$program"
    refuse_downgrade "$program" "$VERSION"
  done
  if [ "$KJ_SOFTWARE" = kubeadm ]; then
    install_cluster_version kubeadm
    patches=${KJ_KUBEADM_PATCHES:-}
    timeout 600 kubeadm upgrade node ${patches:+--patches "$patches"} ||
      fail "kubeadm upgrade node failed: $(grep -E '\[ERROR|^error' "$KJ_RUN/log" | tail -n 3 | tr -d '\t')"
  fi
  install_cluster_version kubelet
}
