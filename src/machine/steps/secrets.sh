# shellcheck shell=sh disable=SC2154,SC2034
# module: secrets
# when: KJ_REFERENCES
# needs: files helpers redact secret-files start written
# defines: secret_value use_secrets
# Using the values of the grant's secret references.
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

add_proxy_password() {
  proxy_password=$(secret_value proxy.passwordFrom | od -An -v -tu1 | awk '{
    for (i = 1; i <= NF; i++) {
      plain = ($i >= 48 && $i <= 57) || ($i >= 65 && $i <= 90) || ($i >= 97 && $i <= 122) || $i == 45 || $i == 46 || $i == 95
      printf(plain ? "%c" : "%%%02X", $i + 0)
    }
  }')
  keep_secret "$proxy_password"
  PROXY=$KJ_PROXY_USER:$proxy_password@$KJ_PROXY_HOST
  choose_no_proxy
}

write_secret_files() (
  # Each line is MODE:FIELD:PATH.
  IFS='
'
  for entry in $KJ_SECRET_FILES; do
    field=${entry#*:}
    ! secret_value "${field%%:*}" | is_applied "$FILE_RECORDS" "${field#*:}" "${entry%%:*}" || continue
    secret_value "${field%%:*}" | write_secret "${field#*:}" "${entry%%:*}"
  done
)

# Takes the values from the answer that has admitted this machine.
use_secrets() {
  [ -n "$KJ_REFERENCES" ] || return 0
  write_file "$KJ_RUN/values" 600 <"$SERVICE_DIR/answer"
  keep_values_secret
  [ -z "$KJ_PROXY_USER" ] || add_proxy_password
  begin_records
  if applies files; then write_secret_files; fi
}

# write_secret PATH MODE writes its input, all of which is secret.
write_secret() {
  record_file "$1"
  : >"$RECORD/words"
  write_file "$1" "$2"
  checksum <"$1" >"$RECORD/written"
  echo "$2" >"$RECORD/mode"
  scan_words print <"$1" >"$RECORD/words"
}
