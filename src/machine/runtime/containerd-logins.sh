# shellcheck shell=sh disable=SC2154,SC2034
# module: containerd-logins
# when: KJ_CONTAINERD_LOGINS
# needs: basics containerd-files containerd-settings files registries secret-files toml
# defines: set_containerd_logins adopt_containerd_logins
# Giving the host's containerd the grant's registry credentials.

write_containerd_logins() {
  write_logins "$1" containerd
}

set_containerd_logins() {
  give_containerd_version
  WRITE_SETTINGS=write_containerd_logins
  for login in $(each_login '%s=%s\n'); do containerd_set "registry|configs|${login%%=*}|auth|auth" "\"${login#*=}\""; done
  WRITE_SETTINGS=write_keeping_mode
}

# For adopt_old_secrets. A login is ours if it is for one of the grant's registries, and the file lacked it before our first edit.
adopt_containerd_logins() (
  has containerd || exit 0
  set -f
  find_containerd
  for settings in $(containerd_files); do
    before=/etc/containerd/${settings##*/}.before-kubejoin
    [ -f "$before" ] || continue
    for host in $(printf '%s\n' "$KJ_REGISTRIES" | cut -d' ' -f1); do
      login=$(toml_flatten <"$settings" | grep -F "|configs|$host|auth|auth=" | cut -d= -f2-)
      if [ -z "$login" ] || printf '%s\n' "$login" | grep -qFf - "$before"; then continue; fi
      record_own_file "$(readlink -f "$settings")" containerd
      printf '%s\n' "$login" | scan_words print >>"$RECORD/words"
      : >"$RECORD/settings"
    done
  done
)
