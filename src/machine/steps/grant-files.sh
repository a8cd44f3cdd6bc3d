# shellcheck shell=sh disable=SC2154,SC2034
# module: grant-files
# needs: files helpers secret-files
# defines: write_files
# Writing the grant's files.

write_files() (
  # Each line is MODE:CONTENT_IN_BASE64:PATH.
  IFS='
'
  for entry in $KJ_FILES; do
    content=${entry#*:}
    # An earlier grant may have had a secret in this place.
    if is_recorded "${content#*:}"; then undo_record "$RECORD"; fi
    printf '%s' "${content%%:*}" | base64 -d | write_file "${content#*:}" "${entry%%:*}"
  done
)
