# shellcheck shell=sh
# Runs on the host, for the pod of `node update`, with the update's script as its input. The work is a unit of its own,
# so it goes on when the container runtime restarts or the pod is deleted.
set -eu
umask 077
work=/run/kubejoin-update

await_unit() {
  while systemctl -q is-active kubejoin-update; do sleep 1; done
}

# An interrupted command may have left one running.
await_unit
rm -rf "$work"
mkdir "$work"
cat >"$work/script"
printf '%s\n' "exec <$work/script >$work/log 2>&1" "rm $work/script" sh "echo \$? >$work/status" >"$work/run"
systemd-run -q --collect --unit kubejoin-update /bin/sh "$work/run" || { rm -r "$work" && exit 1; }
await_unit
# A pod's termination message has at most 4096 bytes. The cause of a failure comes before its details.
head -c 4000 "$work/log"
status=$(cat "$work/status" 2>/dev/null) || status=1
rm -r "$work"
exit "$status"
