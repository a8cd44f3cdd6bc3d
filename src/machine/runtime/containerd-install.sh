# shellcheck shell=sh disable=SC2154
# module: containerd-install
# when: KJ_WITH_CONTAINERD
# needs: basics containerd-settings containerd-version helpers packages
# defines: install_containerd missing_containerd
# Getting a release of containerd that suits the cluster's version.

install_dockers_containerd() {
  os add_docker_repository "$KJ_DOCKER_REPOSITORY" "$KJ_DOCKER_KEY"
  install_packages containerd.io
}

# A system may keep one release for years, so Docker's is preferred once that has dropped off the list.
install_best_containerd() {
  find_package_manager containerd
  offered=$(os containerd_version "$(listed_containerd)")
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
  has containerd || install_best_containerd
  find_containerd
  check_containerd_version "$CONTAINERD_VERSION"
}

# Prints the system's own package, if the machine lacks containerd and that package will do.
missing_containerd() {
  ! has containerd || return 0
  offered=$(os containerd_version "$(listed_containerd)")
  is_older "${offered:-0.0}" "$(listed_containerd)" || echo containerd
}
