# shellcheck shell=sh disable=SC2154,SC2034
# module: kubelet-packages
# when: KJ_INSTALLING
# needs: basics helpers images kubelet-programs packages repositories runtime warnings
# uses: containerd-install prepared
# defines: is_within install_cluster_version software_install software_prepare
# Installing Kubernetes' own packages.

# is_within MINORS PROGRAM... tells whether each is installed, and at most that many minor versions behind the cluster.
is_within() {
  oldest_minor=$(($(minor_of "$KJ_VERSION") - $1))
  shift
  for program in "$@"; do
    read_version "$program"
    [ -n "$VERSION" ] && [ "$(minor_of "$VERSION")" -ge "$oldest_minor" ] || return 1
    # From 1.31 the cluster's configuration is in a format that an earlier kubeadm cannot read.
    [ "$program" != kubeadm ] || [ "$(minor_of "$VERSION")" -ge 31 ] || [ "$(minor_of "$KJ_VERSION")" -lt 31 ] || return 1
  done
}

forget_versions() {
  for program in "$@"; do rm -f "$KJ_RUN/$program-version"; done
  hash -r
}

install_cluster_version() {
  find_package_manager "$*"
  add_versioned_repository kubernetes "$KJ_KUBERNETES_REPOSITORY" "$KJ_KUBERNETES_KEY" \
    'kubelet kubeadm kubectl cri-tools kubernetes-cni'
  release=${KJ_VERSION#v} alongside=
  # The package manager can work on both at once. An upgrade that may be given up takes nothing else along.
  has kubelet || { choose_runtime && [ "$RUNTIME" != containerd ]; } || alongside=$(missing_containerd)
  # shellcheck disable=SC2046,SC2086 # one package a word
  install_exactly $(printf "%s=${release%%[!0-9.]*}\n" "$@") $alongside
  forget_versions "$@"
  ask_versions_together "$@"
  is_within 0 "$@" || fail "$(command -v "$program") is $VERSION, and hides the one that was installed. Remove it from the image."
}

# install_kubernetes PROGRAM..., at the cluster's version, held against upgrades.
install_kubernetes() {
  ask_versions_together "$@"
  for program in "$@"; do read_version "$program"; done
  if is_within 0 "$@"; then
    :
  elif is_within 3 "$@"; then
    # Kubernetes lets a kubelet be three minor versions behind, so the image's own will do if the repository fails.
    try_briefly install_cluster_version "$@"
    forget_versions "$@"
    [ -z "$SETBACK" ] || { read_version kubelet && warn "keeping the image's kubelet $VERSION, as $KJ_VERSION could not be installed: $SETBACK"; }
  else
    install_cluster_version "$@"
  fi
  case " $* " in *' kubeadm '*) install_what_kubeadm_demands ;; esac
}

# Before 1.32 its checks demand these, and its packages do not ask for conntrack.
install_what_kubeadm_demands() {
  read_version kubeadm
  [ "$(minor_of "$VERSION")" -lt 32 ] || return 0
  install_program conntrack
  install_program iptables
}

software_install() {
  # shellcheck disable=SC2086 # one program a word
  install_kubernetes $KUBELET_PROGRAMS
  set_up_runtime
}

# A kubelet that runs without a cluster makes itself a serving key, which every copy of the image would share.
software_prepare() {
  systemctl stop kubelet
  rm -f /var/lib/kubelet/pki/kubelet.crt /var/lib/kubelet/pki/kubelet.key
  [ "$RUNTIME" != existing ] || return 0
  note_prepared
  await_cri_socket
  warn_of_sandbox_image
}
