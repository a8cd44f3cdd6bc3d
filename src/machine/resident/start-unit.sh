# shellcheck shell=sh
# cloud-init does not get to the stub if the user's own commands reboot first, or if /var is mounted noexec. This unit
# then runs it. Once the stub has saved itself, kubejoin-resume.service takes over, and the script removes this one.

printf '%s\n' '[Unit]' 'After=multi-user.target cloud-final.service' 'ConditionPathExists=!/var/lib/kubejoin/resume' \
  '[Service]' "ExecStart=/bin/sh $(realpath /var/lib/cloud/instance)/scripts/zz-kubejoin" StandardOutput=journal+console RemainAfterExit=yes \
  '[Install]' WantedBy=multi-user.target >/etc/systemd/system/kubejoin-start.service
# Without that mode, systemd would queue the early boot's mounts again, and the boot would wait for them.
systemctl -q enable --now --no-block --no-reload --job-mode=ignore-requirements kubejoin-start
