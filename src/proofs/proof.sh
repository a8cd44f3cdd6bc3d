# shellcheck shell=sh disable=SC2154,SC2034
# module: proof
# needs: helpers service
# defines: no_proof ask_for_challenge print_proof
# Gets the platform's proof. All of it runs in print_proof's subshell; a fault that may pass returns 1.

no_proof() {
  echo "$1" >&2
  return 1
}

# ask_for_challenge OPENING sets CHALLENGE, and CHALLENGE_TIME, with which the proof must start.
ask_for_challenge() {
  post /v1/challenges ",\"opening\":\"$1\""
  answered || no_proof "$REASON" || return
  CHALLENGE=$(answer_field challenge) CHALLENGE_TIME=$(answer_field time)
}

fetch_proof() {
  platform_proof=$("${KJ_PROOF}_proof") || return
  platform_proof=$(printf '%s' "$platform_proof" | LC_ALL=C tr -cd '!-~')
  [ -n "$platform_proof" ] || no_proof 'the token is empty' || return
  json_string "$platform_proof"
}

print_proof() {
  umask 077
  fetch_proof 2>"$KJ_RUN/proof-errors" && return
  cat "$KJ_RUN/proof-errors" >&2
  # The console is told each reason once. A file remembers it, as no variable outlives this subshell.
  said_waiting=$(cat "$KJ_RUN/proof-said" 2>/dev/null) || :
  say_waiting "$(tail -n 1 "$KJ_RUN/proof-errors")"
  printf '%s' "$said_waiting" >"$KJ_RUN/proof-said"
  return 1
}
