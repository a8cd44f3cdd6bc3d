# shellcheck shell=sh disable=SC2154,SC2034
# module: comeback
# needs: certificate cluster-data copies endpoint helpers start
# defines: begin_comeback claim_by_key
# A worker whose certificate has expired joins again under its own name. As on a copied disk, nothing goes until it is admitted.

# Sets COPY_OF if this machine is such a worker.
begin_comeback() {
  certificate_has_expired && ! holds_control_plane || return 0
  # A clock that is far ahead looks the same, and this waits for it to be set.
  choose_no_proxy
  check_endpoint "$KJ_API_ENDPOINT"
  certificate_has_expired || return 0
  GIVEN_NAME=$(credential_holder)
  say "the certificate of Node $GIVEN_NAME expired on $CERTIFICATE_END UTC, so this machine asks for that name again."
  await_admission_in_place_of "$GIVEN_NAME"
  claim_by_key
}

# Makes the requests under MACHINE_KEY say that this machine has the expired certificate's key.
claim_by_key() {
  EXPIRED_CERTIFICATE=",\"expiredCertificate\":{$(prove_key 2>/dev/null || :)}"
}

# Without openssl this prints nothing, and an admin has to approve the machine.
prove_key() {
  public_key=$(openssl pkey -in "$(node_key)" -pubout -outform DER | base64 | tr -d '\n')
  signature=$(printf 'kubejoin comeback %s' "$MACHINE_KEY" | openssl dgst -sha256 -sign "$(node_key)" | base64 | tr -d '\n')
  [ -n "$signature" ] && printf '"publicKey":"%s","signature":"%s"' "$public_key" "$signature"
}
