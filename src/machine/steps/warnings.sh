# shellcheck shell=sh disable=SC2154,SC2034
# module: warnings
# needs: helpers redact
# defines: warn warnings_member
# Warnings: what does not stop a join, and what its admin should know.

# Goes to the console now, and to the join's record with the outcome. The file keeps a subshell's warnings too.
warn() {
  say "warning: $1"
  printf '%s\n' "$(printf '%s\n' "$1" | redact | tr '\n' ' ' | cut -c 1-900)" >>"$KJ_RUN/warnings"
}

# Prints all of this run's warnings, as a member of a JSON object.
warnings_member() {
  [ -e "$KJ_RUN/warnings" ] || return 0
  printf ',"warnings":[%s]' "$(awk '!seen[$0]++ && n++ < 20' "$KJ_RUN/warnings" | sed 's/[\\"]/\\&/g; s/ *$/"/; s/^/"/; $!s/$/,/')"
}
