# shellcheck shell=sh disable=SC2154,SC2034
# module: kubeadm-preflight
# when: KJ_CHECKING
# needs: basics findings kubeadm runtime
# defines: software_preflight
# kubeadm's own checks of the machine. They come before its discovery, which then fails for want of a token.

# Our own checks judge these, and a join removes the files that an earlier attempt left.
JUDGED_BY_US='CRI ContainerRuntimeVersion Hostname KubeletVersion FileAvailable--etc-kubernetes-kubelet.conf
FileAvailable--etc-kubernetes-bootstrap-kubelet.conf FileAvailable--etc-kubernetes-pki-ca.crt'
MENDED_BY_PREPARING='Swap FileExisting-conntrack FileExisting-ip FileExisting-iptables'

look_at_preflight() {
  if [ -n "$INSTALLS" ] || ! has kubeadm; then note skipped 'it needs kubeadm and the runtime to be installed' && return; fi
  if [ -e /sys/fs/cgroup/cgroup.controllers ]; then ignored=$KJ_IGNORED_CHECKS; else ignored=$KJ_IGNORED_CHECKS_ON_CGROUP_V1; fi
  [ "$ignored" != all ] || return 0
  # kubeadm looks at the usual port, whichever the kubelet is given.
  if [ "$KJ_KUBELET_PORT" = 10250 ] || systemctl -q is-active kubelet; then ignored="$ignored Port-10250"; fi
  timeout 60 kubeadm join phase preflight --discovery-file /dev/null --cri-socket "unix://${KJ_CRI_SOCKET:-$CONTAINERD_SOCKET}" \
    --ignore-preflight-errors "$(comma_list "$ignored $JUDGED_BY_US ${KJ_INSTALLING:+$MENDED_BY_PREPARING}")" || :
  ! grep -q '\[ERROR' "$KJ_RUN/log" || fail_as_kubeadm 'would fail'
  grep -q 'Running pre-flight checks' "$KJ_RUN/log" || note skipped "kubeadm did not run its checks: $(head -n 1 "$KJ_RUN/log")"
}

software_preflight() {
  check unit refuse_masked_kubelet
  case $KJ_FILES$KJ_SECRET_FILES in *":${KJ_KUBEADM_PATCHES%/}/"*) ;; *) check patches require_patches ;; esac
  check preflight look_at_preflight
}
