# shellcheck shell=sh disable=SC2154,SC2034
# module: kubelet-checks
# when: KJ_CHECKING
# needs: basics check-network containerd-settings containerd-version findings helpers kubelet-flags kubelet-packages
# needs: kubelet-programs packages runtime warnings
# uses: prepared
# defines: software_inspect
# The check of Kubernetes' own programs, and of the runtime under them.

# look_at_repository NAME URL KEY. A join may do without our way there if it has the key, or if the image lists the repository.
look_at_repository() {
  find_package_manager "$1"
  os versioned_paths
  index=$2/v1.$(minor_of "$KJ_VERSION")/${KEY_PATH%.key}
  ! try_source "$index" || return 0
  unread="cannot read the $1 repository at $index: $REASON. Allow the way to it, or give the grant a mirror under repositories."
  [ -n "$3" ] || grep -rqsF "${2#*://}" /etc/apt /etc/yum.repos.d /etc/zypp || fail "$unread"
  warn "$unread"
}

# shellcheck disable=SC2086 # one program a word
look_at_programs() {
  if [ -n "$KJ_SKIP_PREPARE" ]; then
    require_programs $KUBELET_PROGRAMS
    return
  fi
  for program in $KUBELET_PROGRAMS; do read_version "$program"; done
  ! is_within 0 $KUBELET_PROGRAMS || return 0
  INSTALLS=yes
  would "install $KUBELET_PROGRAMS at $KJ_VERSION"
  set -- look_at_repository kubernetes "$KJ_KUBERNETES_REPOSITORY" "$KJ_KUBERNETES_KEY"
  if is_within 3 $KUBELET_PROGRAMS; then
    try_briefly "$@"
    [ -z "$SETBACK" ] || warn "a join would keep the image's older kubelet: $SETBACK"
  else
    "$@"
  fi
}

look_at_cri() {
  choose_runtime
  if [ -n "$KJ_SKIP_PREPARE" ] || [ "$RUNTIME" = existing ]; then
    if [ -n "$KJ_PROXY$KJ_PROXY_USER" ] && has_prepared_runtime; then
      would "give $RUNTIME the grant's proxy, and restart it if that is new"
    fi
    await_cri_socket
    return
  fi
  if ! has "$RUNTIME"; then
    INSTALLS=yes
    find_package_manager "$RUNTIME"
    would "install $RUNTIME"
    [ "$RUNTIME" != crio ] || look_at_repository cri-o "$KJ_CRIO_REPOSITORY" "$KJ_CRIO_KEY"
  elif [ "$RUNTIME" = containerd ]; then
    find_containerd
    check_containerd_version "$CONTAINERD_VERSION"
    read_containerd
  fi
  would "make $RUNTIME agree with the kubelet, and restart it if that changes its settings"
}

# No pod starts without the sandbox image. A machine that has it may have all its images, and so need no registry.
look_at_sandbox_image() {
  sandbox=${KJ_IMAGE_REPOSITORY:-registry.k8s.io}/pause
  if [ -s "$KJ_RUN/containerd.flat" ] || { has containerd && (find_containerd && dump_containerd); }; then
    CONTAINERD_LAYOUT=2
    own=$(containerd_value sandbox_image | grep . || { CONTAINERD_LAYOUT=3 && containerd_value sandbox_image; })
    ! has_image "$own" || return 0
    choose_sandbox_image "$own" || sandbox=${own:-$sandbox}
  fi
  rm -f "$KJ_RUN/cause"
  case ${sandbox%%/*} in *[.:]*) look_at_registry "${sandbox%%/*}" ;; *) look_at_registry docker.io ;; esac
}

# A join stops a kubelet of systemd's, and nothing else.
look_at_port() {
  ! systemctl -q is-active kubelet || return 0
  ! grep -Eqs "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$KJ_KUBELET_PORT") [0-9A-F:]+ 0A " /proc/net/tcp /proc/net/tcp6 ||
    fail "another program listens on port $KJ_KUBELET_PORT, which the kubelet needs. Stop it. To see which, run: ss -ltnp"
}

look_at_overrides() {
  [ "$KJ_SOFTWARE" != kubeadm ] || [ -z "$NODE_NAME" ] || refuse_overrides
}

software_inspect() {
  check programs look_at_programs
  check runtime look_at_cri
  check registry look_at_sandbox_image
  check port look_at_port
  check kubelet-flags look_at_overrides
  check forwarding warn_of_forwarding
  software_preflight
}
