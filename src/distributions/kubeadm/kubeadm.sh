# shellcheck shell=sh disable=SC2154,SC2034
# module: kubeadm
# when: KJ_JOINING
# needs: basics helpers kubelet-flags kubelet-install kubelet-programs runtime
# defines: software_configure join_configuration software_join
# kubeadm join, by file discovery: token discovery would leave our endpoint for the one in cluster-info.

SOFTWARE_ADDRESS_FILE=/var/lib/kubelet/kubeadm-flags.env
SOFTWARE_HINT="Its settings come from ConfigMap kube-system/kubelet-config, the grant's kubeletArgs, and: systemctl cat kubelet. Correct them, run kubejoin-reset, and join again."

software_configure() {
  require_programs kubelet kubeadm
  await_runtime
  enable_unit kubelet
  refuse_overrides
}

# The machine's own kubeadm decides the version. Extra flags are a map in v1beta3 and a list in v1beta4.
join_configuration() {
  read_version kubeadm
  if [ "$(minor_of "$VERSION")" -ge 31 ]; then
    printf 'apiVersion: kubeadm.k8s.io/v1beta4\ntimeouts: {tlsBootstrap: %ss}\n' $((JOIN_SECONDS + 60))
    flag_format='    - {name: "%s", value: %s}\n'
  else
    echo 'apiVersion: kubeadm.k8s.io/v1beta3'
    flag_format='    "%s": %s\n'
  fi
  ignored=${KJ_KEEP_SWAP:+Swap}
  # From 1.35 kubeadm refuses cgroup v1 even where the kubelet is set to accept it, as check_cgroups has found it to be.
  [ -e /sys/fs/cgroup/cgroup.controllers ] || [ "$(minor_of "$VERSION")" -lt 35 ] || ignored="$ignored SystemVerification"
  printf '%s\n' "kind: JoinConfiguration
discovery:
  file: {kubeConfigPath: $KJ_RUN/discovery.conf}
  tlsBootstrapToken: \"$JOIN_TOKEN\"
nodeRegistration:
  name: \"$NODE_NAME\"
  criSocket: $(json_string "unix://$CRI_SOCKET")
  ignorePreflightErrors: [$(comma_list "$ignored")]
  taints: [$(taint_objects)]
  kubeletExtraArgs:"
  for kubelet_flag in "hostname-override=$NODE_NAME" $(node_flags); do
    # shellcheck disable=SC2059 # one of the two formats above
    printf "$flag_format" "${kubelet_flag%%=*}" "$(json_string "${kubelet_flag#*=}")"
  done
  control_plane_configuration
}

software_join() {
  # kubeadm copies these into the control plane's pods, where anyone who may read pods would see the password.
  case $PROXY in *://*:*@*) unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY ;; esac
  hurry_restarts
  write_bootstrap_kubeconfig "$KJ_RUN/discovery.conf"
  join_configuration | write_file "$KJ_RUN/join.yaml" 600
  for attempts_left in 2 1 0; do
    ! kubeadm join --config "$KJ_RUN/join.yaml" || return 0
    # An API server may not know a new token for a moment, and kubeadm does not retry every call.
    if [ "$attempts_left" -eq 0 ] || ! tail -n 5 "$KJ_RUN/log" | grep -q Unauthorized; then break; fi
    sleep 2
    software_reset
  done
  fail "kubeadm join failed: $(grep -E '\[ERROR|^error' "$KJ_RUN/log" | tail -n 3 | tr -d '\t')"
}
