# shellcheck shell=sh disable=SC2154
# module: software-release
# needs: releases
# defines: software_release_url fetch_software
# The release of node software that suits this cluster. The software sets SOFTWARE_RELEASES and SOFTWARE_CHECKSUMS.

checksums_name() {
  echo "$SOFTWARE_CHECKSUMS" | sed "s/ARCH/$ARCH/"
}

software_release_url() {
  release_url "$SOFTWARE_RELEASES" "$KJ_RELEASE" "$(checksums_name)"
}

# fetch_software FILE
fetch_software() {
  fetch_release "$SOFTWARE_RELEASES" "$KJ_RELEASE" "$1" "$(checksums_name)"
}
