# shellcheck shell=sh disable=SC2154,SC2034
# module: mirrors
# when: KJ_REGISTRY_MIRRORS KJ_REGISTRIES
# needs: helpers
# defines: write_containerd_mirrors
# Registry mirrors, for every node software that runs containerd.

# containerd_hosts FILE MIRROR... prints the file with the mirrors that it lacks before its own hosts.
containerd_hosts() (
  file=$1
  shift
  [ ! -f "$file" ] || sed '/^[[:space:]]*\[/,$d' "$file" | awk 1
  for mirror in "$@"; do
    ! grep -qsF -e "[host.\"$mirror\"]" -e "[host.'$mirror']" "$file" || continue
    printf '[host."%s"]\n  capabilities = ["pull", "resolve"]\n' "$mirror"
    # A mirror that names its own API root must not get /v2 added again.
    case $mirror in *://*/v2/?*) echo '  override_path = true' ;; esac
  done
  [ ! -f "$file" ] || sed -n '/^[[:space:]]*\[/,$p' "$file"
)

# write_containerd_mirrors DIRECTORY MIRRORS, where each line of the mirrors is a registry and its URLs.
write_containerd_mirrors() (
  printf '%s\n' "$2" | while read -r registry mirrors; do
    [ -n "$registry" ] || continue
    hosts=$1/$registry/hosts.toml
    # shellcheck disable=SC2086 # one mirror a word
    update_file "$hosts" "$(stat -c %a "$hosts" 2>/dev/null || echo 644)" "$(containerd_hosts "$hosts" $mirrors)"
  done
)
