# shellcheck shell=sh disable=SC2154,SC2034
# module: runtime
# needs: basics complaints containerd-version helpers
# uses: containerd containerd-settings crio prepared proxy registries
# defines: choose_runtime choose_sandbox_image enable_unit set_up_runtime start_runtime await_runtime await_cri_socket
# The container runtime under kubeadm and the plain kubelet.

CNI_PLUGINS=/opt/cni/bin
CONTAINERD_SOCKET=/run/containerd/containerd.sock

# A grant that names no runtime gets containerd, unless the image has only CRI-O.
choose_runtime() {
  : "${RUNTIME:=$KJ_RUNTIME}"
  if has crio && ! has containerd; then : "${RUNTIME:=crio}"; else : "${RUNTIME:=containerd}"; fi
}

# choose_sandbox_image CURRENT sets SANDBOX_IMAGE, if the runtime has Kubernetes' own and the cluster has another registry.
choose_sandbox_image() {
  [ -n "${KJ_IMAGE_REPOSITORY:-}" ] || return 1
  case $1 in registry.k8s.io/pause:* | k8s.gcr.io/pause:*) ;; *) return 1 ;; esac
  # A registry that was filled from kubeadm's list has only the tag that kubeadm names.
  sandbox_tag=$(kubeadm config images list --kubernetes-version "${KJ_VERSION%%[-+]*}" 2>/dev/null | sed -n 's|.*/pause:||p')
  SANDBOX_IMAGE=$KJ_IMAGE_REPOSITORY/pause:${sandbox_tag:-${1#*:}}
}

enable_unit() {
  [ -e "/etc/systemd/system/multi-user.target.wants/$1.service" ] || systemctl enable --no-reload "$1"
}

set_up_runtime() {
  choose_runtime
  case $RUNTIME in containerd) set_up_containerd ;; crio) set_up_crio ;; esac
}

# Starts the runtime, or starts it again if CHANGED is set.
start_runtime() {
  proxy_for_unit "$RUNTIME"
  enable_unit "$RUNTIME"
  [ -n "$CHANGED" ] || ! systemctl -q is-active "$RUNTIME" || return 0
  if [ -n "$CHANGED" ]; then runtime_verb=restart; else runtime_verb=start; fi
  # A unit that kept failing on its old settings would refuse to start.
  systemctl reset-failed "$RUNTIME" || :
  timeout 300 systemctl "$runtime_verb" "$RUNTIME" || { unit_logs "$RUNTIME" && fail "$RUNTIME does not start"; }
}

find_cri_socket() {
  for CRI_SOCKET in "$@"; do [ ! -S "$CRI_SOCKET" ] || return 0; done
  REASON="nothing listens on $*. Start the runtime, or set the grant's runtime or criSocket."
  return 1
}

await_runtime() {
  choose_runtime
  if has_prepared_runtime; then CHANGED=$TRUST_CHANGED; start_runtime; fi
  if [ -n "$KJ_SKIP_PREPARE" ] || [ "$RUNTIME" = existing ]; then give_kubelet_logins "$(software_flag root-dir | grep . || echo /var/lib/kubelet)"; fi
  await_cri_socket
}

# Sets CRI_SOCKET.
await_cri_socket() {
  case $RUNTIME in
    containerd) set -- "$(containerd_socket)" ;;
    crio) set -- /run/crio/crio.sock ;;
    *) set -- /run/crio/crio.sock /run/cri-dockerd.sock "$CONTAINERD_SOCKET" ;;
  esac
  [ -z "$KJ_CRI_SOCKET" ] || set -- "$KJ_CRI_SOCKET"
  find_cri_socket "$@" || retry 'waiting for the container runtime' find_cri_socket "$@"
  [ -n "${CONTAINERD_VERSION:-}" ] || check_running_containerd
}
