# shellcheck shell=sh disable=SC2154,SC2034
# module: grant-files
# needs: files helpers secret-files written
# uses: going-back prepared
# defines: write_files
# Writing the grant's files.

write_files() (
  # Each line is MODE:CONTENT_IN_BASE64:PATH.
  IFS='
'
  for entry in $KJ_FILES; do
    content=${entry#*:}
    path=${content#*:}
    printf '%s' "${content%%:*}" | base64 -d >"$KJ_RUN/content"
    ! is_applied "$WRITTEN/files" "$path" "${entry%%:*}" <"$KJ_RUN/content" || continue
    ! is_prepared_file "$entry" || continue
    save_earlier "$path"
    # An earlier grant may have had a secret in this place.
    if is_recorded "$path"; then undo_record "$RECORD"; fi
    written_for files write_file "$path" "${entry%%:*}" <"$KJ_RUN/content"
  done
)
