# shellcheck shell=sh
# module: basics
# defines: has comma_list
# Small functions that the script and kubejoin-node both use.

has() {
  command -v "$1" >/dev/null 2>&1
}

comma_list() (
  list=
  for item in $1; do list=${list:+$list,}$item; done
  printf '%s' "$list"
)
