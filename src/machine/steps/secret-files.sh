# shellcheck shell=sh disable=SC2154,SC2034
# module: secret-files
# needs: files helpers
# uses: containerd-logins
# defines: has_other_secrets begin_records record_file record_own_file is_recorded keep_copy adopt_old_secrets
# defines: hide_agent_logins
# Writing files that hold a secret, each with the record that lets it be undone. ../resident/files.sh has the record's form.

# Prints all that decides which secrets this run writes, and where.
secrets_wanted() {
  printf '%s\n' "$KJ_REFERENCES" "$KJ_SECRET_FILES" "$KJ_REGISTRIES" "$KJ_REGISTRY_MIRRORS" "$KJ_PROXY_USER" \
    "${KJ_PROXY_PASSWORD:+password}" "$KJ_SOFTWARE $KJ_SKIP_PREPARE ${KJ_RUNTIME:-}"
}

# A second attempt under the same grant only writes its files again, so that nothing is restarted for them.
has_other_secrets() {
  [ -d "$FILE_RECORDS" ] && [ "$(cat "$FILE_RECORDS/wanted" 2>/dev/null)" != "$(secrets_wanted)" ]
}

begin_records() {
  [ ! -d "$FILE_RECORDS" ] || return 0
  mkdir -p "${FILE_RECORDS%/*}"
  mkdir -m 700 "$FILE_RECORDS"
  secrets_wanted >"$FILE_RECORDS/wanted"
}

# record_file PATH [UNIT] comes before a write, and sets RECORD.
record_file() {
  find_record "$1"
  if [ ! -e "$RECORD/path" ]; then
    begin_records
    rm -rf "$RECORD" && mkdir "$RECORD"
    [ ! -f "$1" ] && [ ! -L "$1" ] || cp -a "$1" "$RECORD/original"
    printf '%s\n' "$1" | write_file "$RECORD/path" 600
    sync "$RECORD/path" "$RECORD" 2>/dev/null || :
  fi
  [ -z "${2:-}" ] || echo "$2" >"$RECORD/unit"
}

# record_own_file PATH [UNIT] is for a file that has nothing to go back to, such as a program's copy of a secret.
record_own_file() {
  record_file "$@"
  rm -f "$RECORD/original"
}

is_recorded() {
  find_record "$1"
  [ -e "$RECORD/path" ]
}

# keep_copy PATH COPY saves a file before its first change.
keep_copy() {
  [ -e "$1" ] && [ ! -e "$2" ] || return 0
  if is_recorded "$1"; then record_own_file "$2"; fi
  mkdir -p "${2%/*}" && cp -p "$1" "$2"
}

# Release 0.1.0 kept no record. This makes one for what it wrote, and must run while its kubejoin-reset is still there.
adopt_old_secrets() (
  [ -f "$RESET" ] && ! grep -q FILE_RECORDS "$RESET" || exit 0
  set +f
  for environment in /etc/kubejoin/*-proxy.env; do
    grep -qs '://[^/]*:[^/]*@' "$environment" || continue
    unit=${environment##*/} && unit=${unit%-proxy.env}
    record_own_file "$environment" "$unit"
    record_own_file "/etc/systemd/system/$unit.service.d/kubejoin-proxy.conf"
  done
  for logins in /etc/crio/kubejoin-auth.json /etc/k0s/containerd.d/kubejoin-logins.toml; do
    [ ! -f "$logins" ] || record_own_file "$logins"
  done
  for logins in /var/lib/kubelet/config.json /var/snap/microk8s/common/var/lib/kubelet/config.json; do
    ! grep -qs '"kubejoin": {}' "$logins" || record_own_file "$logins"
  done
  adopt_containerd_logins
  # The grant may have been edited since. A file from well before the join, which wrote kubejoin-reset first, is not ours.
  printf '%s\n' "$KJ_SECRET_FILES" | while IFS=: read -r _ _ path; do
    [ ! -f "$path" ] || [ $(($(stat -c %Y "$RESET") - $(stat -c %Y "$path"))) -gt 600 ] || record_own_file "$path"
  done
  for program in k3s rke2; do
    logins=/etc/rancher/$program/registries.yaml
    if grep -qsx '# Written by kubejoin' "$logins" && grep -q '^ *auth: ' "$logins"; then record_own_file "$logins"; fi
    if is_recorded "$logins"; then hide_agent_logins "$program"; fi
  done
  # That release may have written its files for another grant, and in other places than this one does.
  [ ! -d "$FILE_RECORDS" ] || echo 'an earlier release' >>"$FILE_RECORDS/wanted"
)

# hide_agent_logins PROGRAM. k3s and RKE2 copy the logins to a file that some releases let anyone read. They close their
# directory only if they make it themselves, and an image that brings container images has made it already.
hide_agent_logins() {
  mkdir -p "/var/lib/rancher/$1/agent/etc/containerd"
  chmod 700 "/var/lib/rancher/$1/agent/etc/containerd"
  record_own_file "/var/lib/rancher/$1/agent/etc/containerd/config.toml"
}
