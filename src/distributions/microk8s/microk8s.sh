# shellcheck shell=sh disable=SC2154,SC2034
# module: microk8s
# needs: basics complaints download helpers http node-files packages resume secret-files units written
# uses: mirrors proxy registries
# defines: software_version software_install microk8s_write_registries software_require software_configure
# defines: microk8s_is_up software_refuse_in_use software_reset software_write_settings software_join software_resume
# defines: software_watch software_finish software_logs

MICROK8S_DATA=/var/snap/microk8s/current
MICROK8S_ARGS=/var/snap/microk8s/common/kubejoin-kubelet-args
KUBELITE_UNIT=snap.microk8s.daemon-kubelite.service
KUBELITE_DROP_IN=/etc/systemd/system/$KUBELITE_UNIT.d/kubejoin-args.conf
SOFTWARE_CREDENTIAL=$MICROK8S_DATA/var/lock/clustered.lock
MICROK8S_JOIN_FLAG=--worker
# Exists by the time that the join starts the kubelet in the cluster.
MICROK8S_SWITCHED=$SOFTWARE_CREDENTIAL
SOFTWARE_CA=$MICROK8S_DATA/certs/ca.remote.crt
SOFTWARE_CERTIFICATE=$MICROK8S_DATA/certs/kubelet.crt
SOFTWARE_UNIT=$KUBELITE_UNIT
SOFTWARE_ADDRESS_FILE=$MICROK8S_DATA/args/kubelet
SOFTWARE_DROP_INS=/var/snap/microk8s/common/kubelet.conf.d
CRI_SOCKET=/var/snap/microk8s/common/run/containerd.sock CRI_SETTINGS=$MICROK8S_DATA/args/containerd.toml
SOFTWARE_REGISTRY=registry.k8s.io
SOFTWARE_PORTS="4789/udp for Calico, $KJ_AGENT_PORT/tcp for the cluster agent"

software_version() {
  snap list microk8s 2>/dev/null | awk '$1 == "microk8s" { print $2 }'
}

software_install() {
  [ -z "$(software_version)" ] || return 0
  prepare_snapd
  case $KJ_SNAP_CHANNEL in
    *-strict/*) set -- ;;
    *) set -- --classic ;;
  esac
  retry "installing MicroK8s from $KJ_SNAP_CHANNEL" try_snap install microk8s "$@" "--channel=$KJ_SNAP_CHANNEL"
}

# snap wraps its errors over several lines.
try_snap() {
  timeout 1800 snap "$@" >"$KJ_RUN/snap" 2>&1 && return
  REASON=$(sed -n '/^error:/,$p' "$KJ_RUN/snap" | tr -s ' \n' ' ' | cut -c 1-400)
  return 1
}

prepare_snapd() {
  has snap || install_packages snapd
  # Classic snaps need /snap, which only Debian's family has.
  [ -e /snap ] || { mkdir -p /var/lib/snapd/snap && ln -sfn /var/lib/snapd/snap /snap; }
  # Not `snap set system proxy.http=`, which would show the proxy's password in arguments.
  proxy_for_unit snapd.service
  systemctl daemon-reload
  systemctl enable snapd.socket
  # snapd reads its proxy and the system's CAs only when it starts.
  systemctl restart snapd.service
  retry 'waiting for snapd' try_snap wait system seed.loaded
  [ -n "$KJ_SNAP_STORE_URL" ] || return 0
  download "$KJ_SNAP_STORE_URL/v2/auth/store/assertions" "$KJ_RUN/store.assert"
  snap ack "$KJ_RUN/store.assert"
  snap set core "proxy.store=$KJ_SNAP_STORE_ID"
}

microk8s_write_registries() {
  written_for registryMirrors write_containerd_mirrors "$MICROK8S_DATA/args/certs.d" "$KJ_REGISTRY_MIRRORS"
  give_kubelet_logins /var/snap/microk8s/common/var/lib/kubelet
}

software_require() {
  microk8s_found=$(software_version)
  [ -n "$microk8s_found" ] ||
    fail 'MicroK8s is not installed, and the grant has skipPrepare. Add it to the image, or turn that off.'
  refuse_newer microk8s "$microk8s_found"
}

software_configure() {
  software_require
  CHANGED=$TRUST_CHANGED
  proxy_for_unit snap.microk8s.daemon-containerd.service
  if [ -n "$CHANGED" ]; then
    systemctl daemon-reload
    snap restart microk8s.daemon-containerd
  fi
  microk8s_write_registries
  # MicroK8s makes containerd's settings from this file at each start.
  if is_recorded "$MICROK8S_DATA/args/containerd-template.toml"; then
    record_own_file "$MICROK8S_DATA/args/containerd.toml" snap.microk8s.daemon-containerd.service
  fi

  # The cluster refuses a node whose own agent listens on another port.
  if ! grep -q -- "^--bind.*:$KJ_AGENT_PORT\$" "$MICROK8S_DATA/args/cluster-agent"; then
    sed -i "/^--bind/s/:[0-9]*\$/:$KJ_AGENT_PORT/" "$MICROK8S_DATA/args/cluster-agent"
    snap restart microk8s.daemon-cluster-agent
  fi
  [ -f "$SOFTWARE_CREDENTIAL" ] || within 600 'waiting for MicroK8s to start' microk8s_is_up
}

# Not `microk8s status --wait-ready`, which also waits for pods whose images a worker may never need.
microk8s_is_up() {
  timeout 30 snap run microk8s kubectl get --raw /readyz
}

# A join would rename the host, and take a member from another cluster's datastore.
software_refuse_in_use() {
  [ ! -e "$STATE/control-plane" ] && [ "$(grep -cs Address "$MICROK8S_DATA/var/kubernetes/backend/cluster.yaml")" -gt 1 ] 2>/dev/null || return 0
  fail 'this machine is in the control plane of a MicroK8s cluster. It was left as it is. To move it, first run: microk8s leave'
}

# A join overwrites all that an unfinished one left.
software_reset() {
  :
}

# MicroK8s names a node after its host, and offers no other way.
microk8s_name_host() {
  [ "$(uname -n)" != "$NODE_NAME" ] || return 0
  echo "$NODE_NAME" | write_file /etc/hostname 644
  hostname "$NODE_NAME"
  [ ! -d /etc/cloud/cloud.cfg.d ] ||
    echo 'preserve_hostname: true' | write_file /etc/cloud/cloud.cfg.d/90-kubejoin-hostname.cfg 644
}

# For a kubelet that is in the cluster already. Ours are the last of its arguments.
software_write_settings() {
  [ -f "$MICROK8S_SWITCHED" ] || return 0
  update_file "$SOFTWARE_ADDRESS_FILE" 644 "$(sed '/^# kubejoin/,$d' "$SOFTWARE_ADDRESS_FILE" | grep . && rendered kubelet-flags)"
}

# The join replaces the kubelet's arguments and restarts it. Ours are added during that restart, because a kubelet sets
# its provider id and taints only when it first registers. The cluster's copy may end with those of another node.
microk8s_stage_kubelet_args() {
  write_node_files
  rendered kubelet-flags | write_file "$MICROK8S_ARGS" 600
  write_file "$KUBELITE_DROP_IN" 644 <<EOF
[Service]
ExecStartPre=/bin/sh -c 'cd $MICROK8S_DATA/args; test ! -f $MICROK8S_SWITCHED || { sed -i "/^# kubejoin/,\$\$ d" kubelet && cat $MICROK8S_ARGS >>kubelet; }'
EOF
  systemctl daemon-reload
}

software_join() {
  microk8s_name_host
  microk8s_stage_kubelet_args
  # The node that holds the token need not be the API's endpoint, which alone is exempt from the proxy so far.
  use_proxy "${no_proxy-},${JOIN_TOKEN%%:*}"
  first_error=
  for pause in 0 2 4 8; do
    sleep "$pause"
    # It takes the token in no other way than as an argument.
    if snap run microk8s join "$JOIN_TOKEN" ${MICROK8S_JOIN_FLAG:+"$MICROK8S_JOIN_FLAG"} >"$KJ_RUN/microk8s-join" 2>&1; then return 0; fi
    cat "$KJ_RUN/microk8s-join"
    # Later tries often fail only because the first did.
    [ -n "$first_error" ] || first_error=$(grep . "$KJ_RUN/microk8s-join" | tail -n 1)
  done
  fail "microk8s join at ${JOIN_TOKEN%%/*} failed, at first with: $first_error"
}

# The kubelet gets its arguments again, as the grant may have been corrected since.
software_resume() {
  microk8s_stage_kubelet_args
  snap restart microk8s
}

software_watch() {
  [ ! -f "$SOFTWARE_CREDENTIAL" ] || fail_if_restarting "$KUBELITE_UNIT"
}

software_finish() {
  rm -f "$KUBELITE_DROP_IN" "$MICROK8S_ARGS"
  systemctl daemon-reload
}

software_logs() {
  unit_logs "$KUBELITE_UNIT"
}
