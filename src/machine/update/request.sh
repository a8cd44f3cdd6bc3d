# shellcheck shell=sh disable=SC2154,SC2034
# module: update-request
# needs: basics files helpers owner redact resume rival service state warnings
# defines: as_node is_ready ask_for_update
# Showing the service which node this is, and learning from it what has changed.

# as_node URL [BODY_FILE]
as_node() {
  call_as_node "$1" ca "$KJ_RUN/cluster-ca.pem" seconds 30 direct yes headers "${2:+Content-Type: application/json}" body "${2:-}"
  REASON="${1#https://} ${HTTP_STATUS:+answered HTTP $HTTP_STATUS: $(answer_value message)}$HTTP_ERROR"
}

is_ready() {
  as_node "$KJ_API_ENDPOINT/api/v1/nodes/$NODE_NAME"
  tr -d ' \n' <"$HTTP_DIR/answer" | grep -q '"type":"Ready","status":"True"'
}

# Nothing signs this request. It counts because the API server records who has filed it.
try_proof() {
  printf '{"metadata":{"name":"kubejoin-update-%.32s"},"spec":{"request":"%s","signerName":"%s","usages":["digital signature"]}}' \
    "$(printf %s "$MACHINE_KEY" | checksum)" "$KJ_EMPTY_REQUEST" "$KJ_UPDATE_SIGNER" >"$KJ_RUN/proof"
  as_node "$KJ_API_ENDPOINT/apis/certificates.k8s.io/v1/certificatesigningrequests" "$KJ_RUN/proof"
  case $HTTP_STATUS in
    201 | 409) ;;
    401 | 403 | 422) fail "the cluster refuses this machine's certificate, so it gets no update. $REASON" ;;
    *) return 1 ;;
  esac
}

# Prints those of the grant's labels and taints that the node's own settings have, as the items of a JSON list.
# Each of KJ_MARKS is KEY=VALUE for a label, or KEY:EFFECT for a taint.
registered_marks() {
  for mark in $KJ_MARKS; do
    ! grep -qsE "[=, \"]${mark%:*}([=:,\" ]|\\\\x20|\$)" "$SOFTWARE_ADDRESS_FILE" /var/lib/kubelet/config.yaml || echo "\"$mark\""
  done
}

try_update() {
  post /v1/updates "$UPDATE_MEMBERS,\"fields\":$KJ_SETUP,\"registered\":[$(comma_list "$(registered_marks)")]\
${KJ_UPGRADE:+,\"upgrade\":true}${KJ_CONFIRMED:+,\"confirmed\":true}"
  answered
}

# A node of an earlier release, or one that joined by other means, makes its key now.
load_update_key() {
  if [ ! -s "$UPDATE_KEY" ]; then
    new_machine_key | write_file "$UPDATE_KEY" 600
    sync "$UPDATE_KEY" "$STATE"
  fi
  keep_secret "$(cat "$UPDATE_KEY")"
  UPDATE_MEMBERS=",\"updateKey\":\"$(cat "$UPDATE_KEY")\""
}

ask_for_update() {
  load_update_key
  retry 'showing the cluster which node this is' try_proof
  retry 'asking what has changed' try_update
  NODE_NAME=$(answer_field nodeName) UPDATE_STATE=$ANSWER_STATE
  UPGRADE_TO=$(answer_field version) API_SERVERS=$(answer_field apiServers | tr , ' ')
  [ -z "$(answer_field rejoin)" ] || warn "only a new join changes $(answer_field rejoin). The node keeps what it has."
  [ "$UPDATE_STATE" != unconfirmed ] ||
    fail "Node $NODE_NAME was adopted, and this is its first update. Nothing was changed. It would: $(answer_field changes). To go ahead, print the script with --yes."
  if is_ready; then WAS_READY=yes; else WAS_READY=; fi
  # With no field to apply, the list must still not be empty, as that stands for a join.
  UPDATING=none,$(answer_field fields)
}
