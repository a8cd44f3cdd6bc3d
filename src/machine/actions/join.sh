# shellcheck shell=sh disable=SC2154,SC2034
# module: action-join
# needs: failure helpers start state steps
# defines: main
# The join. ../steps/table.ts lists its steps.

start_join() {
  open_secret_run
  trap on_exit EXIT
  trap 'INTERRUPTED=yes && exit 1' HUP INT TERM
}

main() {
  set_up_shell
  # A stub of this release asks the service for the check.
  if [ -n "$DRY_RUN" ]; then
    printf '%s' "$KJ_STUB" | sh
    exit
  fi
  start_join
  run_steps
  mark_joined
  say "Node $NODE_NAME has joined"
}
