# shellcheck shell=sh disable=SC2034,SC2154
# module: proof-aws
# needs: metadata
# defines: aws_proof

aws_proof() {
  open_ec2_session || return
  # The signature is over the document's exact bytes, so they travel in base64.
  ec2_metadata dynamic/instance-identity/document || return
  document=$(base64 <"$KJ_RUN/proof")
  ec2_metadata dynamic/instance-identity/signature || return
  printf '%s.' "$document"
  cat "$KJ_RUN/proof"
}
