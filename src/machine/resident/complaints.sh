# shellcheck shell=sh disable=SC2154
# module: complaints
# defines: unit_logs unit_complaint
# What a systemd unit has said in the journal.

unit_logs() {
  journalctl --no-pager -q -o cat -b -n 12 -u "$1"
}

# Of the program's own lines, not systemd's about it, and of its last run that exited: a newer one may not have got as far.
unit_complaint() {
  complaining=${1%.service}.service
  exited_run=$(journalctl -q -b -n 1 -o export "UNIT=$complaining" COMMAND=ExecStart | sed -n 's/^INVOCATION_ID=//p')
  journalctl --no-pager -q -o cat -b -n 200 "_SYSTEMD_UNIT=$complaining" ${exited_run:+"_SYSTEMD_INVOCATION_ID=$exited_run"} |
    awk 'NF { last = $0 } tolower($0) ~ /error|fatal|failed/ { complaint = $0 } END { print complaint == "" ? last : complaint }' |
    grep . || unit_logs "$1" | tail -n 1
}
