# shellcheck shell=sh disable=SC2154
# module: child-kubelet
# needs: units
# defines: software_process software_respawns software_complaint
# k0s and RKE2 run the kubelet as a child, and start it again when it exits. Their own unit stays active all the while.

software_process() (
  main=$(systemctl show -p MainPID --value "$SOFTWARE_UNIT")
  # A k0s controller may have no kubelet.
  if [ -n "${KJ_WITHOUT_NODE:-}" ]; then echo "$main" && exit; fi
  set +f
  grep -ls "^PPid:[[:space:]]*$main\$" /proc/[0-9]*/status | xargs -r grep -ls '^Name:[[:space:]]*kubelet$' | cut -d/ -f3
)

software_respawns() {
  log_of_this_run "$SOFTWARE_UNIT" | grep -Ec 'Kubelet exited|msg="respawning in .* component=kubelet'
}

# RKE2 keeps the kubelet's output in a file. k0s wraps each line of it in one of its own.
software_complaint() {
  [ "$(software_respawns)" -gt 0 ] || return 0
  {
    tail -n 2000 "/var/lib/rancher/$KJ_SOFTWARE/agent/logs/kubelet.log" 2>/dev/null || :
    log_of_this_run "$SOFTWARE_UNIT" | sed -n 's/\\"/"/g; s/.* msg="\(.*\)" component=kubelet stream=.*/\1/p'
  } | grep -E '^(Error:|panic:|F[0-9]{4} )|"command failed"|"Failed to start' | tail -n 1
}
