# shellcheck shell=sh disable=SC2034
# module: http
# defines: find_http_client run_curl http use_proxy now
# HTTP over curl or GNU wget. The guard holds this too. So does the stub, so it avoids what Terraform and Jinja would expand.

find_http_client() {
  if command -v curl >/dev/null; then
    HTTP_CLIENT='curl'
  else
    # By its path, as BusyBox's shell would prefer its own wget, which does not verify certificates.
    HTTP_CLIENT=$(which wget 2>/dev/null || echo wget)
    "$HTTP_CLIENT" --version 2>/dev/null | grep -q '^GNU Wget'
  fi
}

# Runs curl, whose output must be a pipe. AppArmor may forbid curl to open our files, so it gets each through a pipe too.
run_curl() (
  ca=/dev/null cert=/dev/null key='' config=/dev/null body=/dev/null option=
  for word in "$@"; do
    shift
    case $option in
      --cacert) ca=$word word=/dev/fd/4 ;;
      --cert) cert=$word word=/dev/fd/5 && set -- "$@" "$word" --key && word=/dev/fd/6 ;;
      --key) key=$word word=/dev/fd/6 ;;
      -K) config=$word word=/dev/fd/7 ;;
      --data-binary) body=$(printf %s "$word" | cut -c 2-) word=@- ;;
    esac
    option=$word
    set -- "$@" "$word"
  done
  [ -n "$key" ] || key=$cert
  # shellcheck disable=SC2002 # a redirection would give curl the file itself
  cat "$ca" | { cat "$cert" | { cat "$key" | { cat "$config" | { cat "$body" | curl -q -gsS "$@"; } 7<&0; } 6<&0; } 5<&0; } 4<&0
)

# http URL CA_FILE HEADER_LINES BODY_FILE [CLIENT_FLAG...], of which all but the first may be empty.
# Sets HTTP_STATUS (empty without an answer) and HTTP_ERROR, and leaves the answer in $HTTP_DIR/answer, which is $KJ_RUN/answer in a step.
http() {
  : >"$HTTP_DIR/answer"
  : >"$HTTP_DIR/headers"
  # The client reads headers from a file, as every user can see its arguments.
  if [ "$HTTP_CLIENT" = curl ]; then quote='"'; else quote=; fi
  printf '%s\n' "$3" | sed -n "s/..*/header = $quote&$quote/p" >"$HTTP_DIR/request"
  http_url=$1 http_ca=$2 http_body=$4
  shift 4
  if [ "$HTTP_CLIENT" = curl ]; then
    # Naming a directory that holds no hashed certificates keeps the system's CAs out.
    [ -z "$http_ca" ] || set -- "$@" --cacert "$http_ca" --capath "$HTTP_DIR"
    [ -z "$http_body" ] || set -- "$@" --data-binary "@$http_body"
    { { run_curl -K "$HTTP_DIR/request" --connect-timeout 10 -m 90 -D /dev/stderr "$@" "$http_url" ||
      echo "curl: (status $?)" >&2; } | cat >"$HTTP_DIR/answer"; } 2>&1 | cat >"$HTTP_DIR/headers"
    ! HTTP_ERROR=$(grep -m 1 '^curl: (' "$HTTP_DIR/headers") || : >"$HTTP_DIR/headers"
  else
    mkdir -p "$HTTP_DIR/none"
    [ -z "$http_ca" ] || set -- "$@" --ca-certificate "$http_ca" --ca-directory "$HTTP_DIR/none"
    [ -z "$http_body" ] || set -- "$@" --post-file "$http_body"
    http_exit=0
    LC_ALL=C timeout 90 "$HTTP_CLIENT" --config "$HTTP_DIR/request" -S -t 1 --connect-timeout 10 --max-redirect 0 \
      --content-on-error -O "$HTTP_DIR/answer" "$@" "$http_url" 2>"$HTTP_DIR/headers" || http_exit=$?
    HTTP_ERROR=$(grep . "$HTTP_DIR/headers" | tail -n 1)
    case $http_exit in 0 | 6 | 8) ;; *) : >"$HTTP_DIR/headers" ;; esac
  fi
  HTTP_STATUS=$(sed -n 's/^ *HTTP\/[0-9.]* \([0-9]*\).*/\1/p' "$HTTP_DIR/headers" | tail -n 1)
}

# use_proxy NO_PROXY. Programs disagree about the spelling.
use_proxy() {
  [ -z "$PROXY" ] || export http_proxy="$PROXY" https_proxy="$PROXY" no_proxy="$1" \
    HTTP_PROXY="$PROXY" HTTPS_PROXY="$PROXY" NO_PROXY="$1"
}

# Seconds since boot: the clock may be wrong, or jump when it is set.
now() {
  IFS=. read -r uptime _ </proc/uptime
  echo "$uptime"
}
