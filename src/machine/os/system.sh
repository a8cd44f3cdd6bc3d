# shellcheck shell=sh
# module: system
# defines: os_release program_directory
# What differs between Linux distributions.

# os_release NAME prints that field.
os_release() {
  sed -n "s/^$1=//p" /etc/os-release | tr -d "\"'"
}

# Flatcar's /usr/local is read-only.
program_directory() {
  if [ -w /usr/local ]; then echo /usr/local/bin; else echo /opt/bin; fi
}
