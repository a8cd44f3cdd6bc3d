# shellcheck shell=sh disable=SC2154,SC2034
# module: containerd-settings
# when: KJ_MAY_BE_CONTAINERD
# needs: basics helpers runtime toml
# defines: find_containerd dump_containerd read_containerd setting_path containerd_value containerd_socket
# defines: containerd_ctl has_image
# Reading containerd's effective settings, whichever file they come from.
# A setting is named by its path within the CRI plugin's table in version 2 of the layout, such as "cni|bin_dir".

CONTAINERD_USUAL_CONFIG=/etc/containerd/config.toml

# Prints the unit's command. Where that is a wrapper, or takes variables from a file, only the running daemon shows the rest.
containerd_command() {
  unit_command=$(systemctl show -p ExecStart --value containerd | sed -n 's/.*argv\[\]=\([^;]*\) ;.*/\1/p')
  case ${unit_command%% *}:$unit_command:$(systemctl show -p EnvironmentFiles --value containerd) in
    */containerd:*'$'*:/*) ;;
    */containerd:*) echo "$unit_command" && return ;;
  esac
  daemon=/proc/$(systemctl show -p MainPID --value containerd)
  case $(readlink "$daemon/exe") in
    */containerd) echo "$(readlink "$daemon/exe") $(tr '\000' '\n' <"$daemon/cmdline" | sed 1d | tr '\n' ' ')" ;;
    *) echo "$unit_command" ;;
  esac
}

# Sets CONTAINERD, CONTAINERD_CONFIG and CONTAINERD_FLAGS to what the unit runs, and CONTAINERD_VERSION.
find_containerd() {
  [ -n "$KJ_CHECKING" ] || [ "$(systemctl show -p NeedDaemonReload --value containerd)" != yes ] || systemctl daemon-reload
  CONTAINERD=containerd CONTAINERD_CONFIG=$CONTAINERD_USUAL_CONFIG CONTAINERD_FLAGS=
  # shellcheck disable=SC2046 # the words of the command
  set -- $(containerd_command | sed -E 's/ (--?config|-c)=/ \1 /')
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
# shellcheck disable=SC2120 # containerd-files.sh gives them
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

# Prints the socket that containerd serves on. A flag wins over the settings, and version 4 of those has moved it.
containerd_socket() (
  [ -z "$KJ_CRI_SOCKET" ] || { echo "$KJ_CRI_SOCKET" && exit; }
  if [ ! -s "$KJ_RUN/containerd.flat" ]; then
    systemctl -q is-active containerd && [ ! -S "$CONTAINERD_SOCKET" ] && find_containerd && dump_containerd || :
  fi
  echo "${CONTAINERD_FLAGS:-}" | sed -En 's/.* (--?address|-a)[ =]([^ ]*).*/\2/p' | grep . ||
    grep -Es '^(plugins\|io.containerd.server.v1.)?grpc\|address=.' "$KJ_RUN/containerd.flat" | sed -n '$s/^[^=]*=//p' | grep . ||
    echo "$CONTAINERD_SOCKET"
)

containerd_ctl() {
  timeout 10 ctr --address "$(containerd_socket)" "$@"
}

has_image() {
  has ctr && containerd_ctl --namespace k8s.io images list --quiet 2>/dev/null | grep -qxF "$1"
}
