# shellcheck shell=sh disable=SC2154,SC2034
# module: going-back
# when: KJ_UPDATING
# needs: files helpers owner resume units written
# defines: save_earlier begin_saving without_saving records_in changed_files restart_unit go_back keep_changes
# An update saves each file before it changes it. Until the update has succeeded, a failure or the next boot puts them back.
# Each file has a directory in EARLIER, with its `path`, and a `copy` unless there was no such file.

SAVING=
REFRESH_TRUST='if command -v update-ca-trust; then update-ca-trust extract; else update-ca-certificates; fi'

# save_earlier PATH. The copy is on the disk before this returns.
save_earlier() (
  [ -n "$SAVING" ] || exit 0
  case $1 in "$STATE"/* | "$FILE_RECORDS"/* | "$WRITTEN"/* | /run/*) exit 0 ;; esac
  entry=$EARLIER/$(printf %s "$1" | checksum)
  [ ! -e "$entry/path" ] || exit 0
  rm -rf "$entry" && mkdir "$entry" || exit
  [ ! -e "$1" ] && [ ! -L "$1" ] || cp -a "$1" "$entry/copy" || exit
  printf '%s\n' "$1" >"$entry/next" && find "$entry" ! -type l -exec sync {} + &&
    mv "$entry/next" "$entry/path" && sync "$entry" "$EARLIER"
)

# It is a program of its own, because after a power cut it must run before the node software, and without this script.
go_back_program() {
  print_variables EARLIER GO_BACK_UNIT GO_BACK_LINK REFRESH_TRUST FILE_RECORDS WRITTEN
  cat <<'PROGRAM'
for entry in "$EARLIER"/*/; do
  path=$(cat "${entry}path" 2>/dev/null) || continue
  rm -rf "$path.kubejoin-new"
  if [ -e "${entry}copy" ] || [ -L "${entry}copy" ]; then cp -a "${entry}copy" "$path.kubejoin-new" || exit; fi
  case $path in "$FILE_RECORDS" | "$WRITTEN") rm -rf "$path" ;; esac
  if [ -e "$path.kubejoin-new" ] || [ -L "$path.kubejoin-new" ]; then mv -f "$path.kubejoin-new" "$path"; else rm -f "$path"; fi || exit
  sync "$path" "${path%/*}" 2>/dev/null
done
[ ! -e "$EARLIER/trust" ] || eval "$REFRESH_TRUST"
rm -f "$EARLIER/go-back"
rm -rf "$EARLIER" "$GO_BACK_LINK" "$GO_BACK_UNIT"
systemctl daemon-reload
PROGRAM
}

begin_saving() {
  rm -rf "$EARLIER"
  mkdir -m 700 "$EARLIER"
  go_back_program | write_file "$EARLIER/go-back" 600
  write_file "$GO_BACK_UNIT" 644 <<UNIT
[Unit]
Description=Put back the settings from before an interrupted update
ConditionPathExists=$EARLIER/go-back
Before=kubejoin-guard.service containerd.service crio.service $SOFTWARE_UNIT

[Service]
Type=oneshot
ExecStart=/bin/sh $EARLIER/go-back
UNIT
  ln -sf "$GO_BACK_UNIT" "$GO_BACK_LINK"
  sync "$EARLIER/go-back" "$STATE" "$GO_BACK_UNIT" "${GO_BACK_UNIT%/*}" "${GO_BACK_LINK%/*}"
  SAVING=yes
  save_earlier "$FILE_RECORDS"
  save_earlier "$WRITTEN"
}

# without_saving COMMAND... is for installations. Going back covers settings, and not versions.
without_saving() {
  SAVING=
  "$@"
  SAVING=yes
}

# records_in DIRECTORY
records_in() {
  find "$1" -mindepth 2 -maxdepth 2 -name path 2>/dev/null | sed 's|/path$||'
}

contents_of() {
  [ ! -f "$1" ] || { stat -Lc %a "$1" && checksum <"$1"; }
}

# Prints the files that now differ from their copies. One that was undone and then written as before is not among them.
changed_files() {
  for entry in $(records_in "$EARLIER"); do
    saved_path=$(cat "$entry/path")
    [ "$(contents_of "$saved_path")" = "$(contents_of "$entry/copy")" ] || printf '%s\n' "$saved_path"
  done
}

# Some units would wait without limit until they have reached the cluster.
start_again() {
  systemctl reset-failed "$1" 2>/dev/null || :
  timeout 120 systemctl restart "$1"
}

# restart_unit UNIT, which going back then restarts too.
restart_unit() {
  say "restarting $1"
  echo "$1" >>"$EARLIER/restarted"
  start_again "$1" || fail "$1 does not start: $(last_complaint "$1")"
}

# Sets RESTARTED to the units that it has restarted.
go_back() {
  SAVING='' RESTARTED=$(awk '!seen[$0]++' "$EARLIER/restarted" 2>/dev/null) || :
  sh "$EARLIER/go-back" || return
  for unit in $RESTARTED; do start_again "$unit" || return; done
}

keep_changes() {
  SAVING=
  for entry in $(records_in "$EARLIER"); do
    saved_path=$(cat "$entry/path")
    find "$saved_path" ! -type l -exec sync "${saved_path%/*}/" {} + 2>/dev/null || sync "${saved_path%/*}/" 2>/dev/null || :
  done
  # Once this file has gone, nothing goes back.
  rm "$EARLIER/go-back"
  sync "$EARLIER"
  rm -rf "$EARLIER" "$GO_BACK_LINK" "$GO_BACK_UNIT"
}
