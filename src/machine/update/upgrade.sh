# shellcheck shell=sh disable=SC2154,SC2034
# module: upgrade
# needs: going-back helpers requirements rival update-request
# defines: refuse_downgrade upgrade_software
# Bringing the node software to the cluster's version.

# is_before VERSION OTHER compares two Kubernetes versions.
is_before() {
  printf '%s\n' "$1" "$2" | sed 's/^[^0-9]*//' | awk -F '[^0-9]+' '{ rank[NR] = $2 * 1000 + $3 } END { exit !(rank[1] < rank[2]) }'
}

try_server_version() {
  as_node "$1/version"
  [ "$HTTP_STATUS" = 200 ] || return 1
  ! is_before "$(answer_value gitVersion)" "$UPGRADE_TO" ||
    fail "the API server at ${1#https://} is at $(answer_value gitVersion), and no kubelet may be newer. Finish upgrading the control plane to $UPGRADE_TO first."
}

# refuse_downgrade PROGRAM VERSION
refuse_downgrade() {
  ! is_before "$UPGRADE_TO" "$2" || fail "this machine's $1 is $2, newer than $UPGRADE_TO. kubejoin never installs an older version."
}

upgrade_software() {
  if is_before "${KJ_RELEASE:-$KJ_VERSION}" "$UPGRADE_TO" || is_before "$UPGRADE_TO" "${KJ_RELEASE:-$KJ_VERSION}"; then
    fail "this script is for ${KJ_RELEASE:-$KJ_VERSION}, and the service has $UPGRADE_TO. Wait until the control plane has one version, and print the script again."
  fi
  # A balancer leads to any one of them.
  for server in $API_SERVERS; do retry 'asking each API server for its version' try_server_version "$server"; done
  check_cgroups
  without_saving software_upgrade
}
