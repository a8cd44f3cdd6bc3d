# shellcheck shell=sh disable=SC2154,SC2034
# module: repositories
# needs: download helpers packages
# defines: plain_urls is_expired_key add_repository add_versioned_repository
# Adding a package repository, with a key that the package manager accepts.

# Two spellings of one repository's URL come out the same.
plain_urls() {
  sed -E 's|%3[aA]|:|g; s|[a-z+]+://([^/@ ]*@)?||g; s#/+(\./?)?( |$)#\2#g'
}

is_expired_key() {
  [ "$PACKAGE_FAULT" = signature ] && printf '%s\n' "$REASON" | grep -Eiq 'EXPKEYSIG|expired'
}

try_repository_key() {
  case $1 in *'BEGIN PGP PUBLIC KEY BLOCK'*) os add_repository "$1" ;; *) PACKAGE_FAULT=key && return 1 ;; esac
}

# add_repository NAME SOURCE KEY_URLS KEY [HELD_PACKAGES]
# The source is a URL, and for apt the words that follow it. Unless the key is given it comes from the first of the URLs,
# and from the others if that copy has expired.
add_repository() {
  REPOSITORY=$1 REPOSITORY_SOURCE=$2 REPOSITORY_HELD=${5:-}
  REPOSITORY_URL=$(echo "${2%% *}" | plain_urls)
  ! os has_repository "$4" || return 0
  key_url=${3%% *}
  if [ -n "$4" ]; then printf '%s\n' "$4" >"$KJ_RUN/key"; else download "$key_url" "$KJ_RUN/key"; fi
  ! try_repository_key "$(cat "$KJ_RUN/key")" || return 0
  [ "$PACKAGE_FAULT" != key ] || fail "$key_url is not an OpenPGP key. Check the mirror."
  is_expired_key || fail_for_signature
  [ -z "$4" ] || fail "the grant's key for the $1 repository has expired. Give the grant the renewed key."
  for key_url in $3; do
    if fetch_file "$key_url" "$KJ_RUN/renewed" && ! cmp -s "$KJ_RUN/key" "$KJ_RUN/renewed" &&
      try_repository_key "$(cat "$KJ_RUN/renewed")"; then
      say "the $1 repository's own key has expired, so it is checked with the renewed copy at $key_url"
      return
    fi
  done
  fail "the key of the $1 repository has expired, and no renewed copy was found. Give the grant one, under repositories."
}

# add_versioned_repository NAME BASE_URL KEY [HELD_PACKAGES], for those with a directory for each minor version.
# One key signs them all, and its renewal reaches only the versions that still get releases.
add_versioned_repository() {
  find_package_manager "$1"
  os versioned_paths
  repository_minor=$(minor_of "$KJ_VERSION")
  key_urls=
  for key_minor in $(seq "$repository_minor" $((repository_minor + 12))); do key_urls="$key_urls $2/v1.$key_minor/$KEY_PATH"; done
  add_repository "$1" "$2/v1.$repository_minor/$REPOSITORY_PATH" "${key_urls# }" "$3" "${4:-}"
}
