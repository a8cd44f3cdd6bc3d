# shellcheck shell=sh disable=SC2154,SC2034
# module: action-guard
# needs: joined start
# defines: main
# Replaces the guard and kubejoin-reset on a machine that has joined. It calls no service, and stops nothing.

main() {
  set_up_shell
  open_run
  trap '[ ! -s "$KJ_RUN/cause" ] || say "$(cat "$KJ_RUN/cause")"; rm -rf "$KJ_RUN"' EXIT
  refuse_other_node
  replace_guard
}
