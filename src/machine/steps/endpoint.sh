# shellcheck shell=sh disable=SC2154,SC2034
# module: endpoint
# needs: address helpers http
# defines: try_endpoint read_skew try_clock check_endpoint check_cluster
# Checking the way to the cluster, and this machine's clock.

try_endpoint() {
  http "$1/version" ca "$KJ_RUN/cluster-ca.pem"
  # Any status will do: an answer at all means that the certificate was good.
  [ -z "$HTTP_STATUS" ] || return 0
  case $HTTP_ERROR in *'resolve host'*) resolve_api || return ;; esac
  REASON="$(printf '%s\n' "$HTTP_ERROR" | head -n 1). Check firewalls, the node endpoint, and that its certificate names it"
  REASON="$REASON (this machine's clock says $(date -u '+%Y-%m-%d %H:%M') UTC)."
  return 1
}

# read_skew HEADERS sets SKEW to the seconds between this machine's clock and that of an answer that has just come.
read_skew() {
  SKEW=0 their_date=$(sed -n 's/^ *[Dd]ate: *\(.*GMT\).*/\1/p' "$1" | tail -n 1)
  [ -n "$their_date" ] || return 0
  their_time=$(date -u -d "$their_date" +%s 2>/dev/null || date -u -D '%a, %d %b %Y %T' -d "$their_date" +%s) || return 0
  SKEW=$(($(date +%s) - their_time))
  SKEW=${SKEW#-}
}

# The node's certificate is valid from five minutes before it is signed, by the cluster's clock.
try_clock() {
  read_skew "$KJ_RUN/headers"
  [ "$SKEW" -gt 300 ] || return 0
  REASON="this machine's clock is $((SKEW / 60)) minutes from the cluster's. Check its time synchronisation."
  return 1
}

try_cluster() {
  try_endpoint "$1" && try_clock
}

check_endpoint() {
  retry "checking ${1#https://}" try_cluster "$1"
}

check_cluster() {
  software_check
  control_plane_check
}
