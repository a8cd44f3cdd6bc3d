# shellcheck shell=sh disable=SC2154,SC2034
# module: check-network
# needs: address basics call check-host comeback endpoint findings helpers http join redact resume service state warnings
# uses: inventory
# defines: try_source look_at_registry look_at_routes look_at_clock look_at_admission
# The ways from this machine to the service, to repositories and to registries.

# try_way URL succeeds if it answers at all. The grant's CAs are trusted, as they will be in a join.
try_way() {
  trusted=
  if [ -n "$KJ_CA_CERTIFICATES" ]; then
    trusted=$KJ_RUN/trusted.pem
    { cat /etc/ssl/certs/ca-certificates.crt || cat /etc/pki/tls/certs/ca-bundle.crt || cat /etc/ssl/ca-bundle.pem || :; } >"$trusted" 2>/dev/null
    printf '%s\n' "$KJ_CA_CERTIFICATES" >>"$trusted"
  fi
  http "$1" ca "$trusted" seconds 15
  REASON=${HTTP_ERROR:-the answer is HTTP $HTTP_STATUS}
  [ -n "$HTTP_STATUS" ]
}

# A check is given no value from a Secret.
lacks_proxy_password() {
  [ -n "$KJ_PROXY_USER" ] && note skipped "the proxy's password is in a Secret, which only a join gets"
}

# try_source URL succeeds if a file is there to download, or if that cannot be told.
try_source() {
  ! lacks_proxy_password || return 0
  try_way "$1" && case $HTTP_STATUS in 2?? | 3??) ;; *) return 1 ;; esac
}

# look_at_registry HOST. A node joins without its registry, but runs no pod.
look_at_registry() {
  ! lacks_proxy_password || return 0
  for source in $(printf '%s\n' "$KJ_REGISTRY_MIRRORS" | awk -v host="$1" '$1 == host { $1 = ""; print }') \
    "https://$(echo "$1" | sed 's/^docker\.io$/registry-1.&/')"; do
    ! try_way "${source%%/v2/*}/v2/" || return 0
  done
  warn "the image registry $1 cannot be reached, so pods may not start: $REASON. Allow the way to it, or give the grant registryMirrors or a proxy."
}

# A wider route through a gateway is only a summary. A subnet of this machine's, or a route into the range, is in use.
look_at_routes() {
  has ip || { note skipped 'the ip command is missing' && return; }
  for range in $KJ_POD_RANGES $KJ_SERVICE_RANGES; do
    family=$(family_of "$range")
    clash=$({ ip -o "-$family" route show root "$range" && ip -o "-$family" route show match "$range" | grep -v ' via '; } |
      grep -Ev '^(default|blackhole|unreachable|[0-9a-f.:]*/[0-3] )| proto bird| dev (cni|flannel|cali|cilium|tunl|vxlan|kube-)' | head -n 1 | sed 's/ *$//')
    [ -z "$clash" ] ||
      warn "the route \"$clash\" overlaps the cluster's range $range, so pods or that network will be out of reach. Move that network to other addresses."
  done
}

# The check of the API server has judged the clock if it could be reached. Otherwise the service's clock stands in.
look_at_clock() {
  if try_endpoint "$KJ_API_ENDPOINT"; then
    read_skew "$KJ_RUN/headers"
  else
    use_proxy "$KJ_NO_PROXY"
    call_service /healthz '' ''
    [ -n "$HTTP_STATUS" ] || { note skipped 'neither the API server nor the service answers' && return; }
    try_clock || fail "$REASON"
  fi
  [ "$SKEW" -le 30 ] || [ "$SKEW" -gt 300 ] || warn "this machine's clock is $SKEW s from the cluster's. Check its time synchronisation."
}

try_admission_check() {
  ask_as_machine /v1/checks
}

look_at_admission() {
  [ -n "$NODE_NAME" ] || { note skipped 'this machine has no name to ask under' && return; }
  # With the key of an unfinished join, that join's name and place count as this machine's own.
  MACHINE_KEY=$(grep -Exs '[0-9a-f]{64}' "$STATE/machine-key" || new_machine_key)
  keep_secret "$MACHINE_KEY"
  [ -z "$COMING_BACK" ] || claim_by_key
  retry 'asking the service' try_admission_check
  answer_field 'refusal\.[0-9]*' | while IFS= read -r refusal; do note fault "$refusal"; done
  answer_field 'wait\.[0-9]*' | while IFS= read -r waiting; do warn "$waiting"; done
  [ -n "$(answer_field address)" ] || return 0
  use_inventory_entry
  look_at_addresses
}
