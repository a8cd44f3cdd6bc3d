# shellcheck shell=sh disable=SC2154
# Downloads the script, checks that it is whole, and runs it.

stop() {
  printf 'kubejoin: %s\n' "$1" >&2
  exit 1
}

exec </dev/null
# A machine id that is newer than the mark may be a clone's, which the script can tell.
if [ -e "$KJ_JOINED" ] && [ -z "$(find /etc/machine-id -newer "$KJ_JOINED")" ]; then
  echo 'kubejoin: this machine has already joined'
  exit 0
elif [ "$0" = "$STATE/resume" ]; then
  # The boot is counted first, as nothing may run after a reset or a power cut.
  echo >>"$STATE/boots"
  [ "$(wc -l <"$STATE/boots")" -lt "$MAX_BOOTS" ] || rm -f "$RESUME_LINK"
elif [ -w /etc ] && ! printenv KUBEJOIN_DRY_RUN | grep -qvx 0 && sed -n 2p "$0" 2>&1 | grep -q 'kubejoin stub$'; then
  arm_resume <"$0"
  rm -f "$STATE/boots"
fi
find_http_client || stop 'neither curl nor GNU wget is installed. Add one to the image.'
umask 077
HTTP_DIR=$(mktemp -d) || exit 1
trap 'rm -rf "$HTTP_DIR"' EXIT
trap 'exit 1' HUP INT TERM
use_proxy "$KJ_NO_PROXY"
limit=$(printenv KUBEJOIN_WAIT) || limit=600
case $limit in '' | 0?* | *[!0-9]*) stop 'KUBEJOIN_WAIT must be a number of seconds, such as 600.' ;; esac
deadline=$(($(now) + limit))
delay=1

while :; do
  call_service /v1/join '' ''
  title=$(sh -n "$HTTP_DIR/answer" 2>/dev/null && sed -n '2s/^{ # kubejoin //p' "$HTTP_DIR/answer")
  case $HTTP_STATUS:$title in
    200:script | *:'refusal, final') break ;;
    *:'refusal, passing') reason=$(sh "$HTTP_DIR/answer" 2>&1 | cut -d' ' -f2-) ;;
    :*) reason="cannot reach $KJ_URL: $(echo "$HTTP_ERROR" | sed 's|://[^/ ]*@|://|; q') (this machine's clock says $(date -u))" ;;
    200:* | 408:* | 429:* | 5??:*) reason="$KJ_URL answered HTTP $HTTP_STATUS without a whole script" ;;
    # wget drops the body of a 401.
    401:*) stop "invalid_pass: $KJ_URL does not accept this pass. Render the user-data again." ;;
    *) stop "$KJ_URL answered HTTP $HTTP_STATUS, but not as kubejoin does. Check the URL and any proxy." ;;
  esac
  [ "$(now)" -lt "$deadline" ] || stop "gave up: $reason"
  printf 'kubejoin: will try again: %s\n' "$reason" >&2
  sleep "$delay"
  [ "$delay" -ge 8 ] || delay=$((delay * 2))
done

# The script takes this process's place, so that signals reach it and no copy of the pass stays on disk.
exec <"$HTTP_DIR/answer"
rm -rf "$HTTP_DIR"
exec sh
