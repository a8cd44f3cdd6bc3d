# shellcheck shell=sh disable=SC2154,SC2034
# module: kubeadm
# when: KJ_JOINING
# needs: helpers kubelet-flags kubelet-install kubelet-programs node-files runtime
# defines: refuse_masked_kubelet require_patches software_configure software_facts software_write_settings run_kubeadm
# defines: fail_as_kubeadm software_join
# kubeadm join, by file discovery: token discovery would leave our endpoint for the one in cluster-info.

SOFTWARE_ADDRESS_FILE=/var/lib/kubelet/kubeadm-flags.env
GRANT_FLAGS=/etc/kubejoin/kubelet-flags
SOFTWARE_HINT="Its settings come from ConfigMap kube-system/kubelet-config, the grant's kubeletArgs and kubeletConfig, and: systemctl cat kubelet. Correct them, run kubejoin-reset, and join again."

# kubeadm would only warn of a masked unit, and then wait for the kubelet.
refuse_masked_kubelet() {
  [ "$(readlink /etc/systemd/system/kubelet.service)" != /dev/null ] || fail 'kubelet.service is masked. Run: systemctl unmask kubelet'
}

require_patches() {
  [ -d "${KJ_KUBEADM_PATCHES:-/}" ] || fail "the directory $KJ_KUBEADM_PATCHES is missing. Give the grant files in it, or unset its kubeadm.patches."
}

software_configure() {
  require_programs kubelet kubeadm
  refuse_masked_kubelet
  require_patches
  await_runtime
  enable_unit kubelet
  # The grant's files or commands may have moved it.
  find_credential
  refuse_overrides
  warn_of_forwarding
}

software_facts() {
  kubelet_facts
  read_version kubeadm
  fact kubeadmVersion "$VERSION"
  [ -e /sys/fs/cgroup/cgroup.controllers ] || printf ',"cgroupV1":true'
  [ -e "$SOFTWARE_CREDENTIAL" ] || return 0
  fact kubeadmFlags "$(sed -n 's/^KUBELET_KUBEADM_ARGS="\(.*\)"$/\1/p' "$SOFTWARE_ADDRESS_FILE" 2>/dev/null)"
  fact grantFlags "$(cat "$GRANT_FLAGS" 2>/dev/null)"
}

# At a join, kubeadm writes the kubelet's flags itself. The record of the grant's lets an update drop one of them.
software_write_settings() {
  [ -z "$(rendered kubeadm-flags)" ] || update_file "$SOFTWARE_ADDRESS_FILE" 644 "$(rendered kubeadm-flags)"
  printf '%s\n' "$KJ_KUBELET_ARGS" | cut -d= -f1 | write_file "$GRANT_FLAGS" 644
}

# The cluster may have its kubelets look for its CA where only its own tool puts it, as Kubespray does. A file that is
# there already may be another CA for the kubelet's clients, and stays.
link_client_ca() {
  [ -n "$KJ_CLIENT_CA" ] && [ "$KJ_CLIENT_CA" != "$SOFTWARE_CA" ] && [ ! -e "$KJ_CLIENT_CA" ] || return 0
  mkdir -p "${KJ_CLIENT_CA%/*}"
  [ "$(readlink -f "$KJ_CLIENT_CA")" = "$(readlink -f "$SOFTWARE_CA")" ] || ln -sf "$SOFTWARE_CA" "$KJ_CLIENT_CA"
}

# run_kubeadm ARGUMENT... The configuration names the discovery file by a relative path.
run_kubeadm() (
  write_bootstrap_kubeconfig "$KJ_RUN/discovery.conf"
  rendered join-configuration | write_file "$KJ_RUN/join.yaml" 600
  cd "$KJ_RUN" && kubeadm "$@" --config join.yaml
)

fail_as_kubeadm() {
  refused=$(sed -n 's/.*\[ERROR \([^] ]*\)\].*/--ignore-preflight-error \1/p' "$KJ_RUN/log" | sort -u | head -n 4 | tr '\n' ' ')
  fail "kubeadm join $1: $(grep -E '\[ERROR|^error' "$KJ_RUN/log" | tail -n 3 | tr -d '\t' | head -c 600)${refused:+
If that does no harm on this machine, run: kubejoin grant edit $KJ_GRANT ${refused% }}"
}

software_join() {
  # kubeadm copies these into the control plane's pods, where anyone who may read pods would see the password.
  case $PROXY in *://*:*@*) unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY ;; esac
  hurry_restarts
  write_node_files
  link_client_ca
  for attempts_left in 2 1 0; do
    ! run_kubeadm join || return 0
    # An API server may not know a new token for a moment, and kubeadm does not retry every call.
    if [ "$attempts_left" -eq 0 ] || ! tail -n 5 "$KJ_RUN/log" | grep -q Unauthorized; then break; fi
    sleep 2
    software_reset
  done
  fail_as_kubeadm failed
}
