# shellcheck shell=sh disable=SC2154,SC2034
# module: k0s
# needs: complaints helpers node-files releases software-release units
# uses: proxy
# defines: run_k0s software_version software_install software_require software_configure software_refuse_in_use
# defines: k0s_remove_unit software_reset software_write_settings k0s_install software_join software_resume
# defines: software_watch software_logs

K0S_UNIT=k0sworker.service
K0S_TOKEN_FILE=/etc/k0s/join-token
SOFTWARE_CREDENTIAL=/var/lib/k0s/kubelet.conf
SOFTWARE_CERTIFICATE=/var/lib/k0s/kubelet/pki/kubelet-client-current.pem
SOFTWARE_CLUSTER_KEY=/var/lib/k0s/pki/ca.key
SOFTWARE_RELEASES=k0sproject/k0s SOFTWARE_CHECKSUMS=sha256sums.txt
SOFTWARE_UNIT=$K0S_UNIT
SOFTWARE_ADDRESS_FILE=/etc/systemd/system/$K0S_UNIT
SOFTWARE_DROP_INS=/etc/k0s/kubelet.conf.d
CRI_SOCKET=/run/k0s/containerd.sock CRI_SETTINGS=/run/k0s/containerd-cri.toml
SOFTWARE_REGISTRY=quay.io
SOFTWARE_PORTS='179/tcp for kube-router, 4789/udp for Calico'
K0S_CA=/var/lib/k0s/pki/ca.crt
# From 1.33 k0s keeps the CA only while it runs, so the join saves a copy where earlier releases did.
SOFTWARE_CA=/run/k0s/kubelet/ca.crt
[ -s "$SOFTWARE_CA" ] || SOFTWARE_CA=$K0S_CA

run_k0s() {
  PATH=/usr/local/bin:$PATH k0s "$@"
}

software_version() {
  version_from run_k0s version
}

software_install() {
  k0s_found=$(software_version)
  [ -z "$k0s_found" ] || refuse_newer k0s "$k0s_found"
  [ "$k0s_found" != "$KJ_RELEASE" ] || return 0
  fetch_software "k0s-$KJ_RELEASE-$ARCH"
  install_release_as "$(program_directory)/k0s"
}

software_require() {
  k0s_found=$(software_version)
  require_installed k0s "$k0s_found"
  # A worker reads the ConfigMap of its own minor version, which the cluster need not have.
  [ "$(echo "$k0s_found" | cut -d. -f2)" = "$(echo "$KJ_RELEASE" | cut -d. -f2)" ] ||
    fail "k0s $k0s_found cannot join a cluster at $KJ_VERSION. Put $KJ_RELEASE in the image, or turn skipPrepare off."
}

software_configure() {
  software_require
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

# For a unit that `k0s install` has made, in which each argument is one word and its spaces are escaped.
software_write_settings() {
  [ -f "$SOFTWARE_ADDRESS_FILE" ] || return 0
  grep -q '^ExecStart=.* --kubelet-extra-args=' "$SOFTWARE_ADDRESS_FILE" ||
    fail "$SOFTWARE_ADDRESS_FILE has no --kubelet-extra-args, so the kubelet's flags cannot be changed there. Add that flag, and run this again."
  update_file "$SOFTWARE_ADDRESS_FILE" 644 "$(ARGUMENT=$(rendered install-arguments | sed -n '1s/ /\\x20/gp') awk '
    /^ExecStart=/ { for (i = 1; i <= NF; i++) if ($i ~ /^--kubelet-extra-args=/) $i = ENVIRON["ARGUMENT"] } 1' "$SOFTWARE_ADDRESS_FILE")"
}

# k0s_install ROLE [FLAG...] makes the unit.
k0s_install() {
  write_node_files
  rendered install-arguments >"$KJ_RUN/k0s-arguments"
  while IFS= read -r argument; do set -- "$@" "$argument"; done <"$KJ_RUN/k0s-arguments"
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
