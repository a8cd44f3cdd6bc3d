# shellcheck shell=sh disable=SC2034
# module: http
# defines: find_http_client http private_directory use_proxy now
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

# shellcheck disable=SC2120 # its arguments are its own list
# AppArmor may forbid curl to open our files, so each of them is a pipe. Any user can see arguments, so no header is one.
ask_curl() {
  [ -z "$ca" ] || set -- --cacert /dev/fd/4 --capath "$HTTP_DIR/none"
  [ -z "$cert" ] || set -- "$@" --cert /dev/fd/5 --key /dev/fd/6
  [ -z "$body" ] || set -- "$@" --data-binary @-
  [ -z "$method" ] || set -- "$@" -X "$method"
  [ -z "$socket" ] || set -- "$@" --unix-socket "$socket" --http2-prior-knowledge
  [ -z "$download" ] || set -- "$@" -L --proto-redir "=https,$(echo "$url" | cut -d: -f1)" -y 60 -Y 1
  { { feed "$ca" | { feed "$cert" | { feed "$key" | { printf '%s\n' "$headers" | sed -n 's/..*/header = "&"/p' | { feed "$body" |
    curl -q -gsS -K /dev/fd/7 --connect-timeout 10 -m "$seconds" -D /dev/stderr "$@" "$url"; } 7<&0; } 6<&0; } 5<&0; } 4<&0 ||
    echo "curl: (status $?)" >&2; } | cat >"$into"; } 2>&1 | cat >"$HTTP_DIR/headers"
  ! grep -Em 1 '^(curl: \(|cat: write)' "$HTTP_DIR/headers"
}

feed() {
  [ -z "$1" ] || cat "$1"
}

# shellcheck disable=SC2120
ask_wget() {
  [ -z "$ca" ] || set -- --ca-certificate "$ca" --ca-directory "$HTTP_DIR/none"
  [ -z "$cert" ] || set -- "$@" --certificate "$cert" --private-key "$key"
  [ -z "$body" ] || set -- "$@" --post-file "$body"
  [ -z "$method" ] || set -- "$@" --method "$method"
  [ -n "$download" ] || set -- "$@" --max-redirect 0
  printf '%s\n' "$headers" | sed -n 's/..*/header = &/p' >"$HTTP_DIR/request"
  LC_ALL=C timeout "$seconds" "$HTTP_CLIENT" --config "$HTTP_DIR/request" -S -t 1 --connect-timeout 10 --read-timeout 90 \
    --content-on-error -O "$into" "$@" "$url" 2>"$HTTP_DIR/headers" ||
    case $? in 6 | 8) ;; *) grep . "$HTTP_DIR/headers" | tail -n 1 && return 1 ;; esac
}

# http URL [OPTION VALUE]... sets HTTP_STATUS, or else HTTP_ERROR, and leaves the answer in $HTTP_DIR/answer. The options:
#   ca FILE     the only CAs to trust           headers LINES, body FILE, method NAME
#   cert FILE   a client certificate            key FILE       its key, if that is in another file
#   seconds N   how long it may take            direct yes     use no proxy
#   download FILE   put the answer there, and follow redirects        socket PATH   for gRPC, with curl
http() {
  : >"$HTTP_DIR/answer"
  HTTP_ERROR=$(
    url=$1 ca='' headers='' body='' method='' cert='' key='' seconds=90 direct='' download='' socket='' into=$HTTP_DIR/answer
    shift
    while [ $# -gt 0 ]; do eval "$1=\$2" && shift 2; done
    [ -n "$key" ] || key=$cert
    [ -z "$download" ] || into=$download
    [ -z "$direct" ] || unset http_proxy https_proxy all_proxy HTTPS_PROXY ALL_PROXY
    # Naming an empty directory of CAs keeps those of the system out.
    [ -d "$HTTP_DIR/none" ] || mkdir "$HTTP_DIR/none"
    if [ "$HTTP_CLIENT" = curl ]; then ask_curl; else ask_wget; fi
  ) || {
    : >"$HTTP_DIR/headers"
    # A client quotes a proxy's URL that it cannot parse, password and all.
    HTTP_ERROR=$(echo "$HTTP_ERROR" | sed 's|[^ ]*@||g')
  }
  HTTP_STATUS=$(sed -n 's/^ *HTTP\/[0-9.]* \([0-9]*\).*/\1/p' "$HTTP_DIR/headers" | tail -n 1)
}

# /run has room while the disk is full, but only root may write there.
private_directory() {
  mktemp -d /run/kubejoin.XXXXXX 2>/dev/null || mktemp -d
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
