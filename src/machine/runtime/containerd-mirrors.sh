# shellcheck shell=sh disable=SC2154,SC2034
# module: containerd-mirrors
# when: KJ_REGISTRY_MIRRORS
# needs: containerd-files containerd-settings helpers toml
# uses: mirrors
# defines: set_containerd_mirrors
# Giving the host's containerd the grant's registry mirrors.

# shellcheck disable=SC2046,SC2086 # lists of words
set_containerd_mirrors() {
  # containerd refuses a hosts directory beside settings of this older kind, so ours join them.
  if containerd_has 'registry|config_path' '' && containerd_table registry | grep -Eq '^(mirrors\||configs\|[^|]*\|tls\|)'; then
    while read -r registry mirrors; do
      endpoints="registry|mirrors|$registry|endpoint"
      containerd_set "$endpoints" "$(toml_list $mirrors $(containerd_value "$endpoints"))"
    done <<MIRRORS
$KJ_REGISTRY_MIRRORS
MIRRORS
    return
  fi
  hosts_path=$(containerd_value 'registry|config_path')
  : "${hosts_path:=/etc/containerd/certs.d}"
  hosts_directory=${hosts_path%%:*}
  # From 2.1, containerd's usual way to pull takes a list of directories for the name of one.
  if containerd_has use_local_image_pull false && [ "$hosts_path" != "$hosts_directory" ]; then
    other_hosts=
    for directory in $(echo "${hosts_path#*:}" | tr : ' '); do ! has_files "$directory" || other_hosts=yes; done
    if [ -z "$other_hosts" ] || ! try_containerd_set use_local_image_pull true; then hosts_path=$hosts_directory; fi
  fi
  containerd_set 'registry|config_path' "\"$hosts_path\""
  write_containerd_mirrors "$hosts_directory" "$KJ_REGISTRY_MIRRORS"
}
