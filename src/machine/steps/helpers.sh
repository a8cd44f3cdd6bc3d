# shellcheck shell=sh disable=SC2154,SC2034
# module: helpers
# needs: http redact written
# uses: going-back
# defines: say fail pause say_waiting retry within refuse_directory write_file update_file json_string minor_of
# defines: refuse_newer is_shutting_down in_container stop_background has_files
# What every step may use. README.md describes each function.

# Descriptor 3 is the console, wherever a step's own output goes.
say() {
  printf 'kubejoin: %s\n' "$1" >&3
  [ -z "${SAY_TO:-}" ] || printf 'kubejoin: %s\n' "$1" >>"$SAY_TO" || :
}

# The cause goes to a file, so that it survives a subshell.
fail() {
  printf '%s\n' "$1" >"$KJ_RUN/cause"
  exit 1
}

pause() {
  sleep "$1" 2>/dev/null || sleep 1
}

# Tells the console why a step is waiting, once for each reason.
say_waiting() {
  [ "$1" != "${said_waiting:-}" ] || return 0
  said_waiting=$1
  say "$(printf '%s\n' "$1" | redact)"
}

# retry WHAT COMMAND... The command may put its reason for failing in REASON.
retry() {
  retry_what=$1 retry_delay=1 retry_until=
  shift
  until REASON='' && "$@"; do
    # A failure in a subshell is final too.
    [ ! -s "$KJ_RUN/cause" ] || exit 1
    : "${retry_until:=$(($(now) + WAIT_FOR))}"
    [ "$(now)" -lt "$retry_until" ] || fail "gave up $retry_what${REASON:+: $REASON}"
    say_waiting "still $retry_what${REASON:+: $REASON}"
    # The fraction keeps machines that booted together from asking together.
    pause "$((retry_delay > ${RETRY_AFTER:-0} ? retry_delay : ${RETRY_AFTER:-0})).$(($(od -An -N1 -tu1 /dev/urandom) % 10))"
    RETRY_AFTER=0
    [ "$retry_delay" -ge 8 ] || retry_delay=$((retry_delay * 2))
  done
}

# within SECONDS WHAT COMMAND...
within() {
  within_seconds=$1 within_what=$2 within_until=$(($(now) + $1))
  shift 2
  until REASON='' && "$@"; do
    [ "$(now)" -lt "$within_until" ] || fail "gave up $within_what after $within_seconds s${REASON:+: $REASON}"
    pause 0.2
  done
}

refuse_directory() {
  [ ! -d "$1" ] || fail "cannot write $1, which is a directory. Remove it, or choose another path."
}

write_file() (
  refuse_directory "$1"
  [ -d "${1%/*}/" ] || mkdir -p "${1%/*}"
  save_earlier "$1" && note_before_write "$1" || exit
  umask 077
  cat >"$1.kubejoin-new" && chmod "$2" "$1.kubejoin-new" && mv -f "$1.kubejoin-new" "$1" && note_after_write "$1" "$2"
)

update_file() {
  if [ -f "$1" ] && [ "$(cat "$1")" = "$(printf %s "$3")" ]; then return; fi
  printf '%s\n' "$3" | write_file "$1" "$2"
  CHANGED=yes
}

json_string() {
  case $1 in
    *[!A-Za-z0-9:/=,._-]*)
      printf '"'
      printf '%s\n' "$1" | tr -d '\000-\010\013-\037' | LC_ALL=C sed 's/[\\"]/\\&/g; s/\t/\\t/g; $!s/$/\\n/' | tr -d '\n'
      printf '"'
      ;;
    *) printf '"%s"' "$1" ;;
  esac
}

minor_of() {
  set -- "${1#*1.}"
  printf '%s' "${1%%[!0-9]*}"
}

refuse_newer() {
  case $2 in *1.[0-9]*) ;; *) fail "$1 does not run, or does not say its version. Repair the image." ;; esac
  [ "$(minor_of "$2")" -le "$(minor_of "$KJ_VERSION")" ] ||
    fail "this machine's $1 is $2, newer than the cluster's $KJ_VERSION. Use an image without it, or upgrade the cluster."
}

# Stops a process that this script started, and what that started.
stop_tree() (
  children=$(set +f && grep -ls "^PPid:[[:space:]]*$1\$" /proc/[0-9]*/status | cut -d/ -f3)
  kill "$1" 2>/dev/null || :
  for child in $children; do stop_tree "$child"; done
)

is_shutting_down() {
  [ "$(systemctl is-system-running 2>/dev/null)" = stopping ]
}

in_container() {
  systemd-detect-virt -qc 2>/dev/null
}

stop_background() {
  [ -z "$BACKGROUND" ] || stop_tree "$BACKGROUND"
  BACKGROUND=
}

has_files() {
  [ -n "$(ls -A "$1" 2>/dev/null)" ]
}
