# shellcheck shell=sh disable=SC2154
# Getting a release of containerd that suits the cluster's version.

# The oldest release that containerd's makers list for the cluster's version.
listed_containerd() {
  if [ "$(minor_of "$KJ_VERSION")" -ge 36 ]; then echo 2.2; elif [ "$(minor_of "$KJ_VERSION")" -eq 35 ]; then echo 1.7; else echo 1.6; fi
}

# The oldest on which the cluster's kubelet runs at all.
usable_containerd() {
  if [ "$(minor_of "$KJ_VERSION")" -ge 38 ]; then echo 2.0; else echo 1.6; fi
}

# is_older VERSION MAJOR.MINOR
is_older() {
  echo "$1 $2" | awk -F '[. ]' '{ exit !($1 * 1000 + $2 < $(NF - 1) * 1000 + $NF) }'
}

check_containerd_version() {
  ! is_older "$1" "$(usable_containerd)" ||
    fail "containerd $1 is too old for Kubernetes $KJ_VERSION. Put containerd $(listed_containerd) or later in the image, or leave it out for the script to install."
  ! is_older "$1" "$(listed_containerd)" ||
    warn "containerd $1 runs Kubernetes $KJ_VERSION, but its makers support that only from containerd $(listed_containerd)"
}

install_dockers_containerd() {
  if [ "$PACKAGE_MANAGER" = apt ]; then
    docker_system=ubuntu docker_suite=$(os_release UBUNTU_CODENAME)
    [ -n "$docker_suite" ] || docker_system=debian docker_suite=$(os_release VERSION_CODENAME)
    add_repository docker "$KJ_DOCKER_REPOSITORY/$docker_system $docker_suite stable" \
      "$KJ_DOCKER_REPOSITORY/$docker_system/gpg" "$KJ_DOCKER_KEY"
  else
    add_repository docker-ce "$KJ_DOCKER_REPOSITORY/centos/\$releasever/\$basearch/stable" \
      "$KJ_DOCKER_REPOSITORY/centos/gpg" "$KJ_DOCKER_KEY"
  fi
  install_packages containerd.io
}

# Debian and Ubuntu keep one release for years, so Docker's is preferred once theirs has dropped off the list.
install_containerd_with_apt() {
  offered=$(listed_containerd)
  if [ "$offered" != 1.6 ]; then
    [ -e "$KJ_RUN/apt-updated" ] || run_packages apt_update || :
    offered=$(apt_offers containerd)
  fi
  if is_older "${offered:-0.0}" "$(usable_containerd)"; then
    install_dockers_containerd
  elif is_older "$offered" "$(listed_containerd)"; then
    try_briefly install_dockers_containerd
    [ -z "$SETBACK" ] || say "installing the system's containerd, as Docker's could not be installed: $SETBACK"
    [ -z "$SETBACK" ] || install_packages containerd
  else
    install_packages containerd
  fi
}

install_containerd() {
  if ! has containerd; then
    find_package_manager containerd
    # Fedora, Amazon Linux and SUSE package it; Red Hat and its rebuilds do not.
    case "$PACKAGE_MANAGER $(os_release ID) $(os_release PLATFORM_ID)" in
      apt*) install_containerd_with_apt ;;
      *platform:el* | *' rhel '* | *' centos '* | *' rocky '* | *' almalinux '*) install_dockers_containerd ;;
      *) install_packages containerd ;;
    esac
  fi
  find_containerd
  check_containerd_version "$CONTAINERD_VERSION"
}

# For a containerd that the script has left alone. Only the daemon knows which release is running.
check_running_containerd() {
  case $CRI_SOCKET in *containerd*) has ctr || return 0 ;; *) return 0 ;; esac
  running=$(timeout 10 ctr --address "$CRI_SOCKET" version 2>/dev/null | sed -n '/^Server/,$s/^ *Version: *v\{0,1\}\([0-9]\)/\1/p')
  [ -z "$running" ] || check_containerd_version "$running"
}
