# shellcheck shell=sh disable=SC2154,SC2034
# module: kubelet-install
# when: KJ_JOINING
# needs: complaints helpers kubelet-flags node-files units
# defines: write_bootstrap_kubeconfig kubelet_facts software_refuse_in_use software_reset hurry_restarts software_tidy
# defines: software_resume software_await_request software_watch software_finish software_logs
# What kubeadm and the plain kubelet share: starting a kubelet that joins.

QUICK_RESTARTS=/run/systemd/system/kubelet.service.d/kubejoin-join.conf

# write_bootstrap_kubeconfig PATH
write_bootstrap_kubeconfig() {
  printf '%s\n' "apiVersion: v1
kind: Config
current-context: join
contexts: [{name: join, context: {cluster: cluster, user: token}}]
clusters:
  - name: cluster
    cluster: {server: \"$JOIN_ENDPOINT\", certificate-authority-data: \"$(base64 <"$JOIN_CA" | tr -d '\n')\"}
users: [{name: token, user: {token: \"$JOIN_TOKEN\"}}]" | write_file "$1" 600
}

# Pods cannot reach systemd-resolved on loopback, and a cluster's shared setting may name a file that only others have.
kubelet_facts() {
  fact criSocket "${CRI_SOCKET:-}"
  if grep -qs '^nameserver 127\.0\.0\.53' /etc/resolv.conf && [ -e /run/systemd/resolve/resolv.conf ]; then
    case $KJ_RESOLV_CONF in '' | /etc/resolv.conf) fact resolvConf /run/systemd/resolve/resolv.conf ;; esac
  elif [ -n "$KJ_RESOLV_CONF" ] && [ ! -e "$KJ_RESOLV_CONF" ]; then
    fact resolvConf /etc/resolv.conf
  fi
}

# A kubelet may keep its certificate elsewhere, and a control plane runs on without one. software_reset would break both.
software_refuse_in_use() {
  in_use=$(sed -n 's/^ *client-certificate: *//p' /etc/kubernetes/kubelet.conf 2>/dev/null | tr -d "\"'")
  ! grep -Eqs 'client-certificate-data|^ *(token|tokenFile|exec):' /etc/kubernetes/kubelet.conf && [ ! -s "$in_use" ] ||
    fail "/etc/kubernetes/kubelet.conf has a credential that kubejoin did not ask for. It was left as it is. First run: $RESET"
  [ -z "$KJ_CONTROL_PLANE" ] || return 0
  for in_use in /etc/kubernetes/pki/ca.key /etc/kubernetes/manifests/kube-apiserver.yaml; do
    [ ! -e "$in_use" ] || fail "this machine has $in_use of a control plane, and the grant is for workers. It was left as it is."
  done
}

software_reset() {
  [ -e "$SOFTWARE_CA" ] || [ -e /etc/kubernetes/kubelet.conf ] || [ -e /etc/kubernetes/bootstrap-kubelet.conf ] || return 0
  systemctl stop kubelet || :
  # The key goes too: with it the kubelet would wait on the request that it made with the old token.
  rm -f "$SOFTWARE_CA" /etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf "${SOFTWARE_CREDENTIAL%/*}/kubelet-client.key.tmp"
}

# The packaged unit pauses 10 s between starts, so a kubelet that keeps exiting would take a minute to notice.
hurry_restarts() {
  printf '[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestartSec=1\n' | write_file "$QUICK_RESTARTS" 644
}

software_tidy() {
  [ -e "$QUICK_RESTARTS" ] || return 0
  rm "$QUICK_RESTARTS"
  is_shutting_down || systemctl daemon-reload
}

software_resume() {
  hurry_restarts
  systemctl enable kubelet
  systemctl restart kubelet
}

# A kubelet writes this file as it asks for its certificate, and starts to read the cluster 0.2 s later. If the request has
# not been approved by then, its reads fail and it loses a second.
software_await_request() {
  ticks=0
  while [ ! -e /etc/kubernetes/kubelet.conf ] && [ $((ticks += 1)) -le 15 ] && sleep 0.03; do :; done
  [ ! -e /etc/kubernetes/kubelet.conf ] || [ $((quick_polls = ${quick_polls:-0} + 1)) -le 3 ] || pause 0.2
}

# Until it has one of these files, a kubelet is expected to exit.
software_watch() {
  [ -e /etc/kubernetes/bootstrap-kubelet.conf ] || [ -e /etc/kubernetes/kubelet.conf ] || return 0
  fail_if_restarting kubelet
  fail_if_misnamed
}

software_finish() {
  rm -f /etc/kubernetes/bootstrap-kubelet.conf
}

software_logs() {
  unit_logs kubelet
}
