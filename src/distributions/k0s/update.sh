# shellcheck shell=sh disable=SC2154,SC2034
# module: k0s-update
# when: KJ_UPDATING
# needs: helpers releases restart upgrade written
# uses: proxy
# defines: software_update software_upgrade
# An update of a k0s node. k0s starts its own containerd, and containers go on running while it restarts.

SOFTWARE_READS="^/etc/k0s/|^/var/lib/k0s/kubelet/|$TRUST_FILES"

software_update() {
  if applies proxy; then proxy_for_unit "$K0S_UNIT"; fi
  if applies registries registryMirrors; then k0s_write_registries; fi
}

software_upgrade() {
  refuse_downgrade k0s "$(version_from run_k0s version)"
  software_install
  systemctl show -p ExecStart "$K0S_UNIT" | grep -qF "path=$(program_directory)/k0s " ||
    fail "$K0S_UNIT does not run $(program_directory)/k0s, which is now $KJ_RELEASE. Point the unit at it, and run this again."
}
