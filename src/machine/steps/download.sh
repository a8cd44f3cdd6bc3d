# shellcheck shell=sh disable=SC2154,SC2034
# module: download
# needs: helpers http
# defines: fetch_file download
# Downloading a file.

# fetch_file URL FILE sets REASON if it fails. A server that stalls counts as a failure.
fetch_file() {
  http "$1" download "$2" seconds 1800
  REASON=${HTTP_ERROR:-the answer is HTTP $HTTP_STATUS}
  [ "$HTTP_STATUS" = 200 ]
}

try_download() {
  fetch_file "$1" "$2" && return
  case $HTTP_STATUS in 40[0134]) fail "cannot download $1: $REASON. Check the version and the mirror." ;; esac
  return 1
}

download() {
  retry "downloading $1" try_download "$1" "$2"
}
