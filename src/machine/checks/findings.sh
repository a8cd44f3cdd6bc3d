# shellcheck shell=sh disable=SC2154,SC2034
# module: findings
# needs: helpers owner redact
# defines: note would has_finding check report
# Running checks one by one, and reporting all that they find.

# note VERDICT TEXT, under the name of the check that is running.
note() {
  printf '%s %s %s\n' "$1" "$STEP" "$(printf '%s\n' "$2" | redact | tr '\n' ' ' | sed 's/ *$//')" >>"$KJ_RUN/findings"
}

# Says what a join would change.
would() {
  note change "$1"
}

has_finding() {
  grep -q "^$1 " "$KJ_RUN/findings"
}

# check NAME COMMAND... runs it in a subshell, so that `fail` ends only that one. What it has settled is kept for the next.
check() {
  STEP=$1
  shift
  rm -f "$KJ_RUN/cause" "$KJ_RUN/lacked-variable"
  : >"$KJ_RUN/warnings"
  set +e
  (
    set -e
    "$@"
    print_variables ARCH GIVEN_NAME NODE_NAME NODE_IP NODE_INTERFACE PROVIDER_ID IP_INTERFACE IP_RANGES JOINED INSTALLS \
      COMING_BACK >"$KJ_RUN/settled"
  ) >"$KJ_RUN/log" 2>&1 3>/dev/null
  check_status=$?
  set -e
  # shellcheck disable=SC1091
  . "$KJ_RUN/settled"
  while IFS= read -r check_warning; do note warning "$check_warning"; done <"$KJ_RUN/warnings"
  if [ "$check_status" -ne 0 ] && [ -e "$KJ_RUN/lacked-variable" ]; then
    note skipped "the grant's command failed, and may need a variable from a Secret, which only a join gets"
  elif [ "$check_status" -ne 0 ]; then
    note fault "$(cat "$KJ_RUN/cause" 2>/dev/null || tail -n 1 "$KJ_RUN/log" | grep . || echo "exit status $check_status")"
  elif ! has_finding "\(fault\|warning\|skipped\) $STEP"; then
    note ok ''
  fi
}

print_findings() {
  awk '!seen[$0]++ && $1 != "change" {
    text = substr($0, length($1 $2) + 3)
    printf "%-7s %s%s\n", ($1 == "fault" ? "FAULT" : $1), $2, (text == "" ? "" : ": " text)
  }' "$KJ_RUN/findings"
  if has_finding change; then printf '\nA join would:\n' && sed -n 's/^change [^ ]* /  /p' "$KJ_RUN/findings"; fi
  printf '\nkubejoin: %s Nothing was changed.\n' "$1"
}

# json_findings VERDICT prints a JSON list.
json_findings() (
  comma=
  printf '['
  awk -v verdict="$1" '$1 == verdict && !seen[$0]++' "$KJ_RUN/findings" | while read -r _ name text; do
    case $1 in
      ok) printf '%s"%s"' "$comma" "$name" ;;
      change) printf '%s%s' "$comma" "$(json_string "$text")" ;;
      *) printf '%s{"check":"%s","message":%s}' "$comma" "$name" "$(json_string "$text")" ;;
    esac
    comma=,
  done
  printf ']'
)

print_json() {
  if has_finding fault; then passed=false; else passed=true; fi
  if [ -n "$JOINED" ]; then is_node=true; else is_node=false; fi
  printf '{"ok":%s,"summary":%s,"grant":"%s","nodeName":"%s","joined":%s,' "$passed" "$(json_string "$1")" "$KJ_GRANT" "$NODE_NAME" "$is_node"
  printf '"faults":%s,"warnings":%s,"skipped":%s,' "$(json_findings fault)" "$(json_findings warning)" "$(json_findings skipped)"
  printf '"passed":%s,"changes":%s}\n' "$(json_findings ok)" "$(json_findings change)"
}

# report SUMMARY prints all findings, and exits.
report() {
  if [ "${KUBEJOIN_OUTPUT:-}" = json ]; then print_json "$1"; else print_findings "$1"; fi
  ! has_finding fault || exit 1
  exit 0
}
