# shellcheck shell=sh disable=SC2154,SC2034
# module: kubeadm-control-plane-join
# when: KJ_JOINING
# needs: basics control-plane helpers http kubeadm kubelet-etcd kubelet-install kubelet-programs
# defines: control_plane_check control_plane_undo control_plane_join
# kubeadm join for a control-plane node. kubeadm adds the etcd member as a learner, which has no vote, and promotes it once
# it has caught up. So an interrupted join is finished if the member votes by now, and is otherwise undone and begun again.

MANIFESTS=/etc/kubernetes/manifests

control_plane_check() {
  has curl || fail 'a control-plane node needs curl, to take its etcd member out again if the join fails. Add curl to the image, or to the packages of the grant.'
  for program in kubeadm kubelet; do
    read_version "$program"
    require_exact_version "$program" "$VERSION"
  done
  refuse_leftovers "$KJ_PKI/ca.key" "$MANIFESTS/kube-apiserver.yaml" ${KJ_ETCD_DIR:+"$KJ_ETCD_DIR/member"}
}

# Fails if this machine cannot have a member. kubeadm writes the certificate before it adds one.
use_etcd() {
  ETCD_PEER=https://$(member_host):2380 ETCD_URLS=$KJ_ETCD_URLS ETCD_CA=$KJ_PKI/etcd/ca.crt ETCD_CLIENT=$KJ_PKI/apiserver-etcd-client
  [ -n "$KJ_ETCD_DIR" ] && { [ -s "$ETCD_CLIENT.crt" ] || [ -e "$MANIFESTS/etcd.yaml" ]; }
}

# A Node that stayed would hold up every later join, and the service may not delete one of the control plane.
try_deleting_node() {
  [ -s /etc/kubernetes/admin.conf ] || return 0
  for part in certificate key; do sed -n "s/^ *client-$part-data: //p" /etc/kubernetes/admin.conf | base64 -d; done |
    write_file "$KJ_RUN/admin.pem" 600
  http "$KJ_API_ENDPOINT/api/v1/nodes/$NODE_NAME" method DELETE ca "$KJ_RUN/cluster-ca.pem" cert "$KJ_RUN/admin.pem" seconds 15
  REASON=${HTTP_ERROR:-HTTP $HTTP_STATUS}
  case $HTTP_STATUS in 20? | 404) ;; *) return 1 ;; esac
}

# The member goes first, while it still runs: with two members, etcd needs both in order to remove one.
control_plane_undo() {
  if use_etcd; then within 90 'removing the etcd member' remove_member; fi
  systemctl stop kubelet
  within 60 'deleting the Node' try_deleting_node
  # `kubeadm reset` would also delete the owner's static pods and certificates.
  PKI=$KJ_PKI ETCD_DIR=$KJ_ETCD_DIR sh "$RESET" --undo-member 3>&-
}

is_voter() {
  [ -e "$MANIFESTS/etcd.yaml" ] && use_etcd || return 1
  retry 'asking etcd for its members' find_member '{}'
  case $MEMBER in '' | *'"isLearner":true'*) return 1 ;; esac
}

finish_interrupted_join() {
  if [ ! -e "$SOFTWARE_CREDENTIAL" ]; then
    write_bootstrap_kubeconfig /etc/kubernetes/bootstrap-kubelet.conf
    systemctl restart kubelet
  fi
  run_kubeadm join phase control-plane-join mark-control-plane
}

# A voter that lost its files in a power cut could never come back, so they reach the disk before it is promoted.
sync_once_etcd_starts() {
  while [ -d "$KJ_RUN" ] && [ ! -e "$MANIFESTS/etcd.yaml" ]; do pause 0.2; done
  sync
}

control_plane_join() {
  if has_begun_as_member; then
    if is_voter; then
      finish_interrupted_join
      return
    fi
    control_plane_undo
  fi
  begin_as_member
  if [ -n "$KJ_ETCD_DIR" ]; then sync_once_etcd_starts 3>&- & fi
  software_reset
  software_join
}
