# shellcheck shell=sh disable=SC2034,SC2154
# module: proof-aws-role
# needs: metadata proof redact
# defines: awsRole_proof
# Signature Version 4, by hand: curl signs only what it sends, and openssl would show the key in its arguments.
# Keys are lists of numbers, one for each byte.

# print_bytes MASK LENGTH BYTES prints each byte exclusive-or the mask, after padding them with zeros to the length.
print_bytes() (
  mask=$1 left=$2
  # shellcheck disable=SC2086 # one byte a word
  set -- $3
  while [ "$left" -gt 0 ]; do
    byte=$((${1:-0} ^ mask)) left=$((left - 1))
    # shellcheck disable=SC2059 # an octal escape
    printf "\\$((byte / 64))$((byte / 8 % 8))$((byte % 8))"
    [ $# -eq 0 ] || shift
  done
)

sha256_hex() {
  sha256sum | cut -c 1-64
}

hex_to_bytes() {
  sed 's/../0x& /g'
}

# hmac KEY TEXT prints HMAC-SHA256 in hex. The key has at most 64 bytes.
hmac() {
  hmac_inner=$({ print_bytes 54 64 "$1" && printf '%s' "$2"; } | sha256_hex | hex_to_bytes)
  { print_bytes 92 64 "$1" && print_bytes 0 32 "$hmac_inner"; } | sha256_hex
}

# sign_for_sts SECRET_KEY SESSION_TOKEN REGION TIME
sign_for_sts() {
  case $3 in cn-*) sts_host=sts.$3.amazonaws.com.cn ;; eusc-*) sts_host=sts.$3.amazonaws.eu ;; *) sts_host=sts.$3.amazonaws.com ;; esac
  sts_request="POST
/

content-type:application/x-www-form-urlencoded
host:${KJ_STS_HOST:-$sts_host}
x-amz-date:$4
x-amz-security-token:$2
x-kubejoin-machine:$KJ_CLUSTER_ID:$(printf '%s' "$MACHINE_KEY" | sha256_hex)

content-type;host;x-amz-date;x-amz-security-token;x-kubejoin-machine
$(printf 'Action=GetCallerIdentity&Version=2011-06-15' | sha256_hex)"
  sts_key=$(printf 'AWS4%s' "$1" | od -An -v -tu1)
  for sts_scope in "${4%T*}" "$3" sts aws4_request; do sts_key=$(hmac "$sts_key" "$sts_scope" | hex_to_bytes); done
  hmac "$sts_key" "AWS4-HMAC-SHA256
$4
${4%T*}/$3/sts/aws4_request
$(printf '%s' "$sts_request" | sha256_hex)"
}

awsRole_proof() {
  open_ec2_session || return
  ec2_metadata meta-data/placement/region && region=$(tr -cd 'a-z0-9-' <"$KJ_RUN/proof") || return
  ec2_metadata meta-data/placement/availability-zone && zone=$(tr -cd 'a-z0-9-' <"$KJ_RUN/proof") || return
  metadata_fix='Give the instance an instance profile. Its role needs no permissions.'
  ec2_metadata meta-data/iam/security-credentials/ && role=$(head -n 1 "$KJ_RUN/proof" | tr -cd 'A-Za-z0-9+=,.@_-') || return
  ec2_metadata "meta-data/iam/security-credentials/$role" || return
  key_id=$(metadata_member AccessKeyId) secret_key=$(metadata_member SecretAccessKey) session_token=$(metadata_member Token)
  : >"$KJ_RUN/proof"
  [ -n "$secret_key" ] || no_proof "EC2 has no credentials for role $role. Check that the role trusts ec2.amazonaws.com." || return
  keep_secret "$secret_key"
  keep_secret "$session_token"
  signed_at=$(date -u +%Y%m%dT%H%M%SZ)
  signature=$(sign_for_sts "$secret_key" "$session_token" "$region" "$signed_at")
  printf '%s,%s,%s,%s,%s,%s' "$region" "$zone" "$signed_at" "$key_id" "$signature" "$session_token"
}
