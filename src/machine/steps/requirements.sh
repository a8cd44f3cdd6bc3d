# shellcheck shell=sh disable=SC2154,SC2034
# module: requirements
# needs: basics helpers warnings
# defines: choose_architecture require_systemd refuse_in_use check_cgroups warn_of_firewall
# What the script cannot put right itself, and so says early.

# Sets ARCH.
choose_architecture() {
  case $(uname -m) in
    x86_64 | amd64) ARCH=amd64 ;;
    aarch64 | arm64) ARCH=arm64 ;;
    *) fail "this machine is $(uname -m), and kubejoin sets up only amd64 and arm64. Use such a machine." ;;
  esac
}

require_systemd() {
  [ -d /run/systemd/system ] || fail 'this machine does not run systemd, which kubejoin needs to start the node. Use an image that does.'
}

refuse_in_use() {
  [ -e "$SOFTWARE_CREDENTIAL" ] || software_refuse_in_use
}

# The kernel's own list, where cgroup v1 is in use. Version 2 lists what this machine may use.
cgroup_controllers() {
  cat /sys/fs/cgroup/cgroup.controllers 2>/dev/null || awk '$4 == 1 { printf "%s ", $1 }' /proc/cgroups
}

refuses_cgroup_v1() {
  case $KJ_KUBELET_ARGS in *fail-cgroupv1=false*) return 1 ;; *fail-cgroupv1=true*) return 0 ;; esac
  [ "$KJ_FAIL_CGROUP_V1" != true ] || return 0
  [ "$KJ_FAIL_CGROUP_V1" != false ] && [ "$(minor_of "$KJ_VERSION")" -ge 35 ] || return 1
  # An older kubelet that the image already has may be the one that runs.
  ! has kubelet || [ "$(minor_of "$(kubelet --version)")" -ge 35 ]
}

check_cgroups() {
  if [ ! -e /sys/fs/cgroup/cgroup.controllers ] && refuses_cgroup_v1; then
    fail "this machine uses cgroup v1, on which the kubelet of this cluster ($KJ_VERSION) does not start. Boot with systemd.unified_cgroup_hierarchy=1 on the kernel's command line, or use a newer image."
  fi
  controllers=" $(cgroup_controllers) "
  for controller in memory cpu cpuset pids; do
    case $controllers in *" $controller "*) continue ;; esac
    # A container gets only some controllers, and a kubelet can be set up to do without the others.
    if [ "$controller" != memory ] && in_container; then continue; fi
    fail "the $controller cgroup is off, and the kubelet needs it. Add cgroup_enable=$controller to the kernel's command line (on a Raspberry Pi, in /boot/firmware/cmdline.txt), remove any cgroup_disable, and reboot."
  done
}

# Sets FIREWALL. ufw's unit is active even while ufw is not.
find_firewall() {
  if has firewall-cmd && systemctl -q is-active firewalld; then
    FIREWALL=firewalld
  elif has ufw && grep -qis '^ENABLED=yes' /etc/ufw/ufw.conf; then
    FIREWALL=ufw
  elif has iptables && iptables -w 5 -S INPUT 2>/dev/null | grep -Eq "^-P INPUT DROP|^-A INPUT (.*--dports? ([0-9:]+,)*$KJ_KUBELET_PORT\\b.* )?-j (REJECT|DROP)"; then
    FIREWALL=iptables
  elif has nft && nft list chains 2>/dev/null | grep -q 'hook input .*policy drop'; then
    FIREWALL=nftables
  else
    return 1
  fi
}

warn_of_firewall() {
  find_firewall || return 0
  warn "this machine's firewall ($FIREWALL) is active, and kubejoin leaves it as it is. From the other nodes, allow $KJ_KUBELET_PORT/tcp (kubelet) and the pod network's ports: ${SOFTWARE_PORTS:-8472/udp for Flannel or Cilium, 4789/udp or 179/tcp for Calico}. Also allow forwarding for pods, and 30000-32767 for NodePort Services."
}
