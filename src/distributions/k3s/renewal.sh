# shellcheck shell=sh disable=SC2154
# module: k3s-renewal
# when: KJ_JOINING
# needs: helpers
# defines: software_finish
# An agent's certificates last a year, and it gets new ones only when it starts. Its token is deleted by then, so it must
# start again while the old ones still work. Pods keep running meanwhile.

software_finish() {
  write_file /etc/systemd/system/kubejoin-renew.service 644 <<EOF
[Unit]
Description=Restart the $KJ_SOFTWARE agent if its certificates are over 90 days old

[Service]
Type=oneshot
ExecStart=find $AGENT_STATE -maxdepth 1 -name client-kubelet.crt -mtime +90 -exec systemctl try-restart --no-block $KJ_SOFTWARE-agent.service \\;
EOF
  write_file /etc/systemd/system/kubejoin-renew.timer 644 <<EOF
[Unit]
Description=Check the age of the $KJ_SOFTWARE agent's certificates

[Timer]
OnCalendar=daily
RandomizedDelaySec=12h

[Install]
WantedBy=timers.target
EOF
  systemctl enable --now kubejoin-renew.timer
}
