# shellcheck shell=sh disable=SC2154,SC2034
# Being admitted before the host is prepared, and using the values of the grant's secret references.
# A value goes only through pipes, files in $KJ_RUN and the shell's own printf, never into a program's arguments.

# secret_value FIELD prints the value that this field of the grant refers to, such as files.0.contentFrom.
secret_value() {
  sed -n "s/^secret\.$1=//p" "$KJ_RUN/values" | base64 -d
}

# A program may print a whole value, one line of it, that line with its spaces squeezed, or only the password in it.
keep_values_secret() {
  for reference in $KJ_REFERENCES; do
    secret_value "${reference%%=*}" >"$KJ_RUN/value"
    LC_ALL=C tr -s '\000\r' '\n' <"$KJ_RUN/value" | LC_ALL=C sed 's/^[[:space:]]*//; s/[[:space:]]*$//; p; s/[[:space:]][[:space:]]*/ /g'
    echo
    LC_ALL=C tr -s '\000-\040"\047,:=@' '\n' <"$KJ_RUN/value" | LC_ALL=C grep -a '......' || :
    base64 <"$KJ_RUN/value" | tr -d '='
  done >>"$KJ_RUN/secrets"
  rm -f "$KJ_RUN/value"
}

try_admission() {
  ask_as_machine /v1/admissions || return
  case $ANSWER_STATE in
    admitted) ;;
    joined) is_still_that_node || try_admission ;;
    *) not_yet ;;
  esac
}

be_admitted() {
  stop_background
  if [ -n "$KJ_INVENTORY" ]; then choose_name_for_inventory; else retry 'waiting for a host name' choose_name; fi
  retry 'asking to be admitted' try_admission
  # The admission is for this name, whatever preJoin makes of the host's.
  KJ_NODE_NAME=$NODE_NAME
  set_original_aside
  [ "$(answer_field references)" = "$(comma_list "$KJ_REFERENCES")" ] ||
    fail "the grant's secret references changed after this script was fetched. Run the user-data again."
  write_file "$KJ_RUN/values" 600 <"$SERVICE_DIR/answer"
  use_inventory_entry
  keep_values_secret
  [ -z "$KJ_PROXY_USER" ] || add_proxy_password
  if has_other_secrets; then forget_secrets; fi
  [ -z "$KJ_REFERENCES" ] || begin_records
  write_secret_files
  start_reporter
}

add_proxy_password() {
  proxy_password=$(secret_value proxy.passwordFrom | od -An -v -tu1 | awk '{
    for (i = 1; i <= NF; i++) {
      plain = ($i >= 48 && $i <= 57) || ($i >= 65 && $i <= 90) || ($i >= 97 && $i <= 122) || $i == 45 || $i == 46 || $i == 95
      printf(plain ? "%c" : "%%%02X", $i + 0)
    }
  }')
  keep_secret "$proxy_password"
  KJ_PROXY=$KJ_PROXY_USER:$proxy_password@$KJ_PROXY_HOST
  choose_no_proxy
}

write_secret_files() (
  # Each line is MODE:FIELD:PATH.
  IFS='
'
  for entry in $KJ_SECRET_FILES; do
    field=${entry#*:}
    secret_value "${field%%:*}" | write_secret "${field#*:}" "${entry%%:*}"
  done
)

# Exports the grant's variables. Each line of KJ_ENV is NAME:FIELD:VALUE_IN_BASE64, with one of the last two.
export_grant_variables() {
  for env_entry in $KJ_ENV; do
    env_source=${env_entry#*:}
    # The dot keeps the value's final newlines.
    case $env_source in
      :*) env_value=$(printf '%s' "${env_source#:}" | base64 -d && echo .) ;;
      *)
        [ -e "$KJ_RUN/values" ] || continue
        env_value=$(secret_value "${env_source%:}" && echo .)
        ;;
    esac
    set -- "$@" "${env_entry%%:*}=${env_value%.}"
  done
  # All at once, as one of them may be PATH.
  [ $# -eq 0 ] || export "${@?}"
}
