# shellcheck shell=sh disable=SC2154,SC2034
# module: kubelet-programs
# needs: address basics helpers kubelet-unit warnings
# defines: software_flag find_credential ask_versions_together read_version require_programs warn_of_forwarding
# Kubernetes' own programs on the machine, and where a kubelet keeps its credential.

# software_flag NAME prints the value that the kubelet is going to have. A plain kubelet's unit is replaced by ours.
software_flag() {
  { printf '%s\n' "$KJ_KUBELET_ARGS" | sed 's/^/--/' && { [ "$KJ_SOFTWARE" != kubeadm ] || unit_flags; }; } | last_value "$1"
}

find_credential() {
  SOFTWARE_CREDENTIAL=$(software_flag cert-dir | grep . || echo /var/lib/kubelet/pki)/kubelet-client-current.pem
}

find_credential
SOFTWARE_DROP_INS=/etc/kubernetes/kubelet.conf.d
SOFTWARE_CA=/etc/kubernetes/pki/ca.crt
SOFTWARE_UNIT=kubelet.service
KUBELET_PROGRAMS=kubelet
[ "$KJ_SOFTWARE" != kubeadm ] || KUBELET_PROGRAMS='kubelet kubeadm'

# These programs are slow to start, so each is asked once.
ask_version() {
  if [ -s "$KJ_RUN/$1-version" ] || ! has "$1"; then return 0; fi
  if [ "$1" = kubeadm ]; then kubeadm version -o short; else kubelet --version; fi >"$KJ_RUN/$1-version" || :
}

ask_versions_together() (
  for asked in "$@"; do ask_version "$asked" & done
  wait
)

# Sets VERSION, to nothing if the program is missing.
read_version() {
  VERSION=
  has "$1" || return 0
  ask_version "$1"
  read -r VERSION <"$KJ_RUN/$1-version" || :
  VERSION=${VERSION##* }
  refuse_newer "$1" "$VERSION"
}

require_programs() {
  for program in "$@"; do
    read_version "$program"
    [ -n "$VERSION" ] || fail "$program is not installed. Put it in the image, or remove skipPrepare from the grant."
  done
}

# kubeadm checks this only with token discovery. Some network add-ons turn it on themselves, so it stops no join.
warn_of_forwarding() {
  [ -n "$KJ_SKIP_PREPARE" ] && grep -qsx 0 /proc/sys/net/ipv4/ip_forward && [ "$(family_of "${NODE_IP%%,*}")" = 4 ] || return 0
  warn "IP forwarding is off, and skipPrepare leaves it so. Unless the network add-on turns it on, pods cannot reach other nodes. Set net.ipv4.ip_forward = 1 in the image's /etc/sysctl.d."
}
