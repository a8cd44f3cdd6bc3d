# shellcheck shell=sh disable=SC2154,SC2034
# module: kubelet-programs
# needs: basics helpers
# defines: ask_versions_together read_version require_programs
# Kubernetes' own programs on the machine, and where a kubelet keeps its credential.

SOFTWARE_CREDENTIAL=/var/lib/kubelet/pki/kubelet-client-current.pem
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
