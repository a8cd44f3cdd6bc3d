# shellcheck shell=sh disable=SC2154
# module: releases
# needs: basics download helpers packages
# defines: fetch_release release_url install_release_as unpack_release version_from require_installed program_directory

# fetch_release REPOSITORY VERSION FILE CHECKSUM_FILE leaves the checked file at $RELEASE_FILE.
fetch_release() {
  download "$(release_url "$1" "$2" "$4")" "$KJ_RUN/checksums"
  release_sum=$(tr -d '\r' <"$KJ_RUN/checksums" | awk -v file="$3" '$2 == file || $2 == "*" file { print $1; exit }')
  [ -n "$release_sum" ] || fail "$4 of $1 $2 has no checksum for $3. Check the grant's releaseMirror."
  RELEASE_FILE=$KJ_RUN/$3
  download "$(release_url "$1" "$2" "$3")" "$RELEASE_FILE"
  verify_sha256 "$RELEASE_FILE" "$release_sum"
}

# release_url REPOSITORY VERSION FILE
release_url() {
  printf '%s/%s\n' "$KJ_RELEASE_MIRROR" "$(printf '%s\n' "$1/releases/download/$2/$3" | sed 's/+/%2B/g')"
}

# Copying gives the program its directory's SELinux label, which a move would not.
install_release_as() {
  write_file "$1" 755 <"$RELEASE_FILE"
  rm "$RELEASE_FILE"
}

# unpack_release DIRECTORY
unpack_release() {
  has tar || install_packages tar
  mkdir -p "$1"
  tar -xzf "$RELEASE_FILE" -C "$1" --no-same-owner --no-overwrite-dir
  rm "$RELEASE_FILE"
}

# The first version in what a command prints; nothing if it is not installed.
version_from() {
  "$@" 2>/dev/null | grep -o 'v1\.[0-9][^ ]*' | head -n 1
}

# require_installed PROGRAM VERSION
require_installed() {
  [ -n "$2" ] || fail "$1 is not installed, and the grant has skipPrepare. Add it to the image, or turn that off."
  refuse_newer "$1" "$2"
}

verify_sha256() {
  [ "$(sha256sum <"$1" | cut -d' ' -f1)" = "$2" ] ||
    fail "${1##*/} does not have the SHA-256 checksum $2. Check the mirror, and the version that the checksum is for."
}

# Flatcar's /usr/local is read-only.
program_directory() {
  if [ -w /usr/local ]; then echo /usr/local/bin; else echo /opt/bin; fi
}
