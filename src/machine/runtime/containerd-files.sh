# shellcheck shell=sh disable=SC2154,SC2034
# module: containerd-files
# needs: basics helpers secret-files toml
# defines: find_containerd read_containerd containerd_value containerd_table containerd_files give_containerd_version
# defines: edit_containerd containerd_has try_containerd_set containerd_set
# Reading and changing containerd's effective settings, whichever file they come from.
# A setting is named by its path within the CRI plugin's table in version 2 of the layout, such as "cni|bin_dir".

CONTAINERD_USUAL_CONFIG=/etc/containerd/config.toml
WRITE_SETTINGS=write_keeping_mode

# Sets CONTAINERD, CONTAINERD_CONFIG and CONTAINERD_FLAGS to what the unit runs, and CONTAINERD_VERSION.
find_containerd() {
  [ "$(systemctl show -p NeedDaemonReload --value containerd)" != yes ] || systemctl daemon-reload
  CONTAINERD=containerd CONTAINERD_CONFIG=$CONTAINERD_USUAL_CONFIG CONTAINERD_FLAGS=
  # shellcheck disable=SC2046 # the words of the command
  set -- $(systemctl show -p ExecStart --value containerd | sed -n 's/.*argv\[\]=\([^;]*\) ;.*/\1/p' | sed -E 's/ (--?config|-c)=/ \1 /')
  case ${1:-} in */containerd) CONTAINERD=$1 && shift ;; *) set -- ;; esac
  while [ $# -gt 0 ]; do
    case $1 in
      -c | -config | --config) CONTAINERD_CONFIG=$2 && shift ;;
      *) CONTAINERD_FLAGS="$CONTAINERD_FLAGS $1" ;;
    esac
    shift
  done
  # Flatcar names the file in a variable.
  case $CONTAINERD_CONFIG in '$'*)
    CONTAINERD_CONFIG=$(systemctl show -p Environment --value containerd | tr ' ' '\n' |
      flat_value "$(printf '%s' "$CONTAINERD_CONFIG" | tr -d '{$}')")
    : "${CONTAINERD_CONFIG:=$CONTAINERD_USUAL_CONFIG}"
    ;;
  esac
  CONTAINERD_VERSION=$("$CONTAINERD" --version | grep -Eo '[0-9]+\.[0-9]+\.[0-9]+' | head -n 1)
  [ -n "$CONTAINERD_VERSION" ] || fail "$CONTAINERD does not run, or does not say its version. Repair the image."
}

# Reads the effective settings. With FILE and DRAFT, those that there would be if the draft replaced the file.
dump_containerd() {
  # Before 2.0.6, only "migrate" shows what the daemon makes of an older layout.
  case $CONTAINERD_VERSION in 2.0.*) dump_verb=migrate ;; *) dump_verb=dump ;; esac
  if [ $# -gt 0 ]; then
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount sh -c 'mount --bind "$2" "$1" && shift 2 && exec "$@"' - "$1" "$2" \
      "$CONTAINERD" --config "$CONTAINERD_CONFIG" config "$dump_verb"
  elif [ -e "$CONTAINERD_CONFIG" ]; then
    "$CONTAINERD" --config "$CONTAINERD_CONFIG" config "$dump_verb"
  else
    "$CONTAINERD" config default
  fi >"$KJ_RUN/containerd.toml" 2>"$KJ_RUN/containerd.errors" || return
  toml_flatten <"$KJ_RUN/containerd.toml" >"$KJ_RUN/containerd.flat"
  CONTAINERD_LAYOUT=$(flat_value version <"$KJ_RUN/containerd.flat")
  # containerd 1 prints layout 2, and the version number of the file.
  case $CONTAINERD_VERSION in 1.*) CONTAINERD_LAYOUT=2 ;; esac
}

read_containerd() {
  dump_containerd ||
    fail "containerd cannot read its settings. Repair $CONTAINERD_CONFIG, or set the grant's runtime to existing. It says: $(tail -n 1 "$KJ_RUN/containerd.errors")"
}

# setting_path LAYOUT SETTING
setting_path() {
  case $1:$2 in
    1:*) echo "plugins|cri|$2" ;;
    2:*) echo "plugins|io.containerd.grpc.v1.cri|$2" ;;
    *:sandbox_image) echo 'plugins|io.containerd.cri.v1.images|pinned_images|sandbox' ;;
    *:registry* | *:use_local_image_pull) echo "plugins|io.containerd.cri.v1.images|$2" ;;
    *) echo "plugins|io.containerd.cri.v1.runtime|$2" ;;
  esac
}

containerd_value() (
  value=$(flat_value "$(setting_path "$CONTAINERD_LAYOUT" "$1")" <"$KJ_RUN/containerd.flat")
  # From 2.1 the list counts, unless the single directory is set too.
  [ "$1=$value" != 'cni|bin_dir=' ] || value=$(containerd_value 'cni|bin_dirs')
  printf '%s\n' "$value"
)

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
  edit_containerd "$CONTAINERD_CONFIG" version "$(layout_of "$CONTAINERD_CONFIG" | tr 1 2)" true || :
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
