# shellcheck shell=sh disable=SC2154,SC2034
# module: zypper
# needs: helpers packages rpm
# defines: zypper_install zypper_containerd_version zypper_add_docker_repository zypper_repository_directory
# defines: zypper_list_repository
# The family of SUSE.

# shellcheck disable=SC2086 # one package a word
zypper_install() {
  zypper_held=$(printf '%s\n' "$@" | sed -n 's/=.*//p')
  [ -z "$zypper_held" ] || zypper --non-interactive removelock $zypper_held || return
  # These mean success, with a reboot advised or with some other repository out of reach.
  timeout 3600 zypper --non-interactive install --no-recommends "$@" || case $? in 102 | 103 | 106) ;; *) return 1 ;; esac
  [ -z "$zypper_held" ] || zypper --non-interactive addlock $zypper_held
}

zypper_containerd_version() {
  echo "$1"
}

zypper_add_docker_repository() {
  fail "Docker has no packages for this system. Put containerd in the image."
}

zypper_repository_directory() {
  echo /etc/zypp/repos.d
}

# zypper takes its keys from rpm, and complains at every command about a repository that it cannot read.
zypper_list_repository() {
  retry "importing the key of the $REPOSITORY repository" try_packages rpm --import "$rpm_key"
  update_file "$rpm_file" 644 "$rpm_entry"
  (retry "reading the $REPOSITORY repository" try_packages zypper --non-interactive refresh "$RPM_ID") || { rm "$rpm_file" && exit 1; }
}
