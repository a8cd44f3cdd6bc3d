# shellcheck shell=sh disable=SC2154,SC2034
# module: download
# needs: helpers http
# defines: fetch_file download verify_sha256
# Downloading a file.

# Prints the reason if it fails. A server that stalls counts as a failure.
fetch_file() {
  if [ "$HTTP_CLIENT" = curl ]; then
    case $1 in https:*) fetch_schemes='=https' ;; *) fetch_schemes='=http,https' ;; esac
    ! { { run_curl -fL --proto-redir "$fetch_schemes" --connect-timeout 10 -m 1800 -y 60 -Y 1 "$1" || echo 'curl failed' >&2; } |
      cat >"$2"; } 2>&1 | grep -m 1 .
  else
    fetch_said=$(LC_ALL=C timeout 1800 "$HTTP_CLIENT" -t 1 --connect-timeout 10 --read-timeout 60 -O "$2" "$1" 2>&1) ||
      { printf '%s\n' "$fetch_said" | grep . | tail -n 1 && false; }
  fi
}

try_download() {
  REASON=$(fetch_file "$1" "$2") && return
  case $REASON in
    *'error: 40'[0134]* | *'ERROR 40'[0134]*) fail "cannot download $1: $REASON. Check the version and the mirror." ;;
  esac
  return 1
}

download() {
  retry "downloading $1" try_download "$1" "$2"
}

verify_sha256() {
  [ "$(sha256sum <"$1" | cut -d' ' -f1)" = "$2" ] ||
    fail "${1##*/} does not have the SHA-256 checksum $2. Check the mirror, and the version that the checksum is for."
}
