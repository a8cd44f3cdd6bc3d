# shellcheck shell=sh disable=SC2034
# module: resume
# defines: arm_resume
# cloud-init runs user-data once, so a unit carries an unfinished join over a reboot. The stub holds this too.

STATE=/var/lib/kubejoin
RESUME_LINK=/etc/systemd/system/multi-user.target.wants/kubejoin-resume.service
MAX_BOOTS=5

# Takes the stub on its input.
arm_resume() (
  printf '%s\n' '[Unit]' Wants=network-online.target After=network-online.target '[Service]' \
    "ExecStart=/bin/sh $STATE/resume" StandardOutput=journal+console RemainAfterExit=yes >/etc/systemd/system/kubejoin-resume.service
  umask 077
  # The saved stub comes last, because it is what tells kubejoin-start.service to stand down.
  ln -sf ../kubejoin-resume.service "$RESUME_LINK" && mkdir -p "$STATE" && cd "$STATE" && cat >stub && mv stub resume
)
