# shellcheck shell=sh disable=SC2154
# module: swap
# when: KJ_SWAP_OFF
# needs: helpers secret-files
# defines: disable_swap
# Turning swap off, along with the usual things that turn it on at boot. The guard deals with any other.

SWAP_UNITS='\.swap$|/(dphys-swapfile|zramswap|zram-config|zram-swap|swapspace)\.service$'

disable_swap() {
  fstab_swap='^[[:space:]]*[^#[:space:]]+[[:space:]]+[^[:space:]]+[[:space:]]+swap([[:space:]]|$)'
  if grep -Eqs "$fstab_swap" /etc/fstab; then
    keep_copy /etc/fstab /etc/fstab.before-kubejoin
    sed -Ei "/$fstab_swap/s/^/# /" /etc/fstab
  fi
  for swap_unit in $(set +f && find /etc/systemd/system/*.wants /etc/systemd/system/*.requires 2>/dev/null | grep -E "$SWAP_UNITS"); do
    rm -f "$swap_unit"
  done
  grep -qs '^/' /proc/swaps || return 0
  # Generators bring back swap partitions and zram that no file names, through this target.
  systemctl mask swap.target
  swapoff -a || in_container || fail 'cannot turn swap off. Free some memory, or set keepSwap in the grant.'
}
