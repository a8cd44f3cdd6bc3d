# shellcheck shell=sh disable=SC2034,SC2154
# module: proof-gcp
# needs: metadata
# defines: gcp_proof

gcp_proof() {
  metadata_fix='Check that the instance has a service account.'
  metadata GET "/computeMetadata/v1/instance/service-accounts/default/identity?audience=$KJ_AUDIENCE_IN_URL&format=full" \
    'Metadata-Flavor: Google' && cat "$KJ_RUN/proof"
}
