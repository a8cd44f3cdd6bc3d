# shellcheck shell=sh disable=SC2154,SC2034
# module: written
# needs: files
# defines: applies written_for note_before_write note_after_write is_applied is_recorded_input
# Which files each field of the grant has written, so that an update can undo what the grant drops. A field has a
# directory of records like those of ../resident/files.sh. They stay through a reset and in an image, as their files do.

WRITTEN=/var/lib/kubejoin-written
WRITING_FOR='' UPDATING=''

# applies FIELD... tells whether this run applies any of them. A join applies all, and an update those that have changed.
applies() {
  [ -n "$UPDATING" ] || return 0
  for applied_field in "$@"; do
    case ,$UPDATING, in *",$applied_field,"*) return 0 ;; esac
  done
  return 1
}

# written_for FIELD COMMAND... records the files that the command writes.
written_for() {
  WRITING_FOR=$1
  shift
  "$@"
  WRITING_FOR=
}

# note_before_write PATH
note_before_write() {
  WRITTEN_RECORD=
  case $WRITING_FOR:$1 in :* | *:"$FILE_RECORDS"/*) return 0 ;; esac
  RECORD=$WRITTEN/$WRITING_FOR/$(printf %s "$1" | checksum) WRITTEN_RECORD=$RECORD
  ! is_as_written "$1" || return 0
  (umask 077 && rm -rf "$RECORD" && mkdir -p "$RECORD") || return
  # A file with kubejoin's name in its own is an earlier one of ours.
  case ${1##*/} in *kubejoin* | *-proxy.env) ;; *) [ ! -f "$1" ] && [ ! -L "$1" ] || cp -a "$1" "$RECORD/original" || return ;; esac
  printf '%s\n' "$1" >"$RECORD/path"
}

note_after_write() {
  [ -z "$WRITTEN_RECORD" ] || { checksum <"$1" >"$WRITTEN_RECORD/written" && echo "$2" >"$WRITTEN_RECORD/mode"; }
}

# is_applied RECORDS PATH MODE tells whether an update leaves a file alone, because its input is what the last run wrote.
is_applied() {
  [ -n "$UPDATING" ] && is_recorded_input "$1/$(printf %s "$2" | checksum)" "$3"
}

# is_recorded_input RECORD MODE
is_recorded_input() {
  [ "$(checksum) $2" = "$(cat "$1/written" 2>/dev/null) $(cat "$1/mode" 2>/dev/null)" ]
}
