# shellcheck shell=sh disable=SC2154,SC2034
# module: software
# needs: requirements
# defines: configure_software
# Configuring the node software, through its hooks.

configure_software() {
  software_configure
  distribution_configure
  check_cgroups
  warn_of_firewall
}
