# shellcheck shell=sh disable=SC2154,SC2034
# module: rke2
# needs: basics helpers packages releases software-release warnings
# defines: agent_install distribution_install

SOFTWARE_RELEASES=rancher/rke2

# The archive holds the program, its units and its uninstaller.
agent_install() {
  if has rpm && rpm -q rke2-common >/dev/null; then
    fail "RKE2 $agent_found is installed from packages, and the cluster needs $KJ_RELEASE. Update the image, or use skipPrepare."
  fi
  fetch_software "rke2.linux-$ARCH.tar.gz"
  if [ -w /usr/local ] && ! mountpoint -q /usr/local; then
    unpack_release /usr/local
    return
  fi
  # Flatcar's /usr/local is read-only, and SUSE mounts its own after systemd has looked there for units.
  rke2_prefix=/opt/rke2
  [ ! -w /usr/local/bin/rke2 ] || rke2_prefix=/usr/local
  unpack_release "$rke2_prefix"
  find "$rke2_prefix/lib/systemd/system" -name 'rke2-*.service' | while read -r rke2_unit; do
    sed "s|/usr/local|$rke2_prefix|g" "$rke2_unit" | write_file "/etc/systemd/system/${rke2_unit##*/}" 644
  done
}

# RKE2's default network calls the host's iptables, which its archive does not bring. Other networks can do without.
distribution_install() {
  try_briefly install_program iptables
  [ -z "$SETBACK" ] || warn "RKE2's default network, Canal, needs iptables, which could not be installed: $SETBACK"
}
