# shellcheck shell=sh disable=SC2154
# Looking after systemd units.

unit_logs() {
  journalctl --no-pager -q -o cat -b -n 12 -u "$1"
}

log_of_this_run() {
  journalctl --no-pager -q -o cat "_SYSTEMD_INVOCATION_ID=$(systemctl show -p InvocationID --value "$1")"
}

# Of the program's own lines, not systemd's about it, and of its last run that exited: a newer one may not have got as far.
last_complaint() {
  if has software_complaint && software_complaint | grep .; then return; fi
  complaining=${1%.service}.service
  exited_run=$(journalctl -q -b -n 1 -o export "UNIT=$complaining" COMMAND=ExecStart | sed -n 's/^INVOCATION_ID=//p')
  journalctl --no-pager -q -o cat -b -n 200 "_SYSTEMD_UNIT=$complaining" ${exited_run:+"_SYSTEMD_INVOCATION_ID=$exited_run"} |
    awk 'NF { last = $0 } tolower($0) ~ /error|fatal|failed/ { complaint = $0 } END { print complaint == "" ? last : complaint }' |
    grep . || unit_logs "$1" | tail -n 1
}

fail_as_exiting() {
  fail "$1 keeps exiting: $(last_complaint "$1" | cut -c 1-600)${SOFTWARE_HINT:+ $SOFTWARE_HINT}"
}

# A program that rejects a setting exits at once and for ever, and otherwise only a long timeout would tell.
fail_if_restarting() {
  restarts=$(systemctl show -p NRestarts --value "$1")
  # The count may include restarts from before the unit had its settings.
  [ "${restarts:=0}" -ge "${restarts_before:=$restarts}" ] || restarts_before=$restarts
  [ $((restarts - restarts_before)) -lt 5 ] || fail_as_exiting "$1"
  if has software_respawns && [ "$(software_respawns)" -ge 5 ]; then fail_as_exiting "$KJ_SOFTWARE's kubelet"; fi
}

# watch_unit UNIT CHECK...
watch_unit() {
  watched=$1
  shift
  until "$@"; do
    fail_if_restarting "$watched"
    pause 0.5
  done
}
