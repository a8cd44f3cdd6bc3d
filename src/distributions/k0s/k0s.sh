# shellcheck shell=sh disable=SC2154,SC2034
# module: k0s
# needs: basics complaints helpers releases system units
# uses: proxy
# defines: run_k0s software_install software_configure software_refuse_in_use k0s_remove_unit software_reset
# defines: k0s_install software_join software_resume software_watch software_logs

K0S_UNIT=k0sworker.service
K0S_TOKEN_FILE=/etc/k0s/join-token
SOFTWARE_CREDENTIAL=/var/lib/k0s/kubelet.conf
SOFTWARE_CERTIFICATE=/var/lib/k0s/kubelet/pki/kubelet-client-current.pem
SOFTWARE_UNIT=$K0S_UNIT
SOFTWARE_ADDRESS_FILE=/etc/systemd/system/$K0S_UNIT
SOFTWARE_PORTS='179/tcp for kube-router, 4789/udp for Calico'
K0S_CA=/var/lib/k0s/pki/ca.crt
# From 1.33 k0s keeps the CA only while it runs, so the join saves a copy where earlier releases did.
SOFTWARE_CA=/run/k0s/kubelet/ca.crt
[ -s "$SOFTWARE_CA" ] || SOFTWARE_CA=$K0S_CA

run_k0s() {
  PATH=/usr/local/bin:$PATH k0s "$@"
}

software_install() {
  k0s_found=$(version_from run_k0s version)
  [ -z "$k0s_found" ] || refuse_newer k0s "$k0s_found"
  [ "$k0s_found" != "$KJ_RELEASE" ] || return 0
  fetch_release k0sproject/k0s "$KJ_RELEASE" "k0s-$KJ_RELEASE-$ARCH" sha256sums.txt
  install_release_as "$(program_directory)/k0s"
}

software_configure() {
  k0s_found=$(version_from run_k0s version)
  require_installed k0s "$k0s_found"
  # A worker reads the ConfigMap of its own minor version, which the cluster need not have.
  [ "$(echo "$k0s_found" | cut -d. -f2)" = "$(echo "$KJ_RELEASE" | cut -d. -f2)" ] ||
    fail "k0s $k0s_found cannot join a cluster at $KJ_VERSION. Put $KJ_RELEASE in the image, or turn skipPrepare off."
  proxy_for_unit "$K0S_UNIT"
  k0s_write_registries
}

# `k0s install` refuses to replace a unit too.
software_refuse_in_use() {
  [ ! -f "/etc/systemd/system/$K0S_UNIT" ] || grep -qF "$K0S_TOKEN_FILE" "/etc/systemd/system/$K0S_UNIT" ||
    fail "this machine has a $K0S_UNIT that kubejoin did not make. It was left as it is. First run: $RESET"
}

k0s_remove_unit() {
  [ -f "/etc/systemd/system/$K0S_UNIT" ] || return 0
  systemctl disable --now "$K0S_UNIT"
  rm "/etc/systemd/system/$K0S_UNIT"
  systemctl daemon-reload
}

software_reset() {
  k0s_remove_unit
  rm -rf "$SOFTWARE_CREDENTIAL" /var/lib/k0s/kubelet-bootstrap.conf /var/lib/k0s/kubelet/pki
}

# k0s_install ROLE [FLAG...] makes the unit.
k0s_install() {
  k0s_args="--hostname-override=$NODE_NAME --node-ip=$NODE_IP"
  for arg in $KJ_K0S_KUBELET_ARGS $(kubelet_args); do k0s_args="$k0s_args --$arg"; done
  # k0s copies its arguments into a unit, where "%" starts a specifier.
  set -- "$@" "--kubelet-extra-args=$(printf '%s\n' "$k0s_args" | sed 's/%/%%/g')"
  [ -z "$NODE_LABELS" ] || set -- "$@" "--labels=$(comma_list "$NODE_LABELS")"
  [ -z "$NODE_TAINTS" ] || set -- "$@" "--taints=$(comma_list "$NODE_TAINTS")"
  # k0s fails if it is stopped while it starts, and then refuses to start that unit again.
  systemctl reset-failed "$K0S_UNIT" 2>/dev/null || :
  run_k0s install "$@" --token-file "$K0S_TOKEN_FILE"
}

# The token's file stays after the token is deleted: some releases parse it at every start.
software_join() {
  printf '%s\n' "$JOIN_TOKEN" | write_file "$K0S_TOKEN_FILE" 600
  write_file "$K0S_CA" 644 <"$JOIN_CA"
  k0s_install worker
  run_k0s start
}

# The unit is made again, as the grant may have been corrected since.
software_resume() {
  k0s_remove_unit
  software_join
}

software_watch() {
  fail_if_restarting "$K0S_UNIT"
}

software_logs() {
  unit_logs "$K0S_UNIT"
}
