# shellcheck shell=sh disable=SC2154,SC2034
# module: prepared
# when: KJ_PREPARING KJ_UPDATING KJ_ADDS_TO_IMAGE
# needs: files warnings written
# defines: note_prepared has_prepared_runtime is_prepared_file
# A runtime that the action `prepare` has set up is ours. So even with skipPrepare it gets the proxy, which an image
# cannot hold, and keeps what `prepare` changed in the grant's files.

PREPARED=$WRITTEN/prepared

note_prepared() {
  (umask 077 && mkdir -p "$WRITTEN" && echo "$RUNTIME" >"$PREPARED")
}

has_prepared_runtime() {
  [ -n "$KJ_SKIP_PREPARE" ] && grep -qsx "$RUNTIME" "$PREPARED"
}

# is_prepared_file MODE:CONTENT_IN_BASE64:PATH tells whether `prepare` has made the runtime's settings from this very file.
is_prepared_file() (
  RUNTIME=$(cat "$PREPARED" 2>/dev/null) content=${1#*:} path=${1#*:*:}
  RECORD=$WRITTEN/files/$(printf %s "$path" | checksum)
  has_prepared_runtime && [ "$path" != "${path#/etc/"$RUNTIME"/}" ] && [ -f "$path" ] && [ -d "$RECORD" ] || exit 1
  ! is_as_written "$path" || exit 1
  printf %s "${content%%:*}" | base64 -d 2>/dev/null | is_recorded_input "$RECORD" "${1%%:*}" && exit
  warn "the grant's $path has changed since this image was prepared. With skipPrepare it is written as it is, without what prepare changed in it for the kubelet. Prepare the image again, or remove skipPrepare."
  exit 1
)
