# shellcheck shell=sh disable=SC2154,SC2034
# module: k3s-update
# when: KJ_UPDATING
# needs: restart secret-files written
# uses: proxy
# defines: software_update
# An update of a k3s or RKE2 node. Each starts its own containerd, and containers go on running while it restarts.

SOFTWARE_READS="^/etc/rancher/|^/var/lib/rancher/|$TRUST_FILES"

software_update() {
  if applies proxy; then proxy_for_unit "$AGENT_UNIT"; fi
  [ -z "$KJ_REGISTRIES$KJ_SECRET_FILES" ] || hide_agent_logins "$KJ_SOFTWARE"
  if applies registries registryMirrors; then agent_write_registries; fi
}
