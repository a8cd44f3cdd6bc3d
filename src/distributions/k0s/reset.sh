# shellcheck shell=sh disable=SC2154,SC2034
# The part of kubejoin-node for k0s. `k0s reset` would also delete the images that the machine was built with.

K0S=/var/lib/k0s KEPT=
NODE_KUBECONFIG=$K0S/kubelet.conf

control_plane_data() {
  existing "$K0S/pki/ca.key" "$K0S/etcd/member" "$K0S/db/state.db"
}

leave_datastore() {
  [ -e /etc/k0s/kubejoin.yaml ] || stays_because 'kubejoin did not set up its controller' || return
  [ ! -e "$K0S/db/state.db" ] || stays_because 'its database is the only one that the cluster has' || return
  [ -d "$K0S/etcd/member" ] || { has_other_api_server k0s kubectl --request-timeout 15s get --raw; return; }
  members=$(timeout 60 k0s etcd member-list) || stays_because 'etcd does not list its members' || return
  [ "$(printf '%s\n' "$members" | grep -o '"https://' | wc -l)" -gt 1 ] || stays_because 'it is the last member of etcd' || return
  timeout 60 k0s etcd leave || stays_because 'it could not leave etcd'
}

software_leave() {
  for unit in k0sworker.service ${CONTROL_PLANE:+k0scontroller.service} $([ ! -e /etc/k0s/kubejoin.yaml ] || echo k0scontroller.service); do
    stop_unit "$unit"
    systemctl kill --signal=KILL "$unit" 2>/dev/null || :
    rm -f "/etc/systemd/system/$unit" "/etc/systemd/system/multi-user.target.wants/$unit"
  done
  kill_pods
  remove_kubelet_state "$K0S/kubelet"
  remove_unmounted /run/k0s
  rm -f "$K0S/kubelet.conf" "$K0S/kubelet-bootstrap.conf" "$K0S/worker-profile.yaml"
  rm -f "$K0S/pki/ca.crt" /etc/k0s/join-token /etc/k0s/kubejoin.yaml
}

remove_control_plane() {
  remove_data "$K0S/etcd" "$K0S"/db/state.db* "$K0S/pki"
}

# For kubejoin-node status. A controller with no kubelet has no Node that would tell.
look_at_controller() {
  [ -e "$K0S/pki/ca.key" ] || return 0
  if readiness=$(timeout 20 k0s kubectl get --raw /readyz 2>&1); then
    found ok 'API server' "this controller's own is ready"
  else
    found FAULT 'API server' "this controller's own is not ready: $readiness" "Read: journalctl -u $SOFTWARE_UNIT"
  fi
}
