# shellcheck shell=sh disable=SC2154,SC2034
# module: dnf
# needs: basics helpers repositories rpm system
# defines: dnf_install dnf_packages_of dnf_containerd_version dnf_add_docker_repository dnf_repository_directory
# defines: dnf_list_repository
# The family of Fedora, Red Hat and its rebuilds, and Amazon Linux.

dnf_install() {
  # A repository holds its packages by excluding them, and so do images with their kernel. This lifts that for one command.
  case " $*" in *=* | *' kernel-'*modules-extra-*)
    if has dnf5; then dnf_lift='--setopt=disable_excludes=*'; else dnf_lift=--disableexcludes=all; fi
    ;;
  esac
  # shellcheck disable=SC2046 # one package a word
  timeout 3600 dnf install -y ${dnf_lift:+"$dnf_lift"} $(printf '%s\n' "$@" | tr '=' -)
}

# CRI-O's package does not ask for the SELinux policy, without which no container starts.
dnf_packages_of() {
  if [ "$1" = crio ]; then echo container-selinux cri-o; else rpm_packages_of "$1"; fi
}

# Fedora and Amazon Linux package it; Red Hat and its rebuilds do not.
dnf_containerd_version() {
  case " $(os_release ID) $(os_release PLATFORM_ID)" in
    *platform:el* | ' rhel '* | ' centos '* | ' rocky '* | ' almalinux '* | ' ol '*) ;;
    *) echo "$1" ;;
  esac
}

dnf_add_docker_repository() {
  add_repository docker-ce "$1/centos/\$releasever/\$basearch/stable" "$1/centos/gpg" "$2"
}

dnf_repository_directory() {
  echo /etc/yum.repos.d
}

# A repository that is out of reach would otherwise stop every dnf command.
dnf_list_repository() {
  update_file "$rpm_file" 644 "$rpm_entry
skip_if_unavailable=1${REPOSITORY_HELD:+
exclude=$REPOSITORY_HELD}"
}
