# shellcheck shell=sh disable=SC2154,SC2034
# One program under three names: kubejoin-node, kubejoin-reset and the guard.

NODE_USAGE='Usage: kubejoin-node COMMAND
  status           check the certificate, the node software, the runtime and the way to the API server. Exits 1 on a fault
  log              print what the last runs of the script did, without secrets
  reset [--force]  undo the join. See: kubejoin-node reset --help'

need_root() {
  [ "$(id -u)" -eq 0 ] || fail "this must run as root. Use: sudo $0"
}

open_status() {
  need_root
  load_node || :
  HTTP_DIR=$(private_directory) || exit
  trap 'rm -rf "$HTTP_DIR"' EXIT
  trap 'exit 1' HUP INT TERM
}

PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin:/opt/bin:/snap/bin
PROGRAM=${0##*/}
case $PROGRAM in guard) set -- guard "$@" ;; kubejoin-reset) set -- reset "$@" ;; esac
verb=${1:-}
[ $# -eq 0 ] || shift
case $verb:$# in
  guard:*) run_guard "$@" ;;
  reset:*) run_reset "$@" ;;
  status:0) open_status && print_status || exit 1 ;;
  # From the stub and the script.
  confirm-joined:*) open_status && confirm_joined "$@" ;;
  log:0)
    need_root
    cat "$RUN_LOG" 2>/dev/null || fail 'no run of the script has left a log on this machine.'
    ;;
  -h:0 | --help:0 | help:0) echo "$NODE_USAGE" ;;
  *) echo "$NODE_USAGE" >&2 && exit 2 ;;
esac
