# shellcheck shell=sh disable=SC2154
# What happens when the script stops early: explain, report, and do as the grant says.

NO_MORE_BOOTS="the join has been tried at $MAX_BOOTS more boots, and will not be tried at the next. Run the stub to try again."

keep_secret() {
  printf '%s\n' "$1" >>"$KJ_RUN/secrets"
}

# Copies its input without the secrets that we hold, anything shaped like one, or terminal escapes.
redact() {
  LC_ALL=C awk -v secrets="$KJ_RUN/secrets" '
    BEGIN { while ((getline secret <secrets) > 0) if (length(secret) > 3) known[secret] }
    {
      # One secret may be part of another, so all are found before any is replaced.
      split("", hidden); found = 0
      for (secret in known)
        for (from = 0; (at = index(substr($0, from + 1), secret)) > 0; from += at)
          for (i = 0; i < length(secret); i++) found = hidden[from + at + i] = 1
      if (found) {
        clean = ""
        for (i = 1; i <= length($0); i++) clean = clean (!(i in hidden) ? substr($0, i, 1) : (i - 1) in hidden ? "" : "[redacted]")
        $0 = clean
      }
      gsub(/\033\[[0-9;]*[A-Za-z]/, "")
      print
    }' | LC_ALL=C sed -E '
      s/eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_.-]*/[redacted]/g
      s/([a-z0-9]{6})\.[a-z0-9]{16}/\1.[redacted]/g
      s|://[^/@ ]*@|://[redacted]@|g' | LC_ALL=C tr '\t\r' '  ' | LC_ALL=C tr -c '\n -~' '?'
}

# The cause on the first line, then the last lines of output. It stays within the 8192 characters that the service takes.
describe_failure() {
  last_lines=$(tail -n 200 "$KJ_RUN/log" | redact | grep . | tail -n 20 | cut -c 1-220)
  if [ -s "$KJ_RUN/cause" ]; then
    cause=$(redact <"$KJ_RUN/cause" | tr '\n' ' ')
  else
    cause=$(printf '%s\n' "$last_lines" | tail -n 1)
  fi
  cause=${cause% }
  printf 'step %s failed: %s\n' "$STEP" "${cause:-exit status $1}" | cut -c 1-900
  [ -z "$last_lines" ] || printf '%s\n' "$last_lines"
  if { [ "$STEP" = join ] || [ "$STEP" = verify ]; } && has software_logs; then
    software_logs 2>&1 | redact | tail -n 12 | cut -c 1-220
  fi
}

is_shutting_down() {
  [ "$(systemctl is-system-running 2>/dev/null)" = stopping ]
}

# The next boot may cure a failure, as when it is the first with a new kernel command line.
plan_next_attempt() {
  if [ -z "$BEGUN" ]; then
    ! grep -qsF "$KJ_JOINED" "$STATE/resume" || forget_resume
  elif [ "$STEP" = post-join ]; then
    # The node works, and a reboot months later must not prepare it again.
    forget_resume
  elif has_boots_left; then
    [ "${JOIN_STATE:-}" = joined ] || rm -rf "$STATE/done"
    say 'the join is tried again at the next boot, or when this is run again.'
  else
    forget_resume
    disable_ignition_unit
    say "$NO_MORE_BOOTS"
    failure="$failure
$NO_MORE_BOOTS"
  fi
}

give_up() {
  failure=$(describe_failure "$1")
  say "$failure"
  left=
  if has leave_control_plane; then leave_control_plane; fi
  plan_next_attempt
  for report_delay in 1 4 0; do
    send_progress ",\"step\":\"$STEP\",\"failure\":$(json_string "$failure")$(warnings_member)${left:+,\"leftControlPlane\":true}"
    case $HTTP_STATUS in '' | 429 | 5??) sleep "$report_delay" ;; *) break ;; esac
  done
  # A machine that was refused before anything began may be serving another cluster, and is left alone.
  [ -n "$BEGUN" ] || return 0
  if [ -n "$KJ_ON_FAILURE" ]; then
    KUBEJOIN_FAILURE=$(printf '%s\n' "$failure" | head -n 1)
    export KUBEJOIN_FAILURE
    run_command "$KJ_ON_FAILURE" >"$KJ_RUN/log" 2>&1 ||
      say "the onFailure command failed too: $(redact <"$KJ_RUN/log" | tail -n 5)"
  fi
  POWER_OFF=$KJ_POWER_OFF
}

on_exit() {
  exit_status=$?
  set +e
  trap '' HUP INT TERM PIPE
  exec >&3 2>&3
  stop_background
  log_step_output
  POWER_OFF=
  if [ "$exit_status" -ne 0 ]; then
    if [ -z "$INTERRUPTED" ] && ! is_shutting_down; then
      give_up "$exit_status"
    elif has_boots_left; then
      say 'interrupted. The join goes on at the next boot, or when this is run again.'
    else
      echo 'the machine keeps restarting before the join can finish' >"$KJ_RUN/cause"
      give_up "$exit_status"
    fi
  fi
  if has software_tidy; then software_tidy; fi
  rm -rf "$KJ_RUN"
  if [ -n "$POWER_OFF" ]; then
    say 'powering off, as the grant asks'
    systemctl poweroff --no-block || poweroff
  fi
  exit "$exit_status"
}
