# shellcheck shell=sh disable=SC2154,SC2034
# module: containerd-version
# needs: basics helpers warnings
# defines: listed_containerd usable_containerd is_older check_containerd_version check_running_containerd
# Which releases of containerd suit the cluster's version.

# The oldest release that containerd's makers list for the cluster's version.
listed_containerd() {
  if [ "$(minor_of "$KJ_VERSION")" -ge 36 ]; then echo 2.2; elif [ "$(minor_of "$KJ_VERSION")" -eq 35 ]; then echo 1.7; else echo 1.6; fi
}

# The oldest on which the cluster's kubelet runs at all.
usable_containerd() {
  if [ "$(minor_of "$KJ_VERSION")" -ge 38 ]; then echo 2.0; else echo 1.6; fi
}

# is_older VERSION MAJOR.MINOR
is_older() {
  echo "$1 $2" | awk -F '[. ]' '{ exit !($1 * 1000 + $2 < $(NF - 1) * 1000 + $NF) }'
}

check_containerd_version() {
  ! is_older "$1" "$(usable_containerd)" ||
    fail "containerd $1 is too old for Kubernetes $KJ_VERSION. Put containerd $(listed_containerd) or later in the image, or leave it out for the script to install."
  ! is_older "$1" "$(listed_containerd)" ||
    warn "containerd $1 runs Kubernetes $KJ_VERSION, but its makers support that only from containerd $(listed_containerd)"
}

# For a containerd that the script has left alone. Only the daemon knows which release is running.
check_running_containerd() {
  case $CRI_SOCKET in *containerd*) has ctr || return 0 ;; *) return 0 ;; esac
  running=$(timeout 10 ctr --address "$CRI_SOCKET" version 2>/dev/null | sed -n '/^Server/,$s/^ *Version: *v\{0,1\}\([0-9]\)/\1/p')
  [ -z "$running" ] || check_containerd_version "$running"
}
