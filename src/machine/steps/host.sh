# shellcheck shell=sh disable=SC2154,SC2034
# module: host
# needs: kernel packages
# uses: swap
# defines: prepare_host install_grant_packages install_software
# Preparing the host. Each step changes only what is not yet right, and what it changes lasts through a reboot.

prepare_host() {
  disable_swap
  finish_interrupted_install
  set_up_kernel
  install_program ip
}

install_grant_packages() {
  # shellcheck disable=SC2086 # one name a word
  install_packages $KJ_PACKAGES
}

install_software() {
  software_install
  distribution_install
}
