# shellcheck shell=sh disable=SC2154,SC2034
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
  [ "$(id -u)" -eq 0 ] || cannot_start 'this must run as root. Use: sudo sh'
  find_http_client || cannot_start 'neither curl nor GNU wget is installed. Add one to the image.'
  mkdir -p "$STATE"
  chmod 700 "$STATE"
  take_lock
  KJ_RUN=$STATE/run HTTP_DIR=$STATE/run SERVICE_DIR=$STATE/run/service
  rm -rf "$KJ_RUN"
  mkdir -m 700 "$KJ_RUN"
}

exec </dev/null 3>&1
set -euf
umask 022
cd /
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin:/opt/bin
