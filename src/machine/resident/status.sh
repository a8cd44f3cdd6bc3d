# shellcheck shell=sh disable=SC2154,SC2034
# kubejoin-node status: what is true of this node now. It reads the machine, and asks the API server as the node itself.

# found VERDICT PART FINDING [FIX]. Text from the journal or the cluster is cut, and loses its control characters.
found() {
  [ "$1" != FAULT ] || FAULTY=yes
  printf '%-5s %s: %s\n' "$1" "$2" "$(printf %s "$3" | LC_ALL=C tr -c ' -~' ' ' | cut -c 1-500)"
  [ -z "${4:-}" ] || printf '      Fix: %s\n' "$4"
}

look_at_certificate() {
  if certificate_has_expired; then
    if holds_control_plane; then fix="renew this control plane's certificates with $KJ_SOFTWARE's own tools."; else fix="run its user-data again."; fi
    found FAULT certificate "expired on $CERTIFICATE_END UTC" "If it is $(date -u '+%Y-%m-%d %H:%M') UTC now, $fix Otherwise set the clock."
    return 1
  fi
  if [ -n "$CERTIFICATE_END" ]; then
    found ok certificate "valid until $CERTIFICATE_END UTC"
  # A controller that runs no kubelet has none.
  elif ! holds_control_plane || [ -e "${SOFTWARE_CERTIFICATE:-$SOFTWARE_CREDENTIAL}" ]; then
    found FAULT certificate "${SOFTWARE_CERTIFICATE:-$SOFTWARE_CREDENTIAL} cannot be read as one" "Restore it. Or run $RESET, and then the user-data."
  fi
}

# k0s and RKE2 run the kubelet as a child, and stay up while it keeps exiting.
lacks_its_kubelet() {
  case $KJ_SOFTWARE:$CERTIFICATE_END in k0s:?* | rke2:?*) ! grep -qsx kubelet /proc/[0-9]*/comm ;; *) return 1 ;; esac
}

look_at_software() {
  STARTING=
  if [ "$(systemctl show -p SubState --value "$SOFTWARE_UNIT")" = running ]; then
    if lacks_its_kubelet; then
      found FAULT "$KJ_SOFTWARE" "$SOFTWARE_UNIT is running, but its kubelet is not" "Read: journalctl -u $SOFTWARE_UNIT"
    else
      found ok "$KJ_SOFTWARE" "$SOFTWARE_UNIT is running"
    fi
  elif [ "$(systemctl show -p ActiveState --value "$SOFTWARE_UNIT")" = inactive ] && [ -n "$(systemctl show -p Job --value "$SOFTWARE_UNIT")" ]; then
    # A unit that is ordered after cloud-init cannot start while user-data runs this.
    STARTING=yes
    found note "$KJ_SOFTWARE" "$SOFTWARE_UNIT is waiting for its turn to start"
  else
    found FAULT "$KJ_SOFTWARE" "$SOFTWARE_UNIT is not running. It last said: $(unit_complaint "$SOFTWARE_UNIT")" \
      "Read: journalctl -u $SOFTWARE_UNIT. Correct any cause, and run: systemctl restart $SOFTWARE_UNIT"
  fi
}

# Node software that brings its own runtime names no socket. The Node's condition then tells.
look_at_runtime() {
  has runtime_socket && socket=$(runtime_socket) && [ -n "$socket" ] || return 0
  # A runtime that was killed leaves its socket's file behind.
  if awk -v path="${socket#/var}" '$4 == "00010000" { sub(/^\/var/, "", $8); if ($8 == path) seen = 1 } END { exit !seen }' /proc/net/unix; then
    found ok runtime "listening on $socket"
  else
    found FAULT runtime "nothing listens on $socket" 'Start the container runtime, for example with: systemctl restart containerd'
  fi
}

# Succeeds if the API server has accepted the certificate. Its answer about the Node is then in $HTTP_DIR/answer.
look_at_api_server() {
  server=$(sed -n 's/.*server: *"*\(https:[^", }]*\).*/\1/p' "$NODE_KUBECONFIG" 2>/dev/null | head -n 1)
  KJ_API_ENDPOINT=${server:-${KJ_API_ENDPOINT:-}}
  [ ! -s "$SOFTWARE_CA" ] || GUARD_CA=$SOFTWARE_CA
  [ -n "$KJ_API_ENDPOINT" ] || { found FAULT 'API server' "$NODE_KUBECONFIG names none" "Run $RESET, and join again." && return 1; }
  find_http_client || { found FAULT 'API server' 'cannot be asked without curl or GNU wget' 'Install one of them.' && return 1; }
  use_proxy_of "$SOFTWARE_UNIT"
  read_as_node "/api/v1/nodes/$NODE?pretty=false" 10
  # The node software may pass its proxy by for a range of addresses, which wget and older releases of curl do not.
  if [ -z "$HTTP_STATUS" ] && [ -n "$PROXY" ]; then
    unset https_proxy HTTPS_PROXY
    read_as_node "/api/v1/nodes/$NODE?pretty=false" 10
  fi
  rejoin="If the cluster was rebuilt, run $RESET, and then the user-data."
  case $HTTP_STATUS in
    200 | 404) found ok 'API server' "$KJ_API_ENDPOINT accepts this node's certificate" && return ;;
    401 | 403) found FAULT 'API server' "$KJ_API_ENDPOINT refuses this node's certificate" "Check the API server's clock. $rejoin" ;;
    '') found FAULT 'API server' "cannot reach $KJ_API_ENDPOINT: $HTTP_ERROR" \
      "Check the control plane, firewalls and this machine's clock. $rejoin" ;;
    *) found FAULT 'API server' "$KJ_API_ENDPOINT answered HTTP $HTTP_STATUS" 'Check the control plane, and any load balancer in front of it.' ;;
  esac
  return 1
}

# The API server is reached as the running node software reaches it, whatever the caller's shell has set.
use_proxy_of() {
  unset https_proxy HTTPS_PROXY all_proxy ALL_PROXY no_proxy NO_PROXY
  environment=/proc/$(systemctl show -p MainPID --value "$1")/environ PROXY=
  [ -r "$environment" ] || return 0
  PROXY=$(value_in_environment https_proxy)
  use_proxy "$(value_in_environment no_proxy)"
}

# Go's programs prefer the spelling in capitals.
value_in_environment() {
  tr '\000' '\n' <"$environment" | grep -i "^$1=." | LC_ALL=C sort | sed 's/^[^=]*=//; q'
}

# A certificate that has lost its name to another machine can still read, and so would take that machine's Node for its own.
# So this makes a dry run of a write. It leaves the answer about the Node in $HTTP_DIR/node.
may_write() {
  [ "$HTTP_STATUS" = 200 ] || return 0
  mv "$HTTP_DIR/answer" "$HTTP_DIR/node"
  printf '{"metadata":{"name":"%s"}}' "$NODE" >"$HTTP_DIR/body"
  refusal=$(
    call_as_node "$KJ_API_ENDPOINT/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases?dryRun=All" \
      ca "$GUARD_CA" seconds 10 body "$HTTP_DIR/body" headers 'Content-Type: application/json'
    sed -n "s/.*Policy 'kubejoin-.* denied request: \([^\"]*\).*/\1/p" "$HTTP_DIR/answer"
  )
  [ -z "$refusal" ] || { found FAULT certificate "the cluster refuses its writes: $refusal" && return 1; }
}

# kube-proxy and the network's pods reach the API through it.
look_at_forwarder() {
  for forwarder in kubejoin-api.socket kubeprism.socket; do
    [ ! -e "/etc/systemd/system/$forwarder" ] || systemctl -q is-active "$forwarder" ||
      found FAULT forwarder "$forwarder is not listening, so pods cannot reach the API" "Run: systemctl enable --now $forwarder"
  done
}

look_at_node() {
  if [ "$HTTP_STATUS" = 404 ]; then
    found FAULT Node "the cluster has no Node $NODE" \
      "To register it again, run: systemctl restart $SOFTWARE_UNIT. If it was evicted, an admin must first run: kubejoin node readmit $NODE"
    return
  fi
  NODE_GRANT=$(sed -n 's|.*"kubejoin.internal/grant":"\([a-z0-9.-]*\)".*|\1|p' "$HTTP_DIR/node")
  condition=$(grep -Eo '\{"type":"Ready",("([^"\]|\\.)*"|[^"}])*' "$HTTP_DIR/node")
  described="$NODE${NODE_GRANT:+, of grant $NODE_GRANT,} is" why=$(printf %s "$condition" | sed -n 's/.*"message":"\(.*\)"$/\1/p')
  case $STARTING$condition in
    *'"status":"True"'*) found ok Node "$described Ready" ;;
    *'container runtime is down'* | *'PLEG is not healthy'*) found FAULT Node "$described not Ready: $why" "Restart the container runtime, or $SOFTWARE_UNIT." ;;
    yes* | *NetworkPluginNotReady*) found note Node "$described not Ready yet: $why" ;;
    *) found FAULT Node "$described not Ready: $why" "Read: journalctl -u $SOFTWARE_UNIT" ;;
  esac
}

# Returns 0 if the node works, 3 if its certificate has expired, and otherwise 1.
print_status() {
  FAULTY='' NODE_GRANT='' NODE=''
  if [ ! -e "$SOFTWARE_CREDENTIAL" ]; then
    found FAULT join 'this machine has not joined' 'Run its user-data. To see why an earlier run failed, run: kubejoin-node log'
    return 1
  fi
  look_at_certificate || return 3
  look_at_software
  look_at_runtime
  look_at_forwarder
  NODE=$(credential_holder)
  if [ -n "$NODE" ] && look_at_api_server && may_write; then look_at_node; fi
  if [ -z "$NODE" ] && has look_at_controller; then look_at_controller; fi
  [ -z "$FAULTY" ]
}

# confirm_joined [GRANT] answers user-data that runs on a joined machine. That may be during a boot, so the node gets a minute.
confirm_joined() {
  patient_until=$(($(now) + 60))
  case ${KUBEJOIN_WAIT:-} in [0-9] | [1-5][0-9]) patient_until=$(($(now) + KUBEJOIN_WAIT)) ;; esac
  while print_status >"$HTTP_DIR/findings"; verdict=$?; do
    if [ -n "${1:-}" ] && [ "${NODE_GRANT:-$1}" != "$1" ]; then
      echo "this machine is Node $NODE of grant $NODE_GRANT, and was left as it is. To move it, an admin runs: kubejoin node adopt $NODE --grant $1"
      return 1
    fi
    [ "$verdict" -eq 1 ] && [ "$(now)" -lt "$patient_until" ] || break
    sleep 2
  done
  if [ "$verdict" -ne 0 ]; then
    echo 'this machine joined earlier, but does not work as a node now:'
    grep -v '^ok' "$HTTP_DIR/findings"
    return "$verdict"
  fi
  echo 'this machine has already joined'
  [ -z "${1:-}" ] || [ -z "$NODE" ] || [ -n "$NODE_GRANT" ] ||
    echo "Node $NODE belongs to no grant. To give it to this one, an admin runs: kubejoin node adopt $NODE --grant $1"
}
