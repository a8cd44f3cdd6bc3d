# shellcheck shell=sh disable=SC2154,SC2034
# The container runtime under kubeadm and the plain kubelet.

# A grant that names no runtime gets containerd, unless the image has only CRI-O.
choose_runtime() {
  if has crio && ! has containerd; then : "${KJ_RUNTIME:=crio}"; else : "${KJ_RUNTIME:=containerd}"; fi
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
  [ "$KJ_RUNTIME" != existing ] || return 0
  "install_$KJ_RUNTIME"
  CHANGED=$TRUST_CHANGED
  "configure_$KJ_RUNTIME"
  proxy_for_unit "$KJ_RUNTIME"
  enable_unit "$KJ_RUNTIME"
  if [ -n "$CHANGED" ]; then runtime_verb=restart; else runtime_verb=start; fi
  # A unit that kept failing on its old settings would refuse to start.
  systemctl reset-failed "$KJ_RUNTIME" || :
  timeout 300 systemctl "$runtime_verb" "$KJ_RUNTIME" || { unit_logs "$KJ_RUNTIME" && fail "$KJ_RUNTIME does not start"; }
  [ "$KJ_RUNTIME:$runtime_verb" != containerd:restart ] || within 60 "waiting for containerd's CRI plugin" containerd_serves_cri
}

find_cri_socket() {
  for CRI_SOCKET in "$@"; do [ ! -S "$CRI_SOCKET" ] || return 0; done
  REASON="nothing listens on $*. Start the runtime, or set the grant's runtime or criSocket."
  return 1
}

# Sets CRI_SOCKET.
await_runtime() {
  choose_runtime
  if [ -n "$KJ_SKIP_PREPARE" ] || [ "$KJ_RUNTIME" = existing ]; then give_kubelet_logins /var/lib/kubelet; fi
  case $KJ_RUNTIME in
    containerd) set -- /run/containerd/containerd.sock ;;
    crio) set -- /run/crio/crio.sock ;;
    *) set -- /run/crio/crio.sock /run/cri-dockerd.sock /run/containerd/containerd.sock ;;
  esac
  [ -z "$KJ_CRI_SOCKET" ] || set -- "$KJ_CRI_SOCKET"
  find_cri_socket "$@" || retry 'waiting for the container runtime' find_cri_socket "$@"
  [ -n "${CONTAINERD_VERSION:-}" ] || check_running_containerd
}
