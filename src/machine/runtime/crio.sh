# shellcheck shell=sh disable=SC2154,SC2034
# module: crio
# when: KJ_WITH_CRIO
# needs: basics helpers packages repositories runtime toml written
# uses: registries
# defines: configure_crio set_up_crio
# Installing CRI-O, and making it agree with the kubelet.

# CRI-O reads this directory in the order of its names, and the last value counts.
CRIO_CONFIG=/etc/crio/crio.conf.d/zz-kubejoin.conf
CRIO_LOGINS=/etc/crio/kubejoin-auth.json

install_crio() {
  ! has crio || return 0
  add_versioned_repository cri-o "$KJ_CRIO_REPOSITORY" "$KJ_CRIO_KEY"
  # shellcheck disable=SC2046 # one package a word
  install_packages $(os packages_of crio)
}

# Prints a setting of the machine's own files.
crio_value() (
  set +f
  LC_ALL=C
  for file in /etc/crio/crio.conf /etc/crio/crio.conf.d/*; do
    if [ -f "$file" ] && [ "$file" != "$CRIO_CONFIG" ]; then toml_flatten <"$file"; fi
  done | flat_value "crio|$1"
)

crio_registries() {
  printf '%s\n' "$KJ_REGISTRY_MIRRORS" | while read -r registry mirrors; do
    printf '[[registry]]\nlocation = "%s"\n' "$registry"
    for mirror in $mirrors; do
      printf '[[registry.mirror]]\nlocation = "%s"\n' "$(echo "${mirror#*://}" | sed 's|/v2/|/|; s|/$||')"
      # CRI-O's only way to say "plain HTTP".
      case $mirror in http:*) echo 'insecure = true' ;; esac
    done
  done
}

crio_settings() {
  printf '[crio.runtime]\ncgroup_manager = "%s"\nconmon_cgroup = "pod"\n' "$KJ_CGROUP_DRIVER"
  # shellcheck disable=SC2046 # a list of words
  printf '\n[crio.network]\nplugin_dirs = %s\n' "$(toml_list "$CNI_PLUGINS" $(crio_value 'network|plugin_dirs'))"
  printf '\n[crio.image]\n'
  [ -z "$KJ_REGISTRIES" ] || printf 'global_auth_file = "%s"\n' "$CRIO_LOGINS"
  crio_pause=$(crio_value 'image|pause_image')
  if choose_sandbox_image "${crio_pause:-registry.k8s.io/pause:3.10}"; then
    printf 'pause_image = %s\n' "$(json_string "$SANDBOX_IMAGE")"
  fi
}

configure_crio() {
  # The file's name in earlier releases.
  rm -f /etc/crio/crio.conf.d/90-kubejoin.conf
  update_file "$CRIO_CONFIG" 644 "$(crio_settings)"
  [ -z "$KJ_REGISTRY_MIRRORS" ] ||
    written_for registryMirrors update_file /etc/containers/registries.conf.d/90-kubejoin.conf 644 "$(crio_registries)"
  give_crio_logins "$CRIO_LOGINS"
}

set_up_crio() {
  install_crio
  CHANGED=$TRUST_CHANGED
  configure_crio
  start_runtime
}
