# shellcheck shell=sh disable=SC2154,SC2034
# module: explain
# needs: redact
# defines: describe_failure
# Saying why a step has failed.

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
  if [ "$STEP" = join ] || [ "$STEP" = verify ]; then
    software_logs 2>&1 | redact | tail -n 12 | cut -c 1-220
  fi
}
