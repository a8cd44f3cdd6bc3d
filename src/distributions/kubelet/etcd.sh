# shellcheck shell=sh disable=SC2154,SC2034
# module: kubelet-etcd
# when: KJ_JOINING
# needs: http
# defines: find_member remove_member
# Asking kubeadm's etcd about this machine's member. The script and kubejoin-reset both hold this. Each sets ETCD_PEER to
# the member's peer URL, ETCD_URLS to the members' client URLs, and ETCD_CA and ETCD_CLIENT, which lacks ".crt" or ".key".

# read_directly URL JSON [OPTION VALUE]... prints a good answer, and uses no proxy. JSON, if given, is posted.
read_directly() (
  HTTP_DIR=$(mktemp -d) || exit
  trap 'rm -rf "$HTTP_DIR"' EXIT
  asked=$1 posted=${2:+$HTTP_DIR/body}
  printf %s "$2" >"$HTTP_DIR/body"
  shift 2
  find_http_client && http "$asked" body "$posted" direct yes seconds 15 "$@" || exit
  [ "$HTTP_STATUS" = 200 ] || { echo "$asked: ${HTTP_ERROR:-HTTP $HTTP_STATUS}" >&2 && exit 1; }
  cat "$HTTP_DIR/answer"
)

# etcd_request URL METHOD JSON
# shellcheck disable=SC2154 # a worker's script never calls it
etcd_request() {
  read_directly "$1/v3/cluster/member/$2" "$3" ca "$ETCD_CA" cert "$ETCD_CLIENT.crt" key "$ETCD_CLIENT.key"
}

# etcd_call METHOD JSON sets ETCD_ANSWER, from the first of the other members that answers.
# shellcheck disable=SC2154
etcd_call() {
  REASON='it is the only member of etcd that is known'
  for etcd_url in $ETCD_URLS; do
    [ "${etcd_url%:*}" != "${ETCD_PEER%:*}" ] || continue
    ETCD_ANSWER=$(etcd_request "$etcd_url" "$1" "$2") && return
    REASON="no other member of etcd would $1 members (the last one tried was $etcd_url)"
  done
  return 1
}

# find_member JSON sets MEMBER to this machine's entry in the list of members, or to nothing.
find_member() {
  etcd_call list "$1" || return
  MEMBER=$(printf %s "$ETCD_ANSWER" | tr -d ' \n' | tr '{' '\n' | grep -F "\"$ETCD_PEER\"") || :
}

# Succeeds once a quorum has a list without this member. A member that is cut off may have a list from before it was added.
remove_member() {
  find_member '{"linearizable":true}' || return
  [ -z "$MEMBER" ] || etcd_call remove "{$(printf '%s\n' "$MEMBER" | grep -o '"ID":"[0-9]*"')}"
}
