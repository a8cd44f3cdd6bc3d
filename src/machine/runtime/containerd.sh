# shellcheck shell=sh disable=SC2154,SC2034
# module: containerd
# when: KJ_WITH_CONTAINERD
# needs: basics containerd-files containerd-install containerd-settings helpers runtime toml warnings written
# uses: containerd-logins containerd-mirrors
# defines: update_containerd set_up_containerd await_containerd
# Making containerd agree with the kubelet.

RUNC_SHIM=io.containerd.runc.v2

# The lists of all files add up, so the plugin must leave each.
# shellcheck disable=SC2046,SC2086 # lists of words
enable_cri() {
  cri_name='(^|[ .])cri($|[ .])'
  flat_value disabled_plugins <"$KJ_RUN/containerd.flat" | grep -Eq "$cri_name" || return 0
  for listing in $(containerd_files); do
    disabled=$(toml_flatten <"$listing" | flat_value disabled_plugins)
    echo "$disabled" | grep -Eq "$cri_name" || continue
    edit_containerd "$listing" disabled_plugins "$(toml_list $(printf '%s\n' $disabled | grep -Ev "$cri_name"))" true ||
      fail "$listing turns containerd's CRI plugin off, and cannot be changed. Remove it from disabled_plugins there."
  done
}

# Every runtime of runc's kind counts, such as NVIDIA's, because the kubelet has one driver for all its pods.
set_cgroup_driver() {
  if [ "$KJ_CGROUP_DRIVER" = systemd ]; then systemd_cgroup=true; else systemd_cgroup=false; fi
  # This one is for a shim that is gone, and keeps the CRI plugin from loading.
  ! containerd_has systemd_cgroup true || containerd_set systemd_cgroup false
  for handler in $({ containerd_value 'containerd|default_runtime_name' && containerd_table 'containerd|runtimes'; } | sed 's/[|=].*//' | sort -u); do
    handler="containerd|runtimes|$handler"
    shim=$(containerd_value "$handler|runtime_type")
    case $shim in '' | io.containerd.runc.*) ;; *) continue ;; esac
    handler_cgroup=$(containerd_value "$handler|options|SystemdCgroup")
    [ "${handler_cgroup:-false}" = "$systemd_cgroup" ] || containerd_set "$handler|options|SystemdCgroup" "$systemd_cgroup"
    # Naming a runtime in a file drops its defaults.
    containerd_set "$handler|runtime_type" "\"${shim:-$RUNC_SHIM}\""
  done
}

# link_directory LINK TARGET, where the link's place has nothing or an empty directory.
link_directory() {
  { [ ! -d "$1" ] || rmdir "$1"; } && mkdir -p "${1%/*}" "$2" && ln -sT "$2" "$1"
}

# Not links: an add-on's installer writes over some of these, from a container in which a link would lead nowhere.
copy_missing_plugins() (
  set +f
  for plugin in "$1"/*; do
    if [ -f "$plugin" ] && [ ! -e "$CNI_PLUGINS/${plugin##*/}" ]; then write_file "$CNI_PLUGINS/${plugin##*/}" 755 <"$plugin"; fi
  done
)

# Network add-ons install their plugins in /opt/cni/bin. The plugins that containerd finds now must stay within its reach.
set_cni_directory() {
  cni_directories=$(containerd_value 'cni|bin_dir')
  case " $cni_directories " in *" $CNI_PLUGINS "* | *" $CNI_PLUGINS/ "*) return 0 ;; esac
  # shellcheck disable=SC2086 # a list of words
  if containerd_has 'cni|bin_dirs' "$cni_directories" &&
    try_containerd_set 'cni|bin_dirs' "$(toml_list "$CNI_PLUGINS" $cni_directories)"; then return 0; fi
  # Otherwise containerd takes one directory. If either of the two is empty, a link makes them the same.
  old_plugins=${cni_directories%/}
  if [ -z "$old_plugins" ] || [ "$(readlink -f "$old_plugins")" = "$(readlink -f "$CNI_PLUGINS")" ]; then
    :
  elif ! has_files "$old_plugins"; then
    link_directory "$old_plugins" "$CNI_PLUGINS" || :
  elif has_files "$CNI_PLUGINS" || [ ! -w "$old_plugins" ] || ! link_directory "$CNI_PLUGINS" "$old_plugins"; then
    case $old_plugins in
      /usr/lib/cni | /usr/libexec/cni) copy_missing_plugins "$old_plugins" ;;
      *) warn "containerd keeps looking for CNI plugins in $old_plugins, so the network add-on must install its own there" && return 0 ;;
    esac
  fi
  containerd_set 'cni|bin_dir' "\"$CNI_PLUGINS\""
}

set_containerd_sandbox() {
  choose_sandbox_image "$(containerd_value sandbox_image)" || return 0
  # An image that is on the disk already needs no registry.
  ! has_image "$(containerd_value sandbox_image)" || return 0
  containerd_set sandbox_image "$(json_string "$SANDBOX_IMAGE")"
}

set_containerd_registries() {
  written_for registryMirrors set_containerd_mirrors
  set_containerd_logins
}

configure_containerd() {
  read_containerd
  enable_cri
  set_cgroup_driver
  set_cni_directory
  set_containerd_sandbox
  set_containerd_registries
  # User-data and the grant write their files when containerd is running already.
  socket=$(containerd_socket)
  for settings in $(containerd_files); do
    # shellcheck disable=SC3013 # dash and BusyBox have it
    [ -S "$socket" ] && [ ! "$settings" -nt "$socket" ] || CHANGED=yes
  done
}

update_containerd() {
  find_containerd
  read_containerd
  if applies runtime; then configure_containerd; else set_containerd_registries; fi
}

containerd_serves_cri() {
  has ctr || return 0
  containerd_ctl plugins list | grep -Eq 'grpc\.v1 +cri .* ok' && return
  REASON=$(journalctl -q -o cat -b -u containerd | grep 'failed to load plugin.*cri' | tail -n 1)
  return 1
}

set_up_containerd() {
  install_containerd
  CHANGED=$TRUST_CHANGED
  configure_containerd
  start_runtime
  [ -z "$CHANGED" ] || await_containerd
}

await_containerd() {
  within 60 "waiting for containerd's CRI plugin" containerd_serves_cri
}
