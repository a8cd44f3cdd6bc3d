# shellcheck shell=sh
# module: system
# defines: os_release
# What differs between Linux distributions.

# os_release NAME prints that field.
os_release() {
  sed -n "s/^$1=//p" /etc/os-release | tr -d "\"'"
}
