# shellcheck shell=sh disable=SC2154,SC2034
# module: release-checks
# when: KJ_CHECKING
# needs: check-network findings helpers
# defines: software_inspect
# The check of node software that brings its own kubelet and runtime.

look_at_release() {
  installed=$(software_version)
  if [ -n "$KJ_SKIP_PREPARE" ] || { [ -n "$installed" ] && [ "$installed" = "${KJ_RELEASE:-$installed}" ]; }; then
    software_require
    return
  fi
  [ -z "$installed" ] || refuse_newer "$KJ_SOFTWARE" "$installed"
  INSTALLS=yes
  would "install $KJ_SOFTWARE ${KJ_RELEASE:-$KJ_VERSION}"
  [ -n "${ARCH:-}" ] && checksums=$(software_release_url) && [ -n "$checksums" ] || return 0
  try_source "$checksums" || fail "cannot download $checksums: $REASON. Allow the way to it, or check the grant's releaseMirror and softwareVersion."
}

software_inspect() {
  check programs look_at_release
  check registry look_at_registry "$SOFTWARE_REGISTRY"
}
