# shellcheck shell=sh disable=SC2154,SC2034
# module: action-join
# needs: failure helpers log redact start state steps
# defines: main
# The join. ../steps/table.ts lists its steps.

start_join() {
  open_run
  # Secrets pass through these, and a file keeps its mode when it is written again.
  mkdir "$SERVICE_DIR" "$KJ_RUN/reporter"
  (umask 077 && cd "$KJ_RUN" && touch log secrets answer request service/answer service/body service/request reporter/body reporter/request)
  open_log
  keep_secret "$KJ_PASS"
  keep_secret "$KJ_PROXY_PASSWORD"
  # Until the machine's own key is loaded, this one lets it report a refusal.
  MACHINE_KEY=$(new_machine_key)
  trap on_exit EXIT
  trap 'INTERRUPTED=yes && exit 1' HUP INT TERM
}

main() {
  set_up_shell
  if [ -n "$DRY_RUN" ]; then
    run_steps
  else
    start_join
    run_steps
    mark_joined
    say "Node $NODE_NAME has joined"
  fi
}
