# shellcheck shell=sh disable=SC2154,SC2034
# dnf and zypper, for packages.sh and repositories.sh.

dnf_install() {
  # A repository holds its packages by excluding them, and so do images with their kernel. This lifts that for one command.
  case " $*" in *=* | *' kernel-modules-extra-'*)
    if has dnf5; then dnf_lift='--setopt=disable_excludes=*'; else dnf_lift=--disableexcludes=all; fi
    ;;
  esac
  # shellcheck disable=SC2046 # one package a word
  timeout 3600 dnf install -y ${dnf_lift:+"$dnf_lift"} $(printf '%s\n' "$@" | tr '=' -)
}

# shellcheck disable=SC2086 # one package a word
zypper_install() {
  zypper_held=$(printf '%s\n' "$@" | sed -n 's/=.*//p')
  [ -z "$zypper_held" ] || zypper --non-interactive removelock $zypper_held || return
  # These mean success, with a reboot advised or with some other repository out of reach.
  timeout 3600 zypper --non-interactive install --no-recommends "$@" || case $? in 102 | 103 | 106) ;; *) return 1 ;; esac
  [ -z "$zypper_held" ] || zypper --non-interactive addlock $zypper_held
}

rpm_repository_directory() {
  if [ "$PACKAGE_MANAGER" = dnf ]; then echo /etc/yum.repos.d; else echo /etc/zypp/repos.d; fi
}

# Sets RPM_ID to a name that none of the image's own repositories has, and tells whether one of those has the URL.
rpm_has_repository() {
  rpm_directory=$(rpm_repository_directory)
  rpm_files=$(find "$rpm_directory" -maxdepth 1 -name '*.repo' 2>/dev/null | while read -r file; do
    grep -qxF "gpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-$REPOSITORY" "$file" || { echo "[file $file]" && cat "$file" && echo; }
  done)
  case $rpm_files in *"[$REPOSITORY]"* | *"/$REPOSITORY.repo]"*) RPM_ID=kubejoin-$REPOSITORY ;; *) RPM_ID=$REPOSITORY ;; esac
  printf '%s\n' "$rpm_files" '[end]' | tr -d ' \t\r' | plain_urls | awk -v wanted="baseurl=$REPOSITORY_URL" '
    /^\[/ { if (listed && !off) found = 1; listed = off = 0 }
    $0 == wanted { listed = 1 }
    tolower($0) ~ /^enabled=(0|false|no)/ { off = 1 }
    END { exit !found }'
}

# Newer releases of rpm refuse an expired key, and say so when they import it. Older ones never look.
rpm_add_repository() {
  printf '%s\n' "$1" >"$KJ_RUN/trial.asc"
  mkdir -p "$KJ_RUN/rpmdb"
  LC_ALL=C rpmkeys --dbpath "$KJ_RUN/rpmdb" --import "$KJ_RUN/trial.asc" >"$KJ_RUN/packages" 2>&1 || :
  rm -r "$KJ_RUN/rpmdb"
  ! is_fault signature '(ertificate|primary key).*(expired|not live)' || { REASON="the key has expired" && return 1; }
  rpm_key=/etc/pki/rpm-gpg/RPM-GPG-KEY-$REPOSITORY
  update_file "$rpm_key" 644 "$1"
  rpm_file=$(rpm_repository_directory)/$RPM_ID.repo
  rpm_entry="[$RPM_ID]
name=$REPOSITORY
baseurl=$REPOSITORY_SOURCE
enabled=1
gpgcheck=1
gpgkey=file://$rpm_key"
  "${PACKAGE_MANAGER}_list_repository"
}

# A repository that is out of reach would otherwise stop every dnf command.
dnf_list_repository() {
  update_file "$rpm_file" 644 "$rpm_entry
skip_if_unavailable=1${REPOSITORY_HELD:+
exclude=$REPOSITORY_HELD}"
}

# zypper takes its keys from rpm, and complains at every command about a repository that it cannot read.
zypper_list_repository() {
  retry "importing the key of the $REPOSITORY repository" try_packages rpm --import "$rpm_key"
  update_file "$rpm_file" 644 "$rpm_entry"
  (retry "reading the $REPOSITORY repository" try_packages zypper --non-interactive refresh "$RPM_ID") || { rm "$rpm_file" && exit 1; }
}
