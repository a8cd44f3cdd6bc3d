# shellcheck shell=sh disable=SC2154,SC2034
# From a prepared host to a registered Node.

try_endpoint() {
  http "$1/version" "$KJ_RUN/cluster-ca.pem" '' ''
  # Any status will do: an answer at all means that the certificate was good.
  [ -z "$HTTP_STATUS" ] || return 0
  case $HTTP_ERROR in *'resolve host'*) resolve_api || return ;; esac
  REASON="$(printf '%s\n' "$HTTP_ERROR" | head -n 1). Check firewalls, the node endpoint, and that its certificate names it"
  REASON="$REASON (this machine's clock says $(date -u '+%Y-%m-%d %H:%M') UTC)."
  return 1
}

# The node's certificate is valid from five minutes before it is signed, by the cluster's clock.
try_clock() {
  cluster_date=$(sed -n 's/^ *[Dd]ate: *\(.*GMT\).*/\1/p' "$KJ_RUN/headers" | tail -n 1)
  [ -n "$cluster_date" ] || return 0
  cluster_time=$(date -u -d "$cluster_date" +%s 2>/dev/null || date -u -D '%a, %d %b %Y %T' -d "$cluster_date" +%s) || return 0
  skew=$(($(date +%s) - cluster_time))
  [ "${skew#-}" -gt 300 ] || return 0
  REASON="this machine's clock is $((${skew#-} / 60)) minutes from the cluster's. Check its time synchronisation."
  return 1
}

try_cluster() {
  try_endpoint "$1" && try_clock
}

check_endpoint() {
  retry "checking ${1#https://}" try_cluster "$1"
}

check_cluster() {
  if has software_check; then software_check; else check_endpoint "$KJ_API_ENDPOINT"; fi
  if has control_plane_check; then control_plane_check; fi
}

# ask_as_machine PATH says who this machine is, with its proof. The answer has the name that counts.
ask_as_machine() {
  request=",\"nodeName\":\"$NODE_NAME\"$(hardware_members)${FORMER_NAME:-}"
  [ -z "$NODE_IP" ] || request="$request,\"addresses\":[\"$(echo "$NODE_IP" | sed 's/,/","/')\"]"
  if has print_proof; then
    proof=$(print_proof) || { REASON='the platform gave no proof' && return 1; }
    request="$request,\"proof\":$proof"
  fi
  post "$1" "$request"
  answered || return
  NODE_NAME=$(answer_field nodeName)
}

# If this machine has been reset since its join's Node registered, it begins another join.
is_still_that_node() {
  [ ! -e "$SOFTWARE_CREDENTIAL" ] || return 0
  rm -f "$STATE/machine-key"
  load_machine_key
  return 1
}

not_yet() {
  [ "$ANSWER_STATE" = waiting ] || fail "the join is $ANSWER_STATE. $ANSWER_DETAIL"
  REASON="$ANSWER_DETAIL${ANSWER_CODE:+ Its code is $ANSWER_CODE.}"
  return 1
}

try_token() {
  ask_as_machine /v1/joins || return
  case $ANSWER_STATE in
    issued | approved) ;;
    joined) is_still_that_node || try_token ;;
    *) not_yet ;;
  esac
}

ask_for_token() {
  stop_background
  retry 'asking for a token' try_token
  JOIN_STATE=$ANSWER_STATE JOIN_TOKEN='' JOIN_ENDPOINT=$KJ_API_ENDPOINT JOIN_CA=$KJ_RUN/cluster-ca.pem
  [ "$JOIN_STATE" != joined ] || return 0
  JOIN_TOKEN=$(answer_field token)
  keep_secret "$JOIN_TOKEN"
  JOIN_CERTIFICATE_KEY=$(answer_field certificateKey)
  keep_secret "$JOIN_CERTIFICATE_KEY"
  JOIN_ENDPOINT=$(answer_field endpoint)
  JOIN_SECONDS=$(answer_field expiresIn)
  answer_field caCertificateBase64 | base64 -d >"$JOIN_CA"
  proven_id=$(answer_field providerId)
  PROVIDER_ID=${proven_id:-$PROVIDER_ID}
}

# The exit status goes to a file, because a shell cannot ask whether a child has ended without waiting for it.
start_node_software() {
  rm -f "$KJ_RUN/ended" "$STATE/verified"
  record_node
  (
    trap 'echo $? >"$KJ_RUN/ending" && mv "$KJ_RUN/ending" "$KJ_RUN/ended"' EXIT
    trap 'trap - EXIT && exit 1' TERM
    # It traces the Node to its grant if the join's record is lost, as when etcd is restored.
    KJ_LABELS="$KJ_LABELS $KJ_GRANT_LABEL"
    if has control_plane_join; then
      control_plane_join
    elif [ -e "$SOFTWARE_CREDENTIAL" ] && has software_resume; then
      software_resume
    else
      software_reset
      software_join
    fi
  ) 9>&- &
  BACKGROUND=$!
}

software_has_ended() {
  [ -e "$KJ_RUN/ended" ] || return 1
  read -r software_status <"$KJ_RUN/ended"
  BACKGROUND=
  [ "$software_status" -eq 0 ] || exit "$software_status"
}

# Only the approval holds the kubelet up. Before it can have asked, and afterwards, a poll just takes its CPU.
pause_before_poll() {
  if [ "$polls" -gt 100 ]; then
    sleep 3
  elif [ "$polls" -gt 40 ]; then
    sleep 1
  elif [ "$polls" -eq 1 ] || [ "$JOIN_STATE" = approved ]; then
    pause 0.5
  else
    pause 0.2
  fi
}

# Each call lets the service approve the kubelet's request and look for the Node. Sets JOIN_STATE to joined or expired.
await_node() {
  token_until=$(($(now) + JOIN_SECONDS + 5)) polls=0 held_up=
  while :; do
    polls=$((polls + 1))
    pause_before_poll
    software_has_ended || :
    if [ "$polls" -gt 10 ] && has software_watch; then software_watch; fi
    # A pending check tells whoever waits for this join that the Node alone is not yet success.
    send_progress ',"step":"join","check":"pending"'
    if answered; then JOIN_STATE=$ANSWER_STATE detail=$ANSWER_DETAIL; else detail=$REASON; fi
    case $JOIN_STATE in
      joined | expired) return ;;
      failed | revoked) fail "the join is $JOIN_STATE. $detail" ;;
    esac
    held_up=$detail
    [ -z "$detail" ] || say_waiting "$detail"
    if [ "$(now)" -ge "$token_until" ]; then
      JOIN_STATE=expired
      return
    fi
  done
}

watch_until_ended() {
  software_has_ended && return
  if has software_watch; then software_watch; fi
  return 1
}

join_with_token() {
  start_node_software
  await_node
  if [ "$JOIN_STATE" = joined ]; then within 300 "waiting for $KJ_SOFTWARE to finish" watch_until_ended; fi
  stop_background
}

# A second token covers an outage or a reboot that used up the first. More would only put off the report.
join_cluster() {
  [ "$JOIN_STATE" = joined ] || join_with_token
  if [ "$JOIN_STATE" = expired ]; then
    say 'the token has expired; asking for another'
    ask_for_token
    [ "$JOIN_STATE" = joined ] || join_with_token
  fi
  [ "$JOIN_STATE" = joined ] ||
    fail "Node $NODE_NAME did not register at ${JOIN_ENDPOINT#https://} before its token expired. $held_up"
  if has software_finish; then software_finish; fi
}
