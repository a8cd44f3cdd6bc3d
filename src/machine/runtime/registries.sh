# shellcheck shell=sh disable=SC2154,SC2034
# module: registries
# when: KJ_REGISTRIES
# needs: files helpers redact secret-files secrets
# defines: each_login give_kubelet_logins write_logins give_crio_logins
# The grant's registry credentials, in the form that each container runtime reads.

# each_login FORMAT prints the format with each registry's host and its USER:PASSWORD in base64, which needs no quoting.
# Each line of KJ_REGISTRIES is HOST FIELD USER.
each_login() {
  printf '%s\n' "$KJ_REGISTRIES" | while read -r login_host login_field login_user; do
    [ -n "$login_host" ] || continue
    login=$({ printf '%s:' "$login_user" && secret_value "$login_field"; } | base64 | tr -d '\n')
    keep_secret "$login"
    # shellcheck disable=SC2059 # the caller's format
    printf "$1" "$login_host" "$login"
  done
}

# Docker's config.json, which CRI-O and the kubelet read.
docker_logins() {
  printf '{"auths": {\n'
  each_login '  "%s": {"auth": "%s"},\n' | sed '$s/,$//'
  printf '}}\n'
}

# give_kubelet_logins ROOT_DIRECTORY is for a runtime whose settings are left alone: the kubelet sends the credentials
# with each pull. The empty entry marks the file as ours.
give_kubelet_logins() {
  [ -n "$KJ_REGISTRIES" ] || return 0
  [ ! -s "$1/config.json" ] || grep -q '"kubejoin": {}' "$1/config.json" ||
    fail "$1/config.json exists already. Put the credentials there, and remove the grant's registries."
  docker_logins | sed '1s/{/{"kubejoin": {}, /' | write_logins "$1/config.json"
}

# write_logins PATH [UNIT] writes its input, which is settings with the grant's registry logins among them.
write_logins() {
  logins_shared=
  if ! is_recorded "$1"; then
    record_file "$@"
    : >"$RECORD/settings"
  elif [ -f "$1" ] && ! is_as_written "$1"; then
    # The input may be made from the file, and what someone else has changed there must outlast the undoing.
    logins_shared=yes
  fi
  each_login '%.0s%s\n' | scan_words print >>"$RECORD/words"
  write_file "$1" 600 || return
  [ -n "$logins_shared" ] || checksum <"$1" >"$RECORD/written"
}

give_crio_logins() {
  [ -z "$KJ_REGISTRIES" ] || docker_logins | write_logins "$1"
}
