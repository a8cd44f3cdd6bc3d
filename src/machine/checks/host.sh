# shellcheck shell=sh disable=SC2154,SC2034
# module: check-host
# needs: admission basics findings helpers kernel node packages warnings
# defines: look_at_packages look_at_kernel look_at_swap look_at_addresses look_at_name look_at_control_plane
# What a join would do to the host, and whether it could.

# would_install PACKAGE... for those that are missing.
would_install() {
  for package in "$@"; do
    ! os has_package "$package" || continue
    find_package_manager "$package"
    would "install $package"
  done
}

look_at_packages() {
  # shellcheck disable=SC2086 # one name a word
  would_install $KJ_PACKAGES
}

look_at_kernel() {
  would 'load the kernel modules overlay and br_netfilter, and turn forwarding on'
  ! load_modules || return 0
  modules_package=$(os modules_package "$(uname -r)")
  # A join gives up only when it cannot install the module either.
  if ! find_os_family || [ ! -w /usr ] || os has_package "$modules_package"; then require_modules; fi
  warn "the kernel module $MISSING_MODULE is missing, so a join fails unless it can install $modules_package. Put that in the image."
}

look_at_swap() {
  grep -qs '^/' /proc/swaps || return 0
  if [ -n "$KJ_SWAP_OFF" ]; then
    would 'turn swap off'
  elif [ -z "$KJ_KEEP_SWAP" ] && ! in_container; then
    warn 'swap is on, which a kubelet refuses unless it is set to accept it. Turn swap off, or set keepSwap in the grant.'
  fi
}

look_at_addresses() {
  if has ip || [ -z "$KJ_INSTALLING" ]; then
    identify_addresses
    return
  fi
  would_install "$(os packages_of ip)"
  note skipped 'the ip command is missing, and a join installs it'
}

look_at_name() {
  if [ -n "$KJ_INVENTORY" ]; then choose_name_for_inventory; else identify_name; fi
}

# Its checks read the node software and its settings, so both must be in place.
look_at_control_plane() {
  [ -n "$INSTALLS$KJ_FILES$KJ_SECRET_FILES" ] || { control_plane_check; return; }
  note skipped "it needs $KJ_SOFTWARE and the grant's files, which a join installs first"
}
