# shellcheck shell=sh disable=SC2154,SC2034
# module: k3s-registries
# when: KJ_REGISTRY_MIRRORS KJ_REGISTRIES
# needs: helpers registries written
# defines: agent_write_registries
# The grant's mirrors and registry credentials, for the agent of k3s or RKE2.

# The agent reads one such file, so another author's is never overwritten.
agent_write_registries() {
  agent_registries=$AGENT_CONFIG/registries.yaml
  if [ -s "$agent_registries" ] && ! grep -qx '# Written by kubejoin' "$agent_registries"; then
    fail "$agent_registries exists already. Put the mirrors and credentials there, and remove the grant's registryMirrors and registries."
  fi
  if [ -n "$KJ_REGISTRIES" ]; then
    agent_registry_settings | write_logins "$agent_registries"
  else
    agent_registry_settings | written_for registryMirrors write_file "$agent_registries" 600
  fi
}

agent_registry_settings() {
  printf '# Written by kubejoin\nmirrors:\n'
  printf '%s\n' "$KJ_REGISTRY_MIRRORS" | while read -r registry urls; do
    [ -n "$registry" ] || continue
    printf '  %s:\n    endpoint:\n' "$(json_string "$registry")"
    for url in $urls; do printf '      - %s\n' "$(json_string "$url")"; done
  done
  [ -z "$KJ_REGISTRIES" ] || echo 'configs:'
  each_login '  "%s":\n    auth:\n      auth: "%s"\n'
}
