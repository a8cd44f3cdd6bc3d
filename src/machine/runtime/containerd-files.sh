# shellcheck shell=sh disable=SC2154,SC2034
# module: containerd-files
# needs: basics containerd-settings helpers secret-files toml
# defines: containerd_table containerd_files give_containerd_version edit_containerd containerd_has try_containerd_set
# defines: containerd_set
# Changing containerd's effective settings, in whichever file they come from.

WRITE_SETTINGS=write_keeping_mode

# Prints the keys at any depth under a table of settings, each with its value.
containerd_table() {
  awk -v start="$(setting_path "$CONTAINERD_LAYOUT" "$1")|" 'index($0, start) == 1 { print substr($0, length(start) + 1) }' \
    "$KJ_RUN/containerd.flat"
}

# Prints the main file and all that it imports, starting with the one that is read last.
containerd_files() (
  LC_ALL=C files=
  set -- "$CONTAINERD_CONFIG"
  while [ $# -gt 0 ]; do
    file=$1
    shift
    [ -f "$file" ] || continue
    for seen in $files; do [ "$(readlink -f "$seen")" != "$(readlink -f "$file")" ] || continue 2; done
    files="$file $files"
    for import in $(toml_flatten <"$file" | flat_value imports); do
      case $import in /*) ;; *) import=${file%/*}/$import ;; esac
      set +f
      # shellcheck disable=SC2086 # a pattern
      set -- "$@" $import
      set -f
    done
  done
  echo "$files"
)

# The layout in which containerd reads a file's CRI settings.
layout_of() (
  flat=$(toml_flatten <"$1")
  layout=$(printf '%s\n' "$flat" | flat_value version)
  case $flat in
    *'plugins|io.containerd.cri.v1.'*) echo "${layout:-3}" ;;
    *'plugins|io.containerd.grpc.v1.cri'*) echo "${layout:-2}" ;;
    *) echo "${layout:-1}" ;;
  esac
)

# containerd 1 ignores plugins' full names in a file without a version, and refuses their short names in a file with one.
give_containerd_version() {
  [ -e "$CONTAINERD_CONFIG" ] || echo "version = $CONTAINERD_LAYOUT" | write_file "$CONTAINERD_CONFIG" 644
  ! toml_flatten <"$CONTAINERD_CONFIG" | grep -Eq '^(version=|plugins\|[^.|]*[|=]|(disabled|required)_plugins=(.* )?[^. ]+( |$))' ||
    return 0
  given_version=$(layout_of "$CONTAINERD_CONFIG" | tr 1 2)
  # containerd 2.3 refuses a drop-in that is newer than the main file. A file without tables means the same in every version.
  [ "$CONTAINERD_LAYOUT" -lt 4 ] || toml_flatten <"$CONTAINERD_CONFIG" | grep -q '^[^=]*|' || given_version=$CONTAINERD_LAYOUT
  edit_containerd "$CONTAINERD_CONFIG" version "$given_version" true || :
}

# Where the system's own file is read-only, the unit is pointed at a copy.
move_containerd_config() {
  keep_original "$CONTAINERD_USUAL_CONFIG"
  system_mode=$(stat -Lc %a "$CONTAINERD_CONFIG")
  write_file "$CONTAINERD_USUAL_CONFIG" "$system_mode" <"$CONTAINERD_CONFIG"
  CONTAINERD_CONFIG=$CONTAINERD_USUAL_CONFIG
  update_file /etc/systemd/system/containerd.service.d/90-kubejoin.conf 644 "[Service]
ExecStart=
ExecStart=$CONTAINERD --config $CONTAINERD_CONFIG$CONTAINERD_FLAGS"
  systemctl daemon-reload
}

# Not beside an imported file, where the import's pattern might take the copy in.
keep_original() {
  keep_copy "$1" "/etc/containerd/${1##*/}.before-kubejoin"
}

write_keeping_mode() {
  write_file "$1" "$(stat -Lc %a "$1")"
}

# edit_containerd FILE PATH VALUE CHECK... The file is replaced only if containerd takes the edit, and the check then holds.
edit_containerd() {
  edited=$1
  if [ "$edited" = "$CONTAINERD_CONFIG" ] && [ ! -w "$edited" ]; then move_containerd_config && edited=$CONTAINERD_CONFIG; fi
  toml_with "$2" "$3" <"$edited" >"$KJ_RUN/containerd.draft" || return
  shift 3
  if [ -w "$edited" ] && dump_containerd "$edited" "$KJ_RUN/containerd.draft" && "$@"; then
    keep_original "$edited"
    "$WRITE_SETTINGS" "$(readlink -f "$edited")" <"$KJ_RUN/containerd.draft" || exit
    CHANGED=yes
  else
    read_containerd
    return 1
  fi
}

containerd_has() {
  [ "$(containerd_value "$1")" = "$2" ]
}

# Prints the imported files that have settings of the CRI plugin, starting with the one that is read last.
overriding_files() (
  for file in $(containerd_files); do
    if [ "$file" != "$CONTAINERD_CONFIG" ] && toml_flatten <"$file" | grep -Eq '^plugins\|([^|]*\.)?cri[.|=]'; then echo "$file"; fi
  done
)

# try_containerd_set SETTING TOML_VALUE
# containerd 1 takes all of a plugin's settings from the last file that has any, and containerd 2 merges the files in ways
# that depend on their layouts. So the edit goes to the last file in which it takes effect.
try_containerd_set() {
  set -- "$1" "$2" "$(printf 'value = %s\n' "$2" | toml_flatten | flat_value value)"
  ! containerd_has "$1" "$3" || return 0
  give_containerd_version
  ! containerd_has "$1" "$3" || return 0
  for candidate in $(overriding_files) "$CONTAINERD_CONFIG"; do
    ! edit_containerd "$candidate" "$(setting_path "$(layout_of "$candidate")" "$1")" "$2" containerd_has "$1" "$3" || return 0
  done
  return 1
}

containerd_set() {
  try_containerd_set "$@" ||
    fail "cannot change containerd's setting $(echo "$1" | tr '|' .) in $(comma_list "$(overriding_files) $CONTAINERD_CONFIG"). Set it there, or set the grant's runtime to existing."
}
