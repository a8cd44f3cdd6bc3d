# shellcheck shell=sh disable=SC2154,SC2034
# module: state
# needs: comeback copies helpers log node own-cluster owner redact requirements resident resume service start
# defines: new_machine_key open_secret_run load_machine_key has_boots_left resume_at_next_boot forget_resume
# defines: mark_joined begin
# What the machine remembers: its key while a join is unfinished, and afterwards that it has joined.

new_machine_key() {
  od -An -v -N32 -tx1 /dev/urandom | tr -d ' \n'
}

# For an action that holds the pass.
open_secret_run() {
  open_run
  # Secrets pass through these, and a file keeps its mode when it is written again.
  mkdir "$SERVICE_DIR" "$KJ_RUN/reporter"
  (umask 077 && cd "$KJ_RUN" && touch log secrets answer request service/answer service/body service/request reporter/body reporter/request)
  open_log
  keep_secret "$KJ_PASS"
  keep_secret "$KJ_PROXY_PASSWORD"
  # Until the machine's own key is loaded, this one lets it report a refusal.
  MACHINE_KEY=$(new_machine_key)
}

load_machine_key() {
  if ! grep -Eqsx '[0-9a-f]{64}' "$STATE/machine-key"; then
    new_machine_key | write_file "$STATE/machine-key" 600
    sync "$OWNER_RECORD" "$NODE_RECORD" "$GUARD" "$STATE/machine-key" "$STATE" 2>/dev/null || :
  fi
  MACHINE_KEY=$(cat "$STATE/machine-key")
  keep_secret "$MACHINE_KEY"
}

has_boots_left() {
  [ ! -e "$STATE/boots" ] || [ "$(wc -l <"$STATE/boots")" -lt "$MAX_BOOTS" ]
}

# A stub that was piped to the shell, or is from an earlier release, has not saved itself.
resume_at_next_boot() {
  has_boots_left || return 0
  [ -e "$RESUME_LINK" ] && [ "$(cat "$STATE/resume" 2>/dev/null)" = "${KJ_STUB%?}" ] && return
  mkdir -p "${RESUME_LINK%/*}"
  printf '%s' "$KJ_STUB" | arm_resume
}

forget_resume() {
  if [ -e /etc/systemd/system/kubejoin-start.service ]; then
    # Unless it is what runs this, it is waiting for cloud-init to end.
    systemctl -q is-active kubejoin-start || systemctl stop --no-block kubejoin-start || :
    rm -f "${RESUME_LINK%/*}/kubejoin-start.service" /etc/systemd/system/kubejoin-start.service
  fi
  rm -rf "$RESUME_LINK" /etc/systemd/system/kubejoin-resume.service "$STATE/resume" "$STATE/boots" "$STATE/done"
}

# The mark is a link to the node's credential, so a reset that removes the credential unmarks the machine.
mark_joined() {
  ln -sf "$SOFTWARE_CREDENTIAL" "$KJ_JOINED"
  forget_resume
  rm -rf "$STATE/machine-key" "$STATE/verified" "$STATE/copy" "$STATE/control-plane" "$STATE/reported-name" "$STATE/set-aside" "$STATE/seed"
}

stop_if_joined() {
  refuse_other_role
  install_reset
  refuse_other_cluster
  has_finished_join || return 0
  refuse_unrecorded_copy
  begin_comeback
  [ -z "$COPY_OF" ] || return 0
  confirmed=$(sh "$NODE_PROGRAM" confirm-joined "$KJ_GRANT" 2>&1 3>&- 9>&-) || fail "$confirmed"
  mark_joined
  say "$confirmed"
  exit 0
}

begin() {
  printf '%s\n' "$KJ_CLUSTER_CA" >"$KJ_RUN/cluster-ca.pem"
  place_reset
  examine_disk
  [ -n "$COPY_OF" ] || stop_if_joined
  choose_architecture
  require_systemd
  refuse_in_use
  BEGUN=yes
  find "$STATE" -maxdepth 1 -name 'joined-*' -exec rm -f {} +
  guess_name
  note_name
  if [ -z "$COPY_OF" ]; then
    install_guard
    load_machine_key
  fi
  resume_at_next_boot
  choose_no_proxy
  start_reporter
}
