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
  mirror=${KJ_RELEASE_MIRROR:-}
  [ -n "$mirror" ] && ! lacks_proxy_password || return 0
  try_way "$mirror/" || fail "cannot download $KJ_SOFTWARE from $mirror: $REASON. Allow the way to it, or give the grant a releaseMirror."
}

software_inspect() {
  check programs look_at_release
  check registry look_at_registry "$SOFTWARE_REGISTRY"
}
