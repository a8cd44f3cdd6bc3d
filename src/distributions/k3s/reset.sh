# shellcheck shell=sh disable=SC2154,SC2034
# The part of kubejoin-node for k3s and RKE2. Their own uninstallers would also delete the program and its images.

AGENT=/var/lib/rancher/$KJ_SOFTWARE/agent SERVER=/var/lib/rancher/$KJ_SOFTWARE/server CONFIG=/etc/rancher/$KJ_SOFTWARE
NODE_KUBECONFIG=$AGENT/kubelet.kubeconfig
SERVER_SETTINGS=$CONFIG/config.yaml.d/51-kubejoin-server.yaml
if [ "$KJ_SOFTWARE" = k3s ]; then SERVER_UNIT=k3s.service; else SERVER_UNIT=$KJ_SOFTWARE-server.service; fi
# Backups of the cluster.
KEPT="$SERVER/db/snapshots/*"

control_plane_data() {
  existing "$SERVER"/tls/*-ca.key "$SERVER/db/etcd/member" "$SERVER/db/state.db"
}

ask_server() {
  if [ "$KJ_SOFTWARE" = k3s ]; then set -- "$1" k3s kubectl; else set -- "$1" "${SERVER%/*}/bin/kubectl"; fi
  api_path=$1
  shift
  "$@" --kubeconfig "$CONFIG/$KJ_SOFTWARE.yaml" --request-timeout 15s get --raw "$api_path"
}

# Deleting a server's Node is what takes it out of etcd, and a member that has been removed leaves a tombstone.
leave_datastore() {
  [ -e "$SERVER_SETTINGS" ] || stays_because 'kubejoin did not set up its server' || return
  if [ -d "$SERVER/db/etcd/member" ]; then
    [ -e "$SERVER/db/etcd/tombstone" ] ||
      stays_because "it may still vote in etcd. While $SERVER_UNIT runs, remove it with \"kubectl delete node ${OWNER_NODE:-NAME}\""
  elif [ -e "$SERVER/db/state.db" ]; then
    stays_because 'its database is the only one that the cluster has'
  else
    has_other_api_server ask_server
  fi
}

software_leave() {
  units=$KJ_SOFTWARE-agent.service
  [ -z "$CONTROL_PLANE" ] && [ ! -e "$SERVER_SETTINGS" ] || units="$units $SERVER_UNIT"
  for unit in $units; do
    stop_unit "$unit"
    systemctl -q disable "$unit" 2>/dev/null || :
    # The unit leaves containerd's shims running when it stops.
    systemctl kill --signal=KILL "$unit" 2>/dev/null || :
  done
  systemctl -q disable --now kubejoin-renew.timer 2>/dev/null || :
  rm -f /etc/systemd/system/kubejoin-renew.timer /etc/systemd/system/kubejoin-renew.service
  kill_pods
  remove_kubelet_state /var/lib/kubelet
  remove_unmounted /run/k3s
  rm -f "$AGENT"/*.crt "$AGENT"/*.key "$AGENT"/*.kubeconfig "$AGENT"/etc/*-load-balancer.json
  # RKE2 writes these again at its start, with the proxy's URL in them.
  rm -f "$AGENT"/pod-manifests/kube-proxy.yaml
  rm -f /etc/rancher/node/password /etc/rancher/node/id "$CONFIG/config.yaml.d/50-kubejoin.yaml" "$SERVER_SETTINGS"
}

remove_control_plane() {
  for name in etcd kube-apiserver kube-controller-manager kube-scheduler cloud-controller-manager; do
    rm -f "$AGENT/pod-manifests/$name.yaml"
  done
  remove_data "$SERVER"/db/etcd* "$SERVER"/db/state.db* "$SERVER"/*token "$SERVER/cred" "$SERVER"/tls* "$CONFIG/$KJ_SOFTWARE.yaml"
}
