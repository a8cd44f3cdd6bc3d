# shellcheck shell=sh disable=SC2154,SC2034
# module: undo
# needs: files going-back helpers owner system warnings written
# defines: undo_dropped
# Undoing what the grant has changed or dropped. The steps that follow write what it has now.

# undo_unless_changed RECORD fails if someone has changed the file, which then stays.
undo_unless_changed() {
  RECORD=$1 undone=$(cat "$1/path")
  if [ -f "$undone" ] && [ ! -e "$1/settings" ] && ! is_as_written "$undone"; then
    warn "$undone stays as it is, because someone has changed it since kubejoin wrote it"
    return 1
  fi
  { save_earlier "$undone" && undo_record "$1"; } || fail "cannot undo $undone"
}

# is_listed RECORD FILES, where each line of the files is MODE:SOURCE:PATH.
is_listed() {
  printf '%s\n' "$2" | cut -d: -f3- | grep -qxFf "$1/path"
}

# undo_written FIELD [FILES_TO_KEEP]
undo_written() {
  for record in $(records_in "$WRITTEN/$1"); do
    is_listed "$record" "${2:-}" || undo_unless_changed "$record" || rm -rf "$record"
  done
}

# A changed file keeps its record, so that a reset still looks for the secret in it.
undo_secret_files() {
  for record in $(records_in "$FILE_RECORDS"); do
    [ ! -e "$record/words" ] || [ -e "$record/settings" ] || is_listed "$record" "$KJ_SECRET_FILES" ||
      undo_unless_changed "$record" || :
  done
}

# The logins were written last, over the mirrors.
undo_registries() {
  for record in $(records_in "$FILE_RECORDS"); do [ ! -e "$record/settings" ] || undo_unless_changed "$record"; done
  undo_written registryMirrors
}

# claim_written FIELD FILE...
claim_written() {
  WRITING_FOR=$1
  shift
  for claimed in "$@"; do
    [ ! -f "$claimed" ] || { note_before_write "$claimed" && note_after_write "$claimed" 644; }
  done
}

# Earlier releases kept no such records. Only the files that have kubejoin's name are known to be theirs.
claim_earlier_files() (
  set +f
  claim_written proxy /etc/kubejoin/*-proxy.env /etc/systemd/system/*.service.d/kubejoin-proxy.conf
  claim_written registryMirrors /etc/containers/registries.conf.d/90-kubejoin.conf /etc/k0s/containerd.d/kubejoin-mirrors.toml
  claim_written caCertificates /usr/local/share/ca-certificates/kubejoin-*.crt /etc/pki/*trust/anchors/kubejoin-*.pem \
    /etc/pki/ca-trust/source/anchors/kubejoin.crt
  [ "$(os_release ID)" != flatcar ] || claim_written caCertificates /etc/ssl/certs/kubejoin-*.pem
)

undo_dropped() {
  ! applies unrecorded || claim_earlier_files
  if applies registries registryMirrors; then undo_registries; fi
  if applies proxy; then undo_written proxy; fi
  if applies files; then
    undo_secret_files
    undo_written files "$KJ_FILES"
  fi
  applies caCertificates && [ -n "$KJ_CA_CERTIFICATES$(records_in "$WRITTEN/caCertificates")" ] || return 0
  : >"$EARLIER/trust"
  undo_written caCertificates
  [ -n "$KJ_CA_CERTIFICATES" ] || eval "$REFRESH_TRUST"
}
