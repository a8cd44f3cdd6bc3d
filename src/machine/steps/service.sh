# shellcheck shell=sh disable=SC2154,SC2034
# module: service
# needs: call helpers http
# defines: post answer_field send_progress answered start_reporter
# Talking to the service. Its answers are key=value lines, which are read and never run.

# post PATH JSON_MEMBERS
post() {
  printf '{"machineKey":"%s"%s}' "$MACHINE_KEY" "$2" >"$SERVICE_DIR/body"
  # The service is reached as the stub reached it, even if it shares a network with the cluster.
  use_proxy "$KJ_NO_PROXY"
  # A directory of its own, as the node software may be using http at the same time.
  HTTP_DIR=$SERVICE_DIR
  call_service "$1" 'Accept: text/plain
Content-Type: application/json' "$SERVICE_DIR/body"
  HTTP_DIR=$KJ_RUN
  use_proxy "$NODE_NO_PROXY"
  read_answer
}

read_answer() {
  ANSWER_STATE='' ANSWER_CODE='' ANSWER_DETAIL='' ANSWER_FINAL=''
  while IFS= read -r answer_line || [ -n "$answer_line" ]; do
    case $answer_line in
      state=*) ANSWER_STATE=${answer_line#*=} ;;
      code=*) ANSWER_CODE=${answer_line#*=} ;;
      detail=*) ANSWER_DETAIL=${answer_line#*=} ;;
      final=true) ANSWER_FINAL=yes ;;
    esac
  done <"$SERVICE_DIR/answer"
  # wget drops the body of a 401.
  if [ "$HTTP_STATUS:$ANSWER_CODE" = 401: ]; then
    ANSWER_CODE=$(answer_header kubejoin-code) ANSWER_DETAIL=$(answer_header kubejoin-detail)
  fi
}

answer_header() {
  grep -i "^ *$1:" "$SERVICE_DIR/headers" | tail -n 1 | tr -d '\r' | sed 's/^[^:]*: *//'
}

answer_field() {
  sed -n "s/^$1=//p" "$SERVICE_DIR/answer"
}

send_progress() {
  post "${PROGRESS_PATH:-/v1/joins/${NODE_NAME:--}/progress}" "$1${FORMER_NAME:-}${UPDATE_MEMBERS:-}"
}

# Whether the last call succeeded. If not, it sets REASON where waiting may help, and otherwise fails the join.
answered() {
  case $HTTP_STATUS:$ANSWER_STATE in 20[02]:?*) return 0 ;; esac
  REASON="$KJ_URL answered HTTP $HTTP_STATUS"
  [ -z "$ANSWER_CODE" ] || REASON="$ANSWER_CODE: $ANSWER_DETAIL"
  [ -z "$ANSWER_FINAL" ] || fail "$REASON"
  case $HTTP_STATUS in
    '') REASON="cannot reach $KJ_URL: $(printf '%s\n' "$HTTP_ERROR" | head -n 1)" ;;
    2?? | 408 | 429 | 5??) RETRY_AFTER=$(answer_header retry-after | grep -Ex '[1-9][0-9]?') || : ;;
    *) case " $KJ_WAITED_OUT " in *" ${ANSWER_CODE:-none} "*) ;; *) fail "$REASON" ;; esac ;;
  esac
  return 1
}

# Runs in the background until the mint. Only a step that lasts is reported, so a quick join pays nothing for it.
report_slow_steps() {
  SERVICE_DIR=$KJ_RUN/reporter reported=
  while sleep 2 && kill -0 $$; do
    read -r STEP <"$KJ_RUN/step" || continue
    [ "$STEP" = "$reported" ] || send_progress ",\"step\":\"$STEP\""
    reported=$STEP
  done
}

start_reporter() {
  report_slow_steps >/dev/null 2>&1 3>&- 9>&- &
  BACKGROUND=$!
}
