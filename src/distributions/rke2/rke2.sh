# shellcheck shell=sh disable=SC2154

# The archive holds the program, its units and its uninstaller.
agent_install() {
  if has rpm && rpm -q rke2-common >/dev/null; then
    fail "RKE2 $agent_found is installed from packages, and the cluster needs $KJ_RELEASE. Update the image, or use skipPrepare."
  fi
  fetch_release rancher/rke2 "$KJ_RELEASE" "rke2.linux-$ARCH.tar.gz" "sha256sum-$ARCH.txt"
  unpack_release /usr/local
}

agent_settings() {
  :
}
