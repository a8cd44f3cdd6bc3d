# shellcheck shell=sh disable=SC2154,SC2034,SC2153
# module: start
# needs: basics helpers http log resume
# uses: proxy
# defines: cannot_start open_run set_up_shell step choose_no_proxy
# How every action of the script begins.

# A provisioner's own run may meet the one that resumes after a reboot.
take_lock() {
  has flock || return 0
  exec 9>>"$STATE/lock"
  lock_until=$(($(now) + 3600))
  until flock -n 9; do
    [ -n "${lock_told:-}" ] || say 'waiting for another run on this machine'
    lock_told=yes
    [ "$(now)" -lt "$lock_until" ] || cannot_start 'another run on this machine has not ended in an hour'
    sleep 1
  done
}

cannot_start() {
  say "$1"
  exit 1
}

# Takes the lock, and makes the run's private directory.
open_run() {
  [ -z "$DRY_RUN" ] || cannot_start 'only a join has a dry run. Unset KUBEJOIN_DRY_RUN, or use the action check.'
  [ "$(id -u)" -eq 0 ] || cannot_start 'this must run as root. Use: sudo sh'
  find_http_client || cannot_start 'neither curl nor GNU wget is installed. Add one to the image.'
  mkdir -p "$STATE"
  chmod 700 "$STATE"
  take_lock
  KJ_RUN=$STATE/run HTTP_DIR=$STATE/run SERVICE_DIR=$STATE/run/service
  rm -rf "$KJ_RUN"
  mkdir -m 700 "$KJ_RUN"
}

set_up_shell() {
  exec </dev/null 3>&1
  set -euf
  umask 022
  cd /
  PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin:/opt/bin
  # The inputs are read-only. These start as the grant has them, and the machine or the service may change them.
  GIVEN_NAME=$KJ_NODE_NAME NODE_TAINTS=$KJ_TAINTS WAIT_FOR=$KJ_WAIT_FOR
  IP_INTERFACE=$KJ_IP_INTERFACE IP_RANGES=$KJ_IP_RANGES IP_FAMILIES=$KJ_IP_FAMILIES PROXY=$KJ_PROXY NODE_NO_PROXY=$KJ_NO_PROXY
  NODE_NAME='' NODE_IP='' PROVIDER_ID='' RUNTIME='' JOIN_TOKEN='' JOIN_ENDPOINT='' JOIN_CA=''
  STEP=begin BEGUN='' COPY_OF='' INTERRUPTED='' BACKGROUND='' CHANGED='' TRUST_CHANGED='' MISSING_MODULE=''
  case ${KUBEJOIN_DRY_RUN:-0} in 0) DRY_RUN='' ;; *) DRY_RUN=yes ;; esac
}

# step NAME DESCRIPTION COMMAND...
step() {
  begin_step_output
  STEP=$1
  echo "$STEP" >"$KJ_RUN/step"
  say "$2"
  shift 2
  "$@" >>"$KJ_RUN/log" 2>&1
}

# The way to the cluster never leads through a proxy, whether the grant or the machine names one.
choose_no_proxy() {
  if [ -n "$PROXY" ]; then
    exempt_from_proxy
  elif [ -n "${https_proxy:-}${HTTPS_PROXY:-}" ]; then
    no_proxy=$(comma_list "${no_proxy:-${NO_PROXY:-}} $KJ_API_HOST")
    export no_proxy NO_PROXY="$no_proxy"
  fi
}
