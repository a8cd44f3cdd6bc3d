# shellcheck shell=sh disable=SC2154,SC2034
# module: kernel
# needs: helpers packages
# defines: load_modules set_up_kernel require_modules finish_kernel
# The kernel modules and settings that pods' networks need.

# load_module NAME PATH, where the path shows that the kernel has it, built in or loaded.
load_module() {
  [ -e "$2" ] || modprobe ${KJ_CHECKING:+--dry-run} "$1" || in_container
}

load_modules() {
  MISSING_MODULE=overlay && load_module overlay /sys/module/overlay &&
    MISSING_MODULE=br_netfilter && load_module br_netfilter /proc/sys/net/bridge && MISSING_MODULE=
}

# Cloud images of Red Hat 10, its rebuilds and Ubuntu leave some modules to a package of their own.
install_modules() {
  try_briefly install_packages "$(os modules_package "$(uname -r)")"
  MODULES_SETBACK=$SETBACK
  [ -z "$SETBACK" ] || return 0
  # The next boot may start a newer kernel, which an upgrade has installed without them.
  newest_kernel=$(find /lib/modules/ -mindepth 2 -maxdepth 2 -name kernel | cut -d/ -f4 | sort -V | tail -n 1)
  [ -z "$newest_kernel" ] || try_briefly install_packages "$(os modules_package "$newest_kernel")"
}

kernel_settings() {
  echo 'net/ipv4/ip_forward = 1'
  echo 'net/bridge/bridge-nf-call-iptables = 1'
  echo 'net/bridge/bridge-nf-call-ip6tables = 1'
  case $IP_FAMILIES in *6*)
    # A host that forwards ignores router advertisements, and so loses its routes, unless told otherwise.
    (set +f && grep -l '^[12]$' /proc/sys/net/ipv6/conf/*/accept_ra) | grep -Ev '/(all|default|lo)/' |
      sed 's|/proc/sys/||; s/$/ = 2/'
    echo 'net/ipv6/conf/all/forwarding = 1'
    ;;
  esac
}

# A module that is still missing leaves MISSING_MODULE set, because the grant's packages or preJoin may yet supply it.
set_up_kernel() {
  update_file /etc/modules-load.d/kubejoin.conf 644 'overlay
br_netfilter'
  load_modules || install_modules
  if load_modules; then apply_kernel_settings; fi
}

require_modules() {
  load_modules ||
    fail "cannot load the kernel module $MISSING_MODULE. Put $(os modules_package "$(uname -r)") in the image, or use a kernel that has the module.${MODULES_SETBACK:+ Installing it failed: $MODULES_SETBACK}"
}

finish_kernel() {
  require_modules
  apply_kernel_settings
}

# The bridge's settings exist only once its module is loaded.
apply_kernel_settings() {
  # The name sorts after 99-sysctl.conf, where hardened images turn forwarding off.
  update_file /etc/sysctl.d/99-zz-kubejoin.conf 644 "$(kernel_settings)"
  while read -r setting _ wanted; do
    if [ ! -e "/proc/sys/$setting" ] && in_container; then continue; fi
    read -r actual <"/proc/sys/$setting" || :
    [ "${actual:-}" = "$wanted" ] || echo "$wanted" >"/proc/sys/$setting"
  done </etc/sysctl.d/99-zz-kubejoin.conf
}
