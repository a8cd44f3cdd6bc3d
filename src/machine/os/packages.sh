# shellcheck shell=sh disable=SC2154,SC2034
# module: packages
# needs: basics families helpers http redact resume
# defines: find_os_family os find_package_manager is_fault run_packages fail_for_signature try_packages install_exactly
# defines: install_packages install_program try_briefly finish_interrupted_install
# Installing packages, whichever manager the system has. Nothing here runs when the image already has what is needed.

PACKAGE_LOCK_SECONDS=1800

# What apt, dnf 4, dnf 5 and zypper say for each kind of fault.
LOCK_FAULTS='Could not get lock|Unable to (acquire|lock)|lock was locked|is locked by|Failed to obtain .*lock'
CLOCK_FAULTS='not valid yet|Not live until'
SIGNATURE_FAULTS='NO_PUBKEY|KEYSIG|BADSIG|sqv returned|is not signed|no longer signed|GPG (check FAILED|signature)|(GPG|PGP) check for|Signature verification failed'
NETWORK_FAULTS='Failed to (fetch|download)|[Cc]url\)? error|Cannot download|Librepo error|Errors during downloading|Timeout exceeded|Status code: 5'

# Sets OS_FAMILY and OS_FORMAT. table.ts has the families, and README.md their operations.
find_os_family() {
  for os_entry in $OS_FAMILIES; do
    OS_FAMILY=${os_entry%%:*} OS_FORMAT=${os_entry##*:} os_program=${os_entry%:*}
    ! has "${os_program#*:}" || return 0
  done
  # Fedora CoreOS has no package manager, but rpm says what is installed.
  OS_FAMILY=rpm OS_FORMAT=rpm
  return 1
}

# os OPERATION [ARGUMENT...] does it as this machine's family does.
os() {
  find_os_family || :
  os_function=${OS_FAMILY}_$1
  has "$os_function" || os_function=${OS_FORMAT}_$1
  shift
  "$os_function" "$@"
}

find_package_manager() {
  # Flatcar, Fedora CoreOS and MicroOS are changed only as whole images.
  [ -w /usr ] || fail "cannot install $1: /usr is read-only on this machine. Put it in the image, or in /opt/bin."
  find_os_family || fail "cannot install $1: this machine has none of $OS_FAMILY_NAMES. Put it in the image."
}

# is_fault KIND PATTERN
is_fault() {
  PACKAGE_FAULT=$1
  REASON=$(grep -E -m 1 "$2" "$KJ_RUN/packages")
}

# Runs a package command, and waits out another program's lock. If it fails, PACKAGE_FAULT and REASON say how.
run_packages() {
  lock_until=$(($(now) + PACKAGE_LOCK_SECONDS))
  until (export LC_ALL=C && "$@") >"$KJ_RUN/packages" 2>&1 3>&- 9>&-; do
    if is_fault lock "$LOCK_FAULTS"; then
      [ "$(now)" -lt "$lock_until" ] || fail "another program has held the package lock for $PACKAGE_LOCK_SECONDS s"
      say_waiting 'waiting for another program to release the package lock'
      sleep 3
      continue
    fi
    cat "$KJ_RUN/packages"
    rm -f "$KJ_RUN/apt-updated"
    is_fault passing "$CLOCK_FAULTS" || is_fault signature "$SIGNATURE_FAULTS" || is_fault passing "$NETWORK_FAULTS" ||
      is_fault other '^ *(No match for|No provider of|Problem)' || is_fault other '^(E|Error):' ||
      REASON=$(tail -n 1 "$KJ_RUN/packages")
    return 1
  done
  PACKAGE_FAULT=
}

fail_for_signature() {
  case $REASON in *'Signature Packet v3'*)
    fail "a package repository signs in OpenPGP's version 3 format, which this system refuses. Use a mirror that signs anew, or put the packages in the image: $REASON"
    ;;
  esac
  fail "a package repository's signature cannot be verified. Check ${1:-the mirror and its key}: $REASON"
}

# For `retry`: it fails for good unless the fault may pass.
try_packages() {
  run_packages "$@" && return
  case $PACKAGE_FAULT in
    passing) return 1 ;;
    signature) fail_for_signature ;;
    *) fail "the package manager failed: $REASON" ;;
  esac
}

# Takes names. A package given as NAME=VERSION is also held against upgrades.
install_exactly() {
  find_package_manager "$*"
  [ -z "$KJ_CHECKING" ] || fail "this cannot be checked without $*, which a join would install. Install that first."
  say "installing $*"
  echo "$*" >"$STATE/installing"
  (retry "installing $*" try_packages os install "$@") || { is_shutting_down || rm "$STATE/installing"; exit 1; }
  rm "$STATE/installing"
}

install_packages() {
  for package in "$@"; do
    shift
    os has_package "$package" || set -- "$@" "$package"
  done
  [ $# -eq 0 ] || install_exactly "$@"
}

# install_program PROGRAM, unless the machine has it from anywhere.
install_program() {
  # shellcheck disable=SC2046 # one package a word
  has "$1" || install_packages $(os packages_of "$1")
}

# Runs a command that the join can do without, and waits only briefly for the network. SETBACK is the cause if it failed.
# Call it outside any condition, where `set -e` works.
try_briefly() {
  usual_wait=$WAIT_FOR
  [ "$usual_wait" -le 10 ] || WAIT_FOR=10
  set +e
  (
    set -e
    "$@"
  )
  brief_status=$?
  set -e
  WAIT_FOR=$usual_wait SETBACK=
  hash -r
  [ "$brief_status" -ne 0 ] || return 0
  ! is_shutting_down || exit 1
  SETBACK=$({ cat "$KJ_RUN/cause" 2>/dev/null || echo "exit status $brief_status"; } | redact)
  rm -f "$KJ_RUN/cause"
}

# A reboot in the middle of an installation can leave its programs in place, and its packages half set up.
finish_interrupted_install() {
  # shellcheck disable=SC2046 # one package a word
  [ ! -s "$STATE/installing" ] || try_briefly install_exactly $(cat "$STATE/installing")
}
