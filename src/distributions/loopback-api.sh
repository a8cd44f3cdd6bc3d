# shellcheck shell=sh disable=SC2154
# module: loopback-api
# when: KJ_LOOPBACK_PORT
# needs: helpers
# defines: distribution_configure
# kube-proxy and the network's pods look for the API on loopback, where the cluster's own nodes have a balancer. The
# kubelet does not depend on this.

# The image may bring a balancer of its own, as a service or as one of Kubespray's static pods.
has_own_balancer() {
  [ ! -e "/etc/systemd/system/$KJ_FORWARDER.socket" ] || return 1
  [ -e /etc/kubernetes/manifests/nginx-proxy.yml ] || [ -e /etc/kubernetes/manifests/haproxy.yml ] ||
    [ -n "$(ss -Hltn "sport = :$KJ_LOOPBACK_PORT")" ]
}

distribution_configure() {
  ! has_own_balancer || return 0
  forwarder=$(PATH=/usr/lib/systemd:/lib/systemd command -v systemd-socket-proxyd) ||
    fail "systemd-socket-proxyd is missing, and the cluster's pods look for the API at 127.0.0.1:$KJ_LOOPBACK_PORT. Use an image with all of systemd."
  CHANGED=
  update_file "/etc/systemd/system/$KJ_FORWARDER.socket" 644 "[Unit]
Description=The Kubernetes API on loopback

[Socket]
ListenStream=127.0.0.1:$KJ_LOOPBACK_PORT

[Install]
WantedBy=sockets.target"
  update_file "/etc/systemd/system/$KJ_FORWARDER.service" 644 "[Unit]
Description=Forwarder to the Kubernetes API
Requires=$KJ_FORWARDER.socket
StartLimitIntervalSec=0

[Service]
ExecStart=$forwarder --connections-max=4096 ${KJ_API_ENDPOINT#https://}
LimitNOFILE=32768
NoNewPrivileges=yes
CapabilityBoundingSet="
  if [ -n "$CHANGED" ]; then
    systemctl daemon-reload
    systemctl stop "$KJ_FORWARDER.service" "$KJ_FORWARDER.socket"
  fi
  systemctl enable --now "$KJ_FORWARDER.socket"
}
