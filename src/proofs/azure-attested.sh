# shellcheck shell=sh disable=SC2034,SC2154
# module: proof-azure-attested
# needs: metadata proof
# defines: azureAttested_proof

azureAttested_proof() {
  metadata_fix='Check that this is an Azure virtual machine.'
  ask_for_challenge '' || return
  metadata GET "/metadata/attested/document?api-version=2021-02-01&nonce=$CHALLENGE" 'Metadata: true' || return
  document=$(metadata_member signature)
  # Azure may answer from its cache, with the nonce of an earlier request.
  printf '%s' "$document" | base64 -d | LC_ALL=C tr -cd ' -~' | grep -q "\"$CHALLENGE\"" ||
    no_proof 'the attested document is an earlier one, with another nonce' || return
  printf '%s.%s' "$CHALLENGE_TIME" "$document"
}
