# shellcheck shell=sh disable=SC2154,SC2034
# module: rpm
# needs: helpers packages repositories
# defines: rpm_has_package rpm_packages_of rpm_modules_package rpm_versioned_paths rpm_has_repository
# defines: rpm_add_repository
# What the families whose packages are RPMs share.

rpm_has_package() {
  rpm -q --whatprovides "$1" >/dev/null 2>&1
}

rpm_packages_of() {
  case $1 in ip) echo iproute ;; conntrack) echo conntrack-tools ;; crio) echo cri-o ;; *) echo "$1" ;; esac
}

# Oracle's own kernel has packages of its own.
rpm_modules_package() {
  case $1 in *uek.*) echo "kernel-uek-modules-extra-$1" ;; *) echo "kernel-modules-extra-$1" ;; esac
}

rpm_versioned_paths() {
  REPOSITORY_PATH=rpm/ KEY_PATH=rpm/repodata/repomd.xml.key
}

# Sets RPM_ID to a name that none of the image's own repositories has, and tells whether one of those has the URL.
rpm_has_repository() {
  rpm_directory=$(os repository_directory)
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
  rpm_file=$(os repository_directory)/$RPM_ID.repo
  rpm_entry="[$RPM_ID]
name=$REPOSITORY
baseurl=$REPOSITORY_SOURCE
enabled=1
gpgcheck=1
gpgkey=file://$rpm_key"
  os list_repository
}
