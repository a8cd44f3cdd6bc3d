# shellcheck shell=sh disable=SC2154,SC2034
# Preparing the host. Each step changes only what is not yet right, and what it changes lasts through a reboot.

write_files() (
  # Each line is MODE:CONTENT_IN_BASE64:PATH.
  IFS='
'
  for entry in $KJ_FILES; do
    content=${entry#*:}
    # An earlier grant may have had a secret in this place.
    if is_recorded "${content#*:}"; then undo_record "$RECORD"; fi
    printf '%s' "${content%%:*}" | base64 -d | write_file "${content#*:}" "${entry%%:*}"
  done
)

in_container() {
  systemd-detect-virt -qc 2>/dev/null
}

prepare_host() {
  [ -n "$KJ_KEEP_SWAP" ] || disable_swap
  finish_interrupted_install
  set_up_kernel
  install_program ip iproute2 iproute
}

install_grant_packages() {
  # shellcheck disable=SC2086 # one name a word
  install_packages $KJ_PACKAGES
}

# Leaves the cluster, this machine's networks and the cloud's metadata service out of the proxy.
choose_no_proxy() {
  if [ -n "$KJ_PROXY" ]; then
    local_addresses=$(ip -o address show scope global 2>/dev/null | awk '{ print $4; sub("/.*", "", $4); print $4 }')
    NODE_NO_PROXY=$(comma_list "$KJ_NO_PROXY $KJ_API_HOST $local_addresses $KJ_POD_RANGES $KJ_SERVICE_RANGES
      .svc .$KJ_CLUSTER_DOMAIN 169.254.169.254")
    use_proxy "$NODE_NO_PROXY"
  elif [ -n "${https_proxy:-}${HTTPS_PROXY:-}" ]; then
    no_proxy=$(comma_list "${no_proxy:-${NO_PROXY:-}} $KJ_API_HOST")
    export no_proxy NO_PROXY="$no_proxy"
  fi
}

proxy_environment() {
  [ -n "$KJ_PROXY" ] || return 0
  for proxy_variable in HTTP_PROXY HTTPS_PROXY http_proxy https_proxy; do printf '%s=%s\n' "$proxy_variable" "$KJ_PROXY"; done
  printf '%s=%s\n' NO_PROXY "$NODE_NO_PROXY" no_proxy "$NODE_NO_PROXY"
}

# Through a file that only root reads, because any user can ask systemd for a unit's own Environment.
proxy_for_unit() {
  [ -n "$KJ_PROXY" ] || return 0
  proxy_file=/etc/kubejoin/${1%.service}-proxy.env proxy_drop_in=/etc/systemd/system/${1%.service}.service.d/kubejoin-proxy.conf
  case $KJ_PROXY in *://*:*@*) record_own_file "$proxy_drop_in" && record_own_file "$proxy_file" "$1" ;; esac
  update_file "$proxy_file" 600 "$(proxy_environment)"
  update_file "$proxy_drop_in" 644 "[Service]
EnvironmentFile=$proxy_file"
  systemctl daemon-reload
}

# Runs one of the grant's commands. It gets the grant's variables, the proxy and the node's facts, but none of our secrets
# or descriptors.
run_command() (
  printf '%s\n' "$1" >"$KJ_RUN/command"
  export_grant_variables
  KUBEJOIN_GRANT=$KJ_GRANT KUBEJOIN_NODE_NAME=$NODE_NAME KUBEJOIN_NODE_IP=$NODE_IP \
    timeout 1800 sh -e "$KJ_RUN/command" 3>&- 9>&-
)

# run_commands FIELD LIST. One that has succeeded is not run again after a reboot, which it may itself have asked for.
run_commands() {
  command_number=0
  for encoded in $2; do
    command_number=$((command_number + 1))
    command_done=$STATE/done/$1-$command_number
    [ ! -e "$command_done" ] || continue
    begin_step_output
    run_command "$(printf '%s' "$encoded" | base64 -d)" || fail "$1 command $command_number exited with status $?"
    : | write_file "$command_done" 600
    ! is_shutting_down || { refund_boot && exit 1; }
  done
}
