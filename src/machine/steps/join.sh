# shellcheck shell=sh disable=SC2154,SC2034
# module: join
# needs: files hardware helpers http images node-files owner redact resident resume service state
# defines: ask_as_machine is_still_that_node not_yet ask_for_token join_as_worker join_cluster
# From a prepared host to a registered Node.

# The machine keeps this key, and shows it for each update. Unlike its own key, it cannot ask for a token.
update_key() {
  printf '%s update' "$MACHINE_KEY" | checksum
}

# ask_as_machine PATH [MEMBERS] says who this machine is, with its proof. The answer has the name that counts.
ask_as_machine() {
  request=",\"nodeName\":\"$NODE_NAME\"$(hardware_members)${FORMER_NAME:-}${EXPIRED_CERTIFICATE:-}${2:-}"
  request="$request,\"setup\":{\"fields\":$KJ_SETUP,\"key\":\"$(printf %s "$(update_key)" | checksum)\"}"
  [ -z "$NODE_IP" ] || request="$request,\"addresses\":[\"$(echo "$NODE_IP" | sed 's/,/","/')\"]"
  if [ -n "$KJ_PROOF" ]; then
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
  ask_as_machine /v1/joins "$FACTS" || return
  case $ANSWER_STATE in
    issued | approved) ;;
    joined) is_still_that_node || try_token ;;
    *) not_yet ;;
  esac
}

ask_for_token() {
  stop_background
  FACTS=$(node_facts)
  retry 'asking for a token' try_token
  keep_node_files
  JOIN_STATE=$ANSWER_STATE JOIN_TOKEN='' JOIN_ENDPOINT=$KJ_API_ENDPOINT JOIN_CA=$KJ_RUN/cluster-ca.pem
  [ "$JOIN_STATE" != joined ] || return 0
  JOIN_TOKEN=$(answer_field token)
  keep_secret "$JOIN_TOKEN"
  keep_secret "$(answer_field certificateKey)"
  JOIN_ENDPOINT=$(answer_field endpoint)
  JOIN_SECONDS=$(answer_field expiresIn)
  answer_field caCertificateBase64 | base64 -d >"$JOIN_CA"
  proven_id=$(answer_field providerId)
  PROVIDER_ID=${proven_id:-$PROVIDER_ID}
}

join_as_worker() {
  if [ -e "$SOFTWARE_CREDENTIAL" ]; then
    software_resume
  else
    software_reset
    software_join
  fi
}

# The exit status goes to a file, because a shell cannot ask whether a child has ended without waiting for it.
start_node_software() {
  rm -f "$KJ_RUN/ended" "$STATE/verified"
  record_node
  update_key | write_file "$UPDATE_KEY" 600
  (
    trap 'echo $? >"$KJ_RUN/ending" && mv "$KJ_RUN/ending" "$KJ_RUN/ended"' EXIT
    trap 'trap - EXIT && exit 1' TERM
    control_plane_join
  ) 9>&- &
  BACKGROUND=$!
  prefetch_sandbox_image
}

software_has_ended() {
  [ -e "$KJ_RUN/ended" ] || return 1
  read -r software_status <"$KJ_RUN/ended"
  BACKGROUND=
  [ "$software_status" -eq 0 ] || exit "$software_status"
}

# Only the approval holds the kubelet up. Afterwards a poll just takes its CPU.
pause_before_poll() {
  if [ "$polls" -gt 100 ]; then
    sleep 3
  elif [ "$polls" -gt 40 ]; then
    sleep 1
  elif [ "$JOIN_STATE" = approved ]; then
    pause 0.5
  else
    software_await_request
  fi
}

# Each call lets the service approve the kubelet's request and look for the Node. Sets JOIN_STATE to joined or expired.
await_node() {
  token_until=$(($(now) + JOIN_SECONDS + 5)) polls=0 held_up=
  while :; do
    polls=$((polls + 1))
    pause_before_poll
    software_has_ended || :
    if [ "$polls" -gt 10 ]; then software_watch; fi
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
  software_watch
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
  software_finish
}
