# shellcheck shell=sh disable=SC2154,SC2034
# module: commands
# when: KJ_ON_FAILURE
# needs: helpers log redact resume state
# uses: environment
# defines: run_command run_commands run_on_failure
# Running the grant's commands.

# Runs one of the grant's commands. It gets the grant's variables, the proxy and the node's facts, but none of our secrets
# or descriptors.
run_command() (
  printf '%s\n' "$1" >"$KJ_RUN/command"
  LACKS_VARIABLE=
  export_grant_variables
  KUBEJOIN_GRANT=$KJ_GRANT KUBEJOIN_NODE_NAME=$NODE_NAME KUBEJOIN_NODE_IP=$NODE_IP \
    timeout 1800 sh -e "$KJ_RUN/command" 3>&- 9>&- && exit
  command_status=$?
  # A check has no values from Secrets. That may be why the command has failed, unless a program is missing.
  [ -z "$LACKS_VARIABLE" ] || [ "$command_status" -gt 125 ] || : >"$KJ_RUN/lacked-variable"
  exit "$command_status"
)

# run_commands FIELD LIST. One that has succeeded is not run again after a reboot, which it may itself have asked for.
run_commands() {
  command_number=0
  for encoded in $2; do
    command_number=$((command_number + 1))
    command_done=$STATE/done/$1-$command_number
    [ ! -e "$command_done" ] || continue
    begin_step_output
    run_command "$(printf '%s' "$encoded" | base64 -d)" || fail "$1 command $command_number exited with status $?"
    : | write_file "$command_done" 600
    ! is_shutting_down || { refund_boot && exit 1; }
  done
}

run_on_failure() {
  [ -n "$KJ_ON_FAILURE" ] || return 0
  KUBEJOIN_FAILURE=$(printf '%s\n' "$failure" | head -n 1)
  export KUBEJOIN_FAILURE
  run_command "$KJ_ON_FAILURE" >"$KJ_RUN/log" 2>&1 ||
    say "the onFailure command failed too: $(redact <"$KJ_RUN/log" | tail -n 5)"
}

# A reboot that one of the grant's commands asked for is no failed attempt.
refund_boot() {
  [ ! -e "$STATE/boots" ] || sed -i '$d' "$STATE/boots"
  resume_at_next_boot
}
