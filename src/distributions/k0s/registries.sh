# shellcheck shell=sh disable=SC2154,SC2034
# module: k0s-registries
# when: KJ_REGISTRY_MIRRORS KJ_REGISTRIES
# needs: helpers registries toml written
# uses: mirrors
# defines: k0s_write_registries
# The grant's mirrors and registry credentials, for k0s.

K0S_HOSTS=/etc/k0s/containerd.d/certs.d

k0s_write_registries() {
  # Before 1.36, k0s copies containerd's drop-ins to a file that anyone can read, so no login goes in one.
  give_kubelet_logins /var/lib/k0s/kubelet
  [ -n "$KJ_REGISTRY_MIRRORS" ] || { [ -n "$KJ_REGISTRIES" ] && ! has_own_registry_settings; } || return 0
  k0s_write_hosts
  printf '%s\nconfig_path = "%s"\n' "$KJ_K0S_REGISTRY_SECTION" "$K0S_HOSTS" |
    written_for registryMirrors write_file /etc/k0s/containerd.d/kubejoin-mirrors.toml 644
}

# Our directory of hosts would displace the machine's own, and containerd refuses one beside settings of the older kind.
has_own_registry_settings() {
  find /etc/k0s/containerd.d -maxdepth 1 -name '*.toml' ! -name 'kubejoin-*' -exec cat {} + 2>/dev/null |
    grep -vF "$K0S_HOSTS" | grep -Eq 'config_path|mirrors|\.tls'
}

# The kubelet's logins reach neither mirrors nor the sandbox image, so containerd sends them as a header. A registry is
# listed as its own last mirror. If it refuses that login, containerd then tries it with the pod's own.
k0s_write_hosts() (
  listed=$KJ_REGISTRY_MIRRORS
  for host in $(each_login '%s%.0s\n' | grep -Ev '(^|\.)docker\.io$'); do
    listed=$(printf '%s\n' "$listed" |
      awk -v host="$host" '$1 == host { $0 = $0 " https://" host; found = 1 } NF; END { if (!found) print host, "https://" host }')
  done
  [ -n "$listed" ] || exit 0
  written_for registryMirrors write_containerd_mirrors "$K0S_HOSTS" "$listed"
  printf '%s\n' "$listed" | while read -r registry mirrors; do
    for mirror in $mirrors; do
      for login in $(each_login '%s=%s\n'); do
        case $mirror/ in *"://${login%%=*}/"*) ;; *) continue ;; esac
        toml_with "host|$mirror|header|Authorization" "\"Basic ${login#*=}\"" <"$K0S_HOSTS/$registry/hosts.toml" >"$KJ_RUN/hosts"
        write_logins "$K0S_HOSTS/$registry/hosts.toml" <"$KJ_RUN/hosts"
      done
    done
  done
)
