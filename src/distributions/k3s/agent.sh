# shellcheck shell=sh disable=SC2154,SC2034
# module: k3s-agent
# needs: complaints endpoint helpers http node-files releases secret-files units
# uses: proxy
# defines: software_version software_install software_require software_configure software_check software_reset
# defines: software_facts software_write_settings software_was_given_taints software_join software_logs
# The agent of k3s and of RKE2, which is built from it. Each adds agent_install, and may add agent_configure.

AGENT_COMMAND=agent
AGENT_UNIT=$KJ_SOFTWARE-agent.service
AGENT_CONFIG=/etc/rancher/$KJ_SOFTWARE
AGENT_STATE=/var/lib/rancher/$KJ_SOFTWARE/agent
SOFTWARE_CREDENTIAL=$AGENT_STATE/client-kubelet.crt
SOFTWARE_CA=$AGENT_STATE/server-ca.crt
SOFTWARE_CLUSTER_KEY=/var/lib/rancher/$KJ_SOFTWARE/server/tls/server-ca.key
SOFTWARE_CHECKSUMS=sha256sum-ARCH.txt
SOFTWARE_UNIT=$AGENT_UNIT
SOFTWARE_ADDRESS_FILE=$AGENT_CONFIG/config.yaml.d/50-kubejoin.yaml
SOFTWARE_SETTINGS="$AGENT_CONFIG/config.yaml.d/*.yaml"
SOFTWARE_DROP_INS=$AGENT_STATE/etc/kubelet.conf.d
CRI_SOCKET=/run/k3s/containerd/containerd.sock CRI_SETTINGS=$AGENT_STATE/etc/containerd/config.toml
SOFTWARE_REGISTRY=docker.io
SOFTWARE_PORTS='8472/udp for Flannel, Canal or Cilium, 51820/udp for WireGuard, 4789/udp or 179/tcp for Calico'

agent_program() {
  PATH=/usr/local/bin:$PATH:/opt/$KJ_SOFTWARE/bin command -v "$KJ_SOFTWARE"
}

software_version() {
  version_from "$(agent_program)" --version
}

software_install() {
  agent_found=$(software_version)
  [ -z "$agent_found" ] || refuse_newer "$KJ_SOFTWARE" "$agent_found"
  [ "$agent_found" = "$KJ_RELEASE" ] || agent_install
}

software_require() {
  require_installed "$KJ_SOFTWARE" "$(software_version)"
}

software_configure() {
  software_require
  systemctl daemon-reload
  systemctl cat "$AGENT_UNIT" >/dev/null 2>&1 || agent_unit | write_file "/etc/systemd/system/$AGENT_UNIT" 644
  proxy_for_unit "$AGENT_UNIT"
  agent_configure
  # One of the files may be registries.yaml.
  [ -z "$KJ_REGISTRIES$KJ_SECRET_FILES" ] || hide_agent_logins "$KJ_SOFTWARE"
  agent_write_registries
}

agent_unit() {
  cat <<EOF
[Unit]
Description=$KJ_SOFTWARE $AGENT_COMMAND
Wants=network-online.target
After=network-online.target

[Service]
Type=notify
EnvironmentFile=-/etc/default/%N
ExecStart=$(agent_program) $AGENT_COMMAND
Restart=always
RestartSec=5
TimeoutStartSec=0
KillMode=process
Delegate=yes
LimitNOFILE=1048576
LimitNPROC=infinity
TasksMax=infinity

[Install]
WantedBy=multi-user.target
EOF
}

software_check() {
  check_endpoint "$KJ_AGENT_SERVER"
}

# The node password in /etc/rancher/node stays: the server may have recorded it, and would refuse another.
software_reset() {
  systemctl stop "$AGENT_UNIT"
  rm -f "$SOFTWARE_CREDENTIAL" "$AGENT_STATE/client-kubelet.key"
}

software_facts() {
  fact interface "${NODE_INTERFACE:-}"
}

# The token stays after it is deleted: the agent parses it at every start, and its hash pins the CA.
agent_login() {
  if [ -n "${JOIN_TOKEN:-}" ]; then
    printf 'server: %s\ntoken: %s\n' "$(json_string "$JOIN_ENDPOINT")" "$(json_string "$JOIN_TOKEN")"
  else
    grep -Es '^(server|token):' "$SOFTWARE_ADDRESS_FILE" || :
  fi
}

software_write_settings() {
  update_file "$SOFTWARE_ADDRESS_FILE" 600 "$(agent_login && rendered agent-config)"
}

# Our list adds to those of earlier files. Only a later file, or a flag for the kubelet itself, can replace it.
software_was_given_taints() {
  for settings in $(other_settings); do
    ! grep -qs '^[^#]*register-with-taints' "$settings" || return 1
    [ "$(printf '%s\n' "$SOFTWARE_ADDRESS_FILE" "$settings" | LC_ALL=C sort | tail -n 1)" != "$settings" ] ||
      ! grep -qs '^node-taint:' "$settings" || return 1
  done
}

software_join() {
  write_node_files
  systemctl daemon-reload
  systemctl enable "$AGENT_UNIT"
  # The unit waits without limit for the server, so the script does the waiting.
  systemctl start --no-block "$AGENT_UNIT"
  watch_unit "$AGENT_UNIT" agent_is_up
}

# The server forgets a deleted Node's password after a while, so a refusal is waited out like a name that is taken.
agent_is_up() {
  ! systemctl is-active --quiet "$AGENT_UNIT" || return 0
  log_of_this_run "$AGENT_UNIT" | tail -n 3 | grep -q 'password rejected' || return 1
  agent_refusal="the server has another machine's password for $NODE_NAME. If that machine is gone, run:"
  agent_refusal="$agent_refusal kubectl -n kube-system delete secret $NODE_NAME.node-password.$KJ_SOFTWARE"
  : "${agent_until:=$(($(now) + WAIT_FOR))}"
  [ "$(now)" -lt "$agent_until" ] || fail "$agent_refusal"
  say_waiting "$agent_refusal"
  return 1
}

software_logs() {
  unit_logs "$AGENT_UNIT"
}
