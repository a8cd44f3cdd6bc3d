# shellcheck shell=sh disable=SC2154,SC2034
# module: k3s-server-join
# needs: control-plane helpers k3s-server-shared-settings redact
# defines: control_plane_check control_plane_join software_finish control_plane_undo
# A server of k3s or RKE2, which is the agent with another command and a few more settings.

AGENT_COMMAND=server
if [ "$KJ_SOFTWARE" = k3s ]; then AGENT_UNIT=k3s.service; else AGENT_UNIT=$KJ_SOFTWARE-server.service; fi
SOFTWARE_UNIT=$AGENT_UNIT
SERVER_STATE=/var/lib/rancher/$KJ_SOFTWARE/server

control_plane_check() {
  require_exact_version "$KJ_SOFTWARE" "$(software_version)"
  refuse_leftovers "$SERVER_STATE/tls" "$SERVER_STATE/db/etcd/member" "$SERVER_STATE/db/state.db"
  [ -n "$KJ_EMBEDDED_ETCD" ] || grep -rqs '^datastore-endpoint:' "$AGENT_CONFIG" ||
    fail "the cluster does not run etcd. If it has a database server, give the grant a file in $AGENT_CONFIG/config.yaml.d with its datastore-endpoint. If it uses SQLite, restart its server with --cluster-init first."
  require_shared_settings
}

control_plane_join() {
  keep_secret "${JOIN_TOKEN#*::server:}"
  begin_as_member
  rm -f "$AGENT_CONFIG/config.yaml.d/51-kubejoin-server.yaml"
  {
    printf 'advertise-address: %s\n' "$(json_string "${NODE_IP%%,*}")"
    printf 'tls-san+: [%s]\n' "$(json_string "$KJ_API_HOST")"
    shared_taints
  } | write_file "$AGENT_CONFIG/config.yaml.d/51-kubejoin-server.yaml" 600
  software_join
}

# A server keeps its token, so it can always get new certificates, and needs no timer as an agent does.
software_finish() {
  :
}

# Only a working server can remove an etcd member, so a machine that may have one is left as it is.
control_plane_undo() {
  [ ! -d "$SERVER_STATE/db/etcd/member" ] || fail 'its etcd member has started, and only another server can remove that'
  systemctl disable --now "$AGENT_UNIT"
  rm -rf "$SERVER_STATE/tls" "$SERVER_STATE/cred" "$SERVER_STATE/db/etcd" "$SERVER_STATE/token" "$SOFTWARE_CREDENTIAL"
  rm -f "$AGENT_CONFIG/config.yaml.d/50-kubejoin.yaml" "$AGENT_CONFIG/config.yaml.d/51-kubejoin-server.yaml"
}
