# shellcheck shell=sh disable=SC2154
# module: units
# needs: complaints helpers
# defines: log_of_this_run last_complaint fail_as_exiting fail_if_restarting watch_unit other_settings
# Looking after systemd units.

log_of_this_run() {
  journalctl --no-pager -q -o cat "_SYSTEMD_INVOCATION_ID=$(systemctl show -p InvocationID --value "$1")"
}

last_complaint() {
  if software_complaint | grep .; then return; fi
  unit_complaint "$1"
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
  if [ "$(software_respawns)" -ge 5 ]; then fail_as_exiting "$KJ_SOFTWARE's kubelet"; fi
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

# The files, other than ours, from which the node software takes flags and settings.
other_settings() (
  set +f
  # shellcheck disable=SC2086 # patterns
  { systemctl show -p FragmentPath -p DropInPaths -p EnvironmentFiles --value "$SOFTWARE_UNIT" && echo ${SOFTWARE_SETTINGS:-}; } |
    tr ' ' '\n' | grep '^/' | grep -vxF "${SOFTWARE_ADDRESS_FILE:-}" | grep -v '/kubejoin[^/]*$'
)
