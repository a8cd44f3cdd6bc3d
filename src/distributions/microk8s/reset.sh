# shellcheck shell=sh disable=SC2154,SC2034
# The part of kubejoin-node for MicroK8s, which becomes a cluster of its own again.

MICROK8S_DATA=/var/snap/microk8s/current
NODE_KUBECONFIG=$MICROK8S_DATA/credentials/kubelet.config
LOCKS=$MICROK8S_DATA/var/lock BACKEND=$MICROK8S_DATA/var/kubernetes/backend
VOLUMES=/var/snap/microk8s/common/default-storage KEPT=

has_other_members() {
  [ "$(grep -cs Address "$BACKEND/cluster.yaml")" -gt 1 ] 2>/dev/null
}

# A join to a control plane moves the machine's own key aside.
has_cluster_keys() {
  [ -e "$MICROK8S_DATA/certs/ca.key.backup" ] && { ran_join || [ -e "$LOCKS/no-cert-reissue" ]; }
}

# A MicroK8s that has joined nothing is its own control plane, which a reset leaves as it is.
control_plane_data() {
  [ ! -e "$LOCKS/clustered.lock" ] || return 0
  if has_other_members || has_cluster_keys; then existing "$MICROK8S_DATA/certs/ca.key" "$BACKEND"; fi
}

# `microk8s leave` wipes the datastore of a last member, and of one whose address is not among this machine's IPv4 addresses.
leave_datastore() {
  [ -z "$(ls -A "$VOLUMES" 2>/dev/null)" ] || stays_because "removing MicroK8s would also delete the volumes in $VOLUMES" || return
  [ ! -e "$LOCKS/no-k8s-dqlite" ] || { has_other_api_server snap run microk8s kubectl --request-timeout 15s get --raw; return; }
  has_other_members || stays_because 'it is the last member of its datastore' || return
  member=$(sed -n 's/^Address: *\([0-9.]*\):[0-9]*$/\1/p' "$BACKEND/info.yaml")
  [ -n "$member" ] && [ -n "$(ip -o address show to "$member")" ] ||
    stays_because "it does not have the IPv4 address under which the datastore lists it" || return
  was_running=$(systemctl is-active snap.microk8s.daemon-kubelite)
  snap run microk8s leave && return
  # It stops the services before it asks the others.
  [ "$was_running" != active ] || systemctl start snap.microk8s.daemon-k8s-dqlite snap.microk8s.daemon-kubelite
  stays_because '"microk8s leave" failed'
}

software_leave() {
  rm -f /var/snap/microk8s/common/kubejoin-kubelet-args /etc/systemd/system/snap.microk8s.daemon-kubelite.service.d/kubejoin-args.conf
  systemctl daemon-reload
  if [ -e "$LOCKS/clustered.lock" ]; then snap run microk8s leave; fi
  # MicroK8s leaves the callback token, with which the cluster's agents take new settings.
  rm -f "$MICROK8S_DATA/certs/ca.remote.crt" "$MICROK8S_DATA/credentials/callback-token.txt"
  [ ! -e "$MICROK8S_DATA/args/kubelet" ] || sed -i '/^# kubejoin$/,$d' "$MICROK8S_DATA/args/kubelet"
  [ ! -e "$STATE/control-plane" ] || [ ! -e "$MICROK8S_DATA/args/kube-apiserver" ] ||
    sed -i '/^--advertise-address=/d' "$MICROK8S_DATA/args/kube-apiserver"
  rm -f /etc/cloud/cloud.cfg.d/90-kubejoin-hostname.cfg
}

# MicroK8s keeps the cluster's keys when it leaves, and signs with them again.
remove_control_plane() {
  [ ! -e "$MICROK8S_DATA" ] || snap remove --purge microk8s
}
