# shellcheck shell=sh disable=SC2154,SC2034
# module: action-update
# needs: explain going-back helpers joined log owner redact requirements resident restart resume service start state
# needs: steps undo verify warnings written
# uses: secrets
# defines: begin_update open_update configure_again finish_update main
# Brings a joined node into line with its grant. ../update/table.ts lists its steps, most of which are a join's.

begin_update() {
  refuse_other_node
  ! is_copy ||
    fail "this disk may be a copy of another machine's. Its guard decides that at boot. Then run this again. See: kubejoin-node status"
  [ ! -e "$STATE/machine-key" ] || fail "this machine's join is not finished. First run its user-data again."
  choose_architecture
  choose_no_proxy
  [ -e "$EARLIER/go-back" ] || return 0
  say 'putting back the settings from before an update that was interrupted'
  go_back
}

# An update that has nothing to do ends here.
open_update() {
  [ "$(cat "$NODE_PROGRAM" 2>/dev/null)" = "$(resident_program)" ] || replace_guard
  if [ "$UPDATE_STATE" = current ]; then
    say "Node $NODE_NAME is up to date"
    exit 0
  fi
  BEGUN=yes
  begin_saving
  undo_dropped
  use_secrets
}

configure_again() {
  software_update
}

finish_update() {
  keep_changes
  ! applies keepSwap skipPrepare || [ ! -s "$NODE_RECORD" ] || sed -i "s/^SWAP_OFF=.*/SWAP_OFF='$KJ_SWAP_OFF'/" "$NODE_RECORD"
  retry 'reporting success' try_report ',"step":"done"'
  [ -z "$ANSWER_DETAIL" ] || warn "$ANSWER_DETAIL"
}

# Prints what became of the node after a failure.
recover() (
  rm -f "$KJ_RUN/cause"
  if ! go_back >"$KJ_RUN/log" 2>&1; then
    echo "Putting the earlier settings back has failed too: $(tail -n 1 "$KJ_RUN/log" | redact)"
  elif [ -z "$RESTARTED" ] || (set -e && await_return) >"$KJ_RUN/log" 2>&1; then
    echo "The earlier settings are back${UPGRADE_TO:+, but what was installed stays}."
  else
    echo "The earlier settings are back, but the node does not work: $(redact <"$KJ_RUN/cause")"
  fi
)

give_up_update() {
  failure=$(describe_failure "$1")
  cause=$(printf '%s\n' "$failure" | head -n 1)
  say "$cause"
  # Until the changes are kept or undone, the service must reckon with both.
  [ -e "$EARLIER/go-back" ] && [ -n "$BEGUN" ] || return 0
  outcome=$(recover)
  say "$outcome"
  printf '%s\n' "$failure" | sed 1d
  [ -e "$EARLIER/go-back" ] || send_progress ",\"step\":\"done\",\"failure\":$(json_string "$cause $outcome")"
}

end_update() {
  exit_status=$?
  set +e
  trap '' HUP INT TERM PIPE
  exec >&3 2>&3
  log_step_output
  # The next boot puts the earlier settings back.
  [ "$exit_status" -eq 0 ] || is_shutting_down || give_up_update "$exit_status"
  software_tidy
  rm -rf "$KJ_RUN"
  exit "$exit_status"
}

main() {
  set_up_shell
  [ -z "$DRY_RUN" ] || cannot_start 'an update has no dry run on the machine. Use: kubejoin node update --dry-run'
  open_secret_run
  PROGRESS_PATH=/v1/updates/progress SOFTWARE_HINT=''
  trap end_update EXIT
  trap 'fail interrupted' HUP INT TERM PIPE
  run_steps
  say "Node $NODE_NAME is updated"
}
