# shellcheck shell=sh disable=SC2154,SC2034
# module: microk8s-member-join
# needs: certificate control-plane helpers microk8s units
# defines: control_plane_check control_plane_join control_plane_undo
# microk8s join without --worker.

MICROK8S_JOIN_FLAG=
# The join moves the machine's own key here, before it starts the kubelet in the cluster.
MICROK8S_SWITCHED=$MICROK8S_DATA/certs/ca.key.backup
# A join writes this last. Until then, the CA on the machine is that of its own cluster of one.
SOFTWARE_CREDENTIAL=$MICROK8S_DATA/var/lock/no-cert-reissue
[ ! -e "$SOFTWARE_CREDENTIAL" ] || [ -e "$MICROK8S_DATA/var/lock/clustered.lock" ] || SOFTWARE_CA=$MICROK8S_DATA/certs/ca.crt

control_plane_check() {
  require_exact_version microk8s "$(software_version)"
  [ -e "$MICROK8S_DATA/var/lock/ha-cluster" ] || fail 'a control-plane node needs the ha-cluster add-on. Enable it in the image.'
}

has_cluster_keys() {
  one_line_certificates "$KJ_RUN/cluster-ca.pem" >"$KJ_RUN/ours"
  one_line_certificates "$MICROK8S_DATA/certs/ca.crt" | grep -qFxf "$KJ_RUN/ours"
}

control_plane_join() {
  begin_as_member
  if [ -e "$SOFTWARE_CREDENTIAL" ]; then
    software_resume
  else
    sed -i '/^--advertise-address[= ]/d' "$MICROK8S_DATA/args/kube-apiserver"
    printf '\n--advertise-address=%s\n' "${NODE_IP%%,*}" >>"$MICROK8S_DATA/args/kube-apiserver"
    software_join
  fi
  watch_unit "$KUBELITE_UNIT" microk8s_is_up
}

# Only another node can take this one off the datastore's list, so a machine that got as far as the keys is left as it is.
control_plane_undo() {
  ! has_cluster_keys || fail 'it may be a member of the datastore, and only another node can remove that'
}
