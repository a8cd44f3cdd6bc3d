# shellcheck shell=sh disable=SC2154
# module: failure
# needs: explain helpers log owner resume service state warnings
# uses: commands control-plane
# defines: on_exit
# What happens when the script stops early: explain, report, and do as the grant says.

NO_MORE_BOOTS="the join has been tried at $MAX_BOOTS more boots, and will not be tried at the next. Run the stub to try again."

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
  leave_control_plane
  plan_next_attempt
  for report_delay in 1 4 0; do
    send_progress ",\"step\":\"$STEP\",\"failure\":$(json_string "$failure")$(warnings_member)${left:+,\"leftControlPlane\":true}"
    case $HTTP_STATUS in '' | 429 | 5??) sleep "$report_delay" ;; *) break ;; esac
  done
  # A machine that was refused before anything began may be serving another cluster, and is left alone.
  [ -n "$BEGUN" ] || return 0
  run_on_failure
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
  software_tidy
  rm -rf "$KJ_RUN"
  if [ -n "$POWER_OFF" ]; then
    say 'powering off, as the grant asks'
    systemctl poweroff --no-block || poweroff
  fi
  exit "$exit_status"
}
