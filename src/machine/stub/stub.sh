# shellcheck shell=sh disable=SC2154,SC2034
# Downloads the script, checks that it is whole, and runs it.

stop() {
  printf 'kubejoin: %s\n' "$1" >&2
  exit 1
}

# Prints which way the last request went, and what answered it.
trace() {
  host=$(echo "$KJ_URL" | sed 's|.*://||; s|/.*||; s|:[0-9]*$||')
  # Each client takes the first of these variables that has a value. wget reads only one spelling. A "*" matches only
  # in curl, and only by itself.
  if [ "$HTTP_CLIENT" = curl ]; then
    proxy=$(printenv https_proxy HTTPS_PROXY all_proxy ALL_PROXY | grep -m 1 .) exempt=$(printenv no_proxy NO_PROXY | grep -m 1 .)
    [ "$exempt" != '*' ] || proxy=
  else
    proxy=$(printenv https_proxy) exempt=$(printenv no_proxy)
  fi
  for name in $(echo "$exempt" | tr ',*' ' _' | sed 's/^\.*//; s/ \.*/ /g'); do
    case .$host in *."$name") proxy= ;; esac
  done
  if [ -n "$proxy" ]; then
    case $exempt in */*) doubt=', unless a range in no_proxy exempts it' ;; *) doubt= ;; esac
    printf 'It went through the proxy %s%s.' "$(echo "$proxy" | sed 's|^.*@||; s|^.*://||')" "$doubt"
  else
    printf 'It went directly to %s.' "$(getent hosts "$host" | sed 's/ .*//; q' | grep . || echo "$host")"
  fi
  { grep -Ei '^ *(server|via|location|cf-mitigated):' "$HTTP_DIR/headers"; grep -aio -m 1 '<title>[^<]*' "$HTTP_DIR/answer"; } |
    sed 's/^ *//; s/^<[^>]*>/title: /; s/?.*//' | tr -d '\r' | tr '\n' ';' | tr -cd ' -~' | cut -c 1-300 | sed 's/^./ The answer had: &/'
}

exec </dev/null
path=/v1/join patience=600
if printenv KUBEJOIN_DRY_RUN | grep -Eqvx '0?'; then
  path='/v1/join?action=check' patience=0
# A machine id that is newer than the mark may be a clone's, which the script can tell.
elif [ -e "$KJ_JOINED" ] && [ -z "$(find /etc/machine-id -newer "$KJ_JOINED")" ]; then
  # The script mends an expired certificate (3), and installs this program where it is missing (127).
  found=$(env PATH="$PATH:/usr/local/sbin:/opt/bin:/etc/kubejoin" kubejoin-node confirm-joined 2>&1) && checked=0 || checked=$?
  [ "$checked" -gt 125 ] || printf 'kubejoin: %s\n' "$found"
  [ "$checked" -gt 1 ] || exit "$checked"
elif [ "$0" = "$STATE/resume" ]; then
  # The boot is counted first, as nothing may run after a reset or a power cut.
  echo >>"$STATE/boots"
  [ "$(wc -l <"$STATE/boots")" -lt "$MAX_BOOTS" ] || rm -f "$RESUME_LINK"
elif [ -w /etc ] && sed -n 2p "$0" 2>&1 | grep -q 'kubejoin stub$'; then
  arm_resume <"$0"
  rm -f "$STATE/boots"
fi
find_http_client || stop 'neither curl nor GNU wget is installed. Add one to the image.'
umask 077
HTTP_DIR=$(private_directory) || exit 1
trap 'rm -rf "$HTTP_DIR"' EXIT
trap 'exit 1' HUP INT TERM
PROXY=$KJ_PROXY
use_proxy "$KJ_NO_PROXY"
limit=$(printenv KUBEJOIN_WAIT) || limit=$patience
case $limit in '' | 0?* | *[!0-9]*) stop 'KUBEJOIN_WAIT must be a number of seconds, such as 600.' ;; esac
deadline=$(($(now) + limit))
delay=1

while :; do
  call_service "$path" '' ''
  title=$(sh -n "$HTTP_DIR/answer" 2>/dev/null && sed -n '2s/^{ # kubejoin //p' "$HTTP_DIR/answer")
  case $HTTP_STATUS:$title in
    200:script | *:'refusal, final') break ;;
    *:'refusal, passing') reason=$(sh "$HTTP_DIR/answer" 2>&1 | cut -d' ' -f2-) ;;
    :*) reason="cannot reach $KJ_URL: $HTTP_ERROR (this machine's clock says $(date -u)). $(trace)" ;;
    200:* | 408:* | 429:* | 5??:*) reason="$KJ_URL answered HTTP $HTTP_STATUS without a whole script. $(trace)" ;;
    # wget drops the body of a 401.
    401:*) stop "invalid_pass: $KJ_URL does not accept this pass. Render the user-data again. $(trace)" ;;
    *) stop "$KJ_URL answered HTTP $HTTP_STATUS, but not as kubejoin does. Check the URL and any proxy. $(trace)" ;;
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
