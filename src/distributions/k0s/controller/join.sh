# shellcheck shell=sh disable=SC2154,SC2034
# module: k0s-controller-join
# needs: control-plane endpoint helpers k0s units
# defines: control_plane_check control_plane_join control_plane_undo
# A k0s controller. It runs a kubelet only if the other controllers do.

K0S_UNIT=k0scontroller.service
K0S_CONFIG=/etc/k0s/kubejoin.yaml
SOFTWARE_UNIT=$K0S_UNIT
SOFTWARE_ADDRESS_FILE=/etc/systemd/system/$K0S_UNIT
SOFTWARE_CREDENTIAL=/var/lib/k0s/pki/ca.key
SOFTWARE_CA=$K0S_CA

control_plane_check() {
  require_exact_version k0s "$(software_version)"
  refuse_leftovers /var/lib/k0s/pki/ca.key /var/lib/k0s/db/state.db /var/lib/k0s/etcd/member /var/lib/k0s/kubelet.conf
  printf '%s\n' "$KJ_K0S_CONFIG" | sed "s/$KJ_K0S_OWN_ADDRESS/${NODE_IP%%,*}/g" | write_file "$KJ_RUN/k0s.yaml" 600
  run_k0s config validate --config "$KJ_RUN/k0s.yaml" || fail "k0s refuses the grant's k0sController.config: $(tail -n 1 "$KJ_RUN/log")"
  check_endpoint "$KJ_K0S_JOIN_API"
}

controller_answers() {
  run_k0s kubectl get --raw /readyz --request-timeout 10s >/dev/null 2>&1
}

# A controller that is running may be a voter already, so a second attempt only gives it the new token.
control_plane_join() {
  begin_as_member
  write_file "$K0S_CONFIG" 600 <"$KJ_RUN/k0s.yaml"
  printf '%s\n' "$JOIN_TOKEN" | write_file "$K0S_TOKEN_FILE" 600
  if [ ! -f "/etc/systemd/system/$K0S_UNIT" ]; then
    set -- --config "$K0S_CONFIG"
    [ -n "$KJ_WITHOUT_NODE" ] || set -- "$@" --enable-worker
    [ -n "$KJ_WITHOUT_NODE$KJ_KEEP_PODS_AWAY" ] || set -- "$@" --no-taints
    # shellcheck disable=SC2086 # one flag a word
    k0s_install controller "$@" $KJ_K0S_ARGS
    # k0s adds its member as a voter, so the machine must be able to come back by itself from here on.
    sync
  fi
  systemctl start "$K0S_UNIT"
  watch_unit "$K0S_UNIT" controller_answers
}

control_plane_undo() {
  # k0s gets etcd's key in the same answer that adds its member.
  if [ -e /var/lib/k0s/pki/etcd/ca.key ]; then
    within 90 'removing the etcd member' run_k0s etcd leave --peer-address "$(cat "$MEMBER_FILE")"
  fi
  k0s_remove_unit
  rm -rf /var/lib/k0s/pki /var/lib/k0s/etcd /var/lib/k0s/kubelet.conf /var/lib/k0s/kubelet/pki "$K0S_TOKEN_FILE"
}
