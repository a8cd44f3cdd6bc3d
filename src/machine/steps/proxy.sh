# shellcheck shell=sh disable=SC2154,SC2034
# module: proxy
# when: KJ_PROXY KJ_PROXY_USER
# needs: basics helpers http secret-files written
# defines: exempt_from_proxy proxy_for_unit
# The grant's proxy, for this script and for the node's units.

# Leaves the cluster, this machine's networks and the cloud's metadata service out of the proxy.
exempt_from_proxy() {
  local_addresses=$(ip -o address show scope global 2>/dev/null | awk '$2 != "kube-ipvs0" { print $4; sub("/.*", "", $4); print $4 }')
  NODE_NO_PROXY=$(comma_list "$KJ_NO_PROXY $KJ_API_HOST $local_addresses $KJ_POD_RANGES $KJ_SERVICE_RANGES
    .svc .$KJ_CLUSTER_DOMAIN 169.254.169.254")
  use_proxy "$NODE_NO_PROXY"
}

proxy_environment() {
  [ -n "$PROXY" ] || return 0
  for proxy_variable in HTTP_PROXY HTTPS_PROXY http_proxy https_proxy; do printf '%s=%s\n' "$proxy_variable" "$PROXY"; done
  printf '%s=%s\n' NO_PROXY "$NODE_NO_PROXY" no_proxy "$NODE_NO_PROXY"
}

# Through a file that only root reads, because any user can ask systemd for a unit's own Environment.
proxy_for_unit() {
  # An image gets no proxy, whose URL may hold a password.
  [ -n "$PROXY" ] && [ -z "$KJ_PREPARING" ] || return 0
  proxy_file=/etc/kubejoin/${1%.service}-proxy.env proxy_drop_in=/etc/systemd/system/${1%.service}.service.d/kubejoin-proxy.conf
  case $PROXY in *://*:*@*) record_own_file "$proxy_drop_in" && record_own_file "$proxy_file" "$1" ;; esac
  written_for proxy update_file "$proxy_file" 600 "$(proxy_environment)"
  written_for proxy update_file "$proxy_drop_in" 644 "[Service]
EnvironmentFile=$proxy_file"
  systemctl daemon-reload
}
