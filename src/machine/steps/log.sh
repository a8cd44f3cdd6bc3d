# shellcheck shell=sh disable=SC2154,SC2034
# module: log
# needs: helpers owner redact
# defines: open_log log_step_output begin_step_output
# The log that kubejoin-node prints: what each run said, and the output of its steps without secrets. Only root can read it.

open_log() {
  earlier_runs=$(tail -n 2000 "$RUN_LOG" 2>/dev/null) || :
  # A full or read-only /var/log does not stop a join.
  printf '%s\n' ${earlier_runs:+"$earlier_runs"} "=== $(date -u '+%Y-%m-%d %H:%M:%S') UTC, grant $KJ_GRANT" |
    write_file "$RUN_LOG" 600 2>/dev/null || return 0
  SAY_TO=$RUN_LOG
}

log_step_output() {
  [ -n "${SAY_TO:-}" ] && [ -s "$KJ_RUN/log" ] || return 0
  tail -n 300 "$KJ_RUN/log" | redact | cut -c 1-1000 | sed 's/^/  /' >>"$SAY_TO" || :
}

# A failure quotes only the output that follows this.
begin_step_output() {
  log_step_output
  : >"$KJ_RUN/log"
}
