# shellcheck shell=sh disable=SC2154
# module: proof-oidc
# needs: commands proof
# defines: oidc_proof

# An agent may write the file, or come up, some time after the boot.
oidc_proof() {
  if [ -n "$KJ_TOKEN_FILE" ]; then
    cat "$KJ_TOKEN_FILE"
  else
    export KUBEJOIN_AUDIENCE="$KJ_AUDIENCE"
    run_command "$KJ_TOKEN_COMMAND" || no_proof "the tokenCommand exited with status $?"
  fi
}
