# shellcheck shell=sh disable=SC2154,SC2034
# The part of kubejoin-reset that decides whether a control plane's data and keys may go.

# Exists once the member has been removed, so that a reset which stops half way can be run again.
LEFT_DATASTORE=$STATE/left-datastore

ran_join() {
  [ -n "$(find "$STATE" -name control-plane -o -name 'joined-*' 2>/dev/null)" ]
}

# Fails with the reason why the data must stay.
stays_because() {
  REASON=$1
  return 1
}

# has_other_api_server COMMAND... is for a control plane whose datastore is elsewhere. The command reads a path of the
# API. Every API server renews a Lease of its own each ten seconds, and one that has gone leaves its Lease for an hour.
has_other_api_server() {
  leases='/apis/coordination.k8s.io/v1/namespaces/kube-system/leases?labelSelector=apiserver.kubernetes.io/identity=kube-apiserver'
  renewal='"renewTime": *"[^"]*"'
  renewals=$("$@" "$leases" | grep -o "$renewal") && sleep 15 &&
    [ "$("$@" "$leases" | grep -o "$renewal" | grep -cvxF "$renewals")" -gt 1 ] ||
    stays_because 'no other API server is seen to work beside its own, so it may have the last copy of the keys'
}

try_leaving() {
  [ -s "$OWNER_RECORD" ] && ran_join || stays_because 'kubejoin did not join it to a control plane' || return
  # With the original's credentials, a copy would take the original out.
  [ -z "$copy" ] || stays_because 'its disk has come from another machine, so it may be a restored member or a copy of one' || return
  [ -n "$(control_plane_data)" ] || stays_because "they are not those of $KJ_SOFTWARE, which it joined with" || return
  leave_datastore
}

# Sets CONTROL_PLANE if the node software's control plane is to be deleted. It has changed nothing if it fails.
settle_control_plane() {
  CONTROL_PLANE=$(control_plane_data)
  [ ! -e "$LEFT_DATASTORE" ] || { CONTROL_PLANE=yes && return; }
  found=$({ control_plane_data && cluster_keys; } | sort -u | tr '\n' ' ')
  [ -n "$found" ] || return 0
  [ "$MODE" != --before-join ] ||
    fail "this machine has a control plane's data or keys (${found% }), so nothing was changed. Reset it yourself first."
  if try_leaving; then
    :
  elif [ "$MODE" = --force ]; then
    echo "kubejoin-reset: going on, although $REASON. If the cluster still lists this member, remove it on another control-plane node."
  else
    fail "this machine has a control plane's data or keys (${found% }), and $REASON. Nothing was changed.
If the cluster is gone, or works without this machine, delete them with: kubejoin-reset --force"
  fi
  [ -z "$CONTROL_PLANE" ] || [ ! -d "$STATE" ] || : >"$LEFT_DATASTORE"
}

# Leaves a directory on which a disk is mounted, but none of its contents.
remove_data() {
  for data in "$@"; do
    [ ! -d "$data" ] || find "$data/" -mindepth 1 -maxdepth 1 -exec rm -rf {} +
    mountpoint -q "$data" || rm -rf "$data"
  done
}
