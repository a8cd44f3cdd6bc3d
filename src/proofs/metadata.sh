# shellcheck shell=sh disable=SC2154
# module: metadata
# needs: helpers http proof redact
# defines: metadata metadata_member open_ec2_session ec2_metadata

# metadata METHOD PATH HEADER leaves the answer in $KJ_RUN/proof. It uses no proxy and follows no redirect.
metadata() {
  http "$KJ_METADATA_URL$2" method "$1" headers "$3" direct yes seconds 20
  [ -n "$HTTP_STATUS" ] || no_proof "cannot reach $KJ_METADATA_URL: $HTTP_ERROR" || return
  cp "$HTTP_DIR/answer" "$KJ_RUN/proof"
  metadata_fault="the metadata service answered HTTP $HTTP_STATUS for ${2%%\?*}"
  case $HTTP_STATUS in
    200) ;;
    # Azure gives 404 and 410 while a new identity is on its way.
    404 | 408 | 410 | 429 | 5??) no_proof "$metadata_fault. $metadata_fix" ;;
    *) fail "$metadata_fault. $metadata_fix" ;;
  esac
}

# Prints a text member of the JSON that the last call got. Some services write "/" as "\/".
metadata_member() {
  sed -n "s/.*\"$1\" *: *\"\\([^\"]*\\)\".*/\\1/p" "$KJ_RUN/proof" | sed 's|\\/|/|g'
}

open_ec2_session() {
  metadata_fix='Check that this is an EC2 instance with its metadata endpoint on.'
  metadata PUT /latest/api/token 'X-aws-ec2-metadata-token-ttl-seconds: 60' || return
  ec2_session=$(tr -cd 'A-Za-z0-9+/=_-' <"$KJ_RUN/proof")
  keep_secret "$ec2_session"
}

ec2_metadata() {
  metadata GET "/latest/$1" "X-aws-ec2-metadata-token: $ec2_session"
}
