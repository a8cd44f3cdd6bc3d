# shellcheck shell=sh disable=SC2154,SC2034
# module: apt
# needs: basics helpers packages repositories system
# defines: apt_has_package apt_packages_of apt_modules_package apt_versioned_paths apt_install apt_containerd_version
# defines: apt_add_docker_repository apt_has_repository apt_add_repository
# The family of Debian and Ubuntu.

apt_has_package() {
  dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'
}

apt_packages_of() {
  case $1 in ip) echo iproute2 ;; crio) echo cri-o ;; *) echo "$1" ;; esac
}

apt_modules_package() {
  echo "linux-modules-extra-$1"
}

apt_versioned_paths() {
  REPOSITORY_PATH='deb/ /' KEY_PATH=deb/Release.key
}

apt_update() {
  timeout 600 apt-get -q -o Acquire::http::Timeout=30 "$@" update >"$KJ_RUN/apt-update" 2>&1
}

apt_get() {
  DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 timeout 3600 apt-get -qy --no-install-recommends \
    --allow-change-held-packages -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

APT_FETCHED=/var/cache/apt/kubejoin

# apt_fetch_while_installing PINNED OTHERS. Kubernetes' packages are large, so they are downloaded while the runtime is unpacked.
# The download has a cache of its own, and so needs no lock. The install that follows reports any fault of either.
# shellcheck disable=SC2086 # one package a word
apt_fetch_while_installing() {
  # A power cut may have damaged what an earlier run fetched.
  [ -e "$KJ_RUN/apt-fetched" ] || { rm -rf "$APT_FETCHED" && : >"$KJ_RUN/apt-fetched"; }
  mkdir -p "$APT_FETCHED/partial"
  apt_get -o "Dir::Cache::Archives=$APT_FETCHED" -o Debug::NoLocking=1 --download-only install $1 &
  apt_get install $2
  wait
}

apt_install() (
  # A broken repository that we do not need must not stop the join, so only the install decides.
  [ -e "$KJ_RUN/apt-updated" ] || apt_update
  # A reboot may have cut an earlier run short.
  if [ -n "$(ls /var/lib/dpkg/updates)" ] || dpkg-query -W -f '${Status}\n' | grep -Evq ' (installed|config-files|not-installed)$'; then
    DEBIAN_FRONTEND=noninteractive timeout 1800 dpkg --force-confold --configure -a || apt_get --no-remove --fix-broken install || exit
  fi
  pinned='' others='' held='' cache=
  for package in "$@"; do
    case $package in *=*) pinned="$pinned $package-*" held="$held ${package%=*}" ;; *) others="$others $package" ;; esac
  done
  if [ -n "$pinned" ] && [ -n "$others" ]; then
    apt_fetch_while_installing "$pinned" "$others" >/dev/null 2>&1
    cache="-o Dir::Cache::Archives=$APT_FETCHED"
  fi
  # shellcheck disable=SC2086 # one package a word
  if ! apt_get $cache install $pinned $others >"$KJ_RUN/apt-install" 2>&1; then
    cat "$KJ_RUN/apt-install"
    # The repositories' faults explain only a package that is missing.
    ! grep -Eq 'Unable to locate|no installation candidate|was not found|not installable' "$KJ_RUN/apt-install" || cat "$KJ_RUN/apt-update"
    exit 1
  fi
  : >"$KJ_RUN/apt-updated"
  rm -rf "$APT_FETCHED"
  # shellcheck disable=SC2086 # one package a word
  [ -z "$held" ] || apt-mark hold $held
)

# Every release that is supported has 1.6, so the lists are read only if a later one is wanted.
apt_containerd_version() {
  [ "$1" != 1.6 ] || { echo "$1" && return; }
  [ -e "$KJ_RUN/apt-updated" ] || { run_packages apt_update >&2 && : >"$KJ_RUN/apt-updated"; } || :
  LC_ALL=C apt-cache policy containerd | sed -n 's/^ *Candidate: \([0-9]*:\)\{0,1\}\([0-9]\)/\2/p'
}

apt_add_docker_repository() {
  docker_system=ubuntu docker_suite=$(os_release UBUNTU_CODENAME)
  [ -n "$docker_suite" ] || docker_system=debian docker_suite=$(os_release VERSION_CODENAME)
  add_repository docker "$1/$docker_system $docker_suite stable" "$1/$docker_system/gpg" "$2"
}

# Updates, and fails only for what apt says about the repository that is being added.
apt_read_repository() {
  apt_update "$@"
  ! grep -E "$LOCK_FAULTS" "$KJ_RUN/apt-update" || return 1
  ! sed 's/%3[aA]/:/g' "$KJ_RUN/apt-update" | grep -E '^(W|E|Warning|Error):' | grep -F "$REPOSITORY_URL" |
    grep -E "$CLOCK_FAULTS|$SIGNATURE_FAULTS|$NETWORK_FAULTS"
}

apt_reaches_repository() {
  run_packages apt_read_repository "$@" || [ "$PACKAGE_FAULT" = signature ]
}

# Waits until the repository answers, and tells whether its signature holds.
apt_verifies_repository() {
  retry "reading the $REPOSITORY repository" apt_reaches_repository "$@"
  [ -z "$PACKAGE_FAULT" ]
}

# apt refuses all work when two sources give one URL different keys, so a source that the image has is used.
# apt_has_repository GRANT_KEY
apt_has_repository() {
  APT_LIST=/etc/apt/sources.list.d/$REPOSITORY.list APT_KEY=/etc/apt/keyrings/$REPOSITORY.asc
  APT_LINE="deb [signed-by=$APT_KEY] $REPOSITORY_SOURCE"
  # An earlier run may have made such a pair.
  if grep -qsxF "$APT_LINE" "$APT_LIST"; then update_file "$APT_LIST" 644 "$(grep -vxF "$APT_LINE" "$APT_LIST")"; fi
  # shellcheck disable=SC2016 # apt's own variables
  APT_LISTED=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(SOURCESENTRY)' | plain_urls |
    awk -v url="$REPOSITORY_URL" '$1 == url { sub(/:[0-9]+$/, "", $2); print $2 }' | sort -u)
  [ -n "$APT_LISTED" ] || return 1
  apt_verifies_repository && : >"$KJ_RUN/apt-updated" && return
  # The image chose its key. Only the key's expiry or the grant's own key overrules that.
  is_expired_key || [ -n "$1" ] || fail_for_signature "the key that $(comma_list "$APT_LISTED") names"
  return 1
}

# Prints a file of sources with the repository's entries turned off.
apt_without_repository() {
  # shellcheck disable=SC2016
  apt_entry='{ entry = $0; gsub(/%3[aA]/, ":", entry); ours = index(entry, url) }'
  case $1 in
    *.sources)
      awk -v url="$REPOSITORY_URL" -v RS= -v ORS='\n\n' "$apt_entry"'
        ours { gsub(/(^|\n)Enabled:[^\n]*/, ""); $0 = $0 "\nEnabled: no" } 1' "$1"
      ;;
    *) awk -v url="$REPOSITORY_URL" "$apt_entry"' ours && $1 ~ /^deb/ { printf "# " } 1' "$1" ;;
  esac
}

# The source is tried first, so that one which does not work never reaches the system's list. Unless that list has it
# under another key, one update reads it and the system's own repositories side by side.
apt_add_repository() {
  # apt reads keys as an ordinary user.
  trial_key=${APT_KEY%.asc}.new.asc
  update_file "$trial_key" 644 "$1"
  echo "deb [signed-by=$trial_key] $REPOSITORY_SOURCE" >"$KJ_RUN/trial.list"
  if [ -z "$APT_LISTED" ] && [ ! -e "$KJ_RUN/apt-updated" ]; then
    [ ! -f /etc/apt/sources.list ] || cat /etc/apt/sources.list >>"$KJ_RUN/trial.list"
    set --
  else
    set -- -o Dir::Etc::SourceParts=/dev/null
  fi
  apt_verifies_repository -o "Dir::Etc::SourceList=$KJ_RUN/trial.list" -o APT::Get::List-Cleanup=0 "$@" ||
    { rm "$trial_key" && return 1; }
  [ $# -gt 0 ] || : >"$KJ_RUN/apt-updated"
  mv "$trial_key" "$APT_KEY" || exit
  for listing in $APT_LISTED; do update_file "$listing" "$(stat -c %a "$listing")" "$(apt_without_repository "$listing")"; done
  # The file has the name that Kubernetes' guides use, so the image may have other lines in it.
  update_file "$APT_LIST" 644 "$(grep -s . "$APT_LIST" || :; echo "$APT_LINE")"
}
