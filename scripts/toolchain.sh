# shellcheck shell=sh
# Sourced from the repository's root. Leaves a new enough Node and the project's packages on PATH.
# This is shell, and not the program finder, because that needs this Node to run.

NODE_RELEASE=v24.16.0

node_is_new_enough() {
  node -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 1000 + +b >= 22019 ? 0 : 1)' 2>/dev/null
}

node_from_conda() {
  for tool in micromamba mamba conda; do
    command -v "$tool" >/dev/null || continue
    CONDA_REGISTER_ENVS=false "$tool" create --yes --quiet --prefix "$1" \
      --override-channels --channel conda-forge nodejs=24 >&2
    return
  done
  return 1
}

node_from_makers() (
  case ${KUBEJOIN_DOWNLOADS:-} in
    '' | https://* | http://127.0.0.1[:/]*) ;;
    off) exit 1 ;;
    *) echo 'KUBEJOIN_DOWNLOADS must be "off" or an https URL.' >&2 && exit 1 ;;
  esac
  from=${KUBEJOIN_DOWNLOADS:-https:/}/nodejs.org/dist/$NODE_RELEASE
  platform=$(uname -sm | tr 'LD ' 'ld-' | sed 's/x86_64/x64/; s/aarch64/arm64/')
  archive=node-$NODE_RELEASE-$platform.tar.gz
  mkdir -p "$1" && cd "$1" || exit
  curl --fail --silent --show-error --location --proto-redir =https --connect-timeout 10 --remote-name-all \
    "$from/SHASUMS256.txt" "$from/$archive" || exit
  digest=$({ sha256sum "$archive" || shasum -a 256 "$archive"; } 2>/dev/null)
  if [ -z "$digest" ] || ! grep -qxF "$digest" SHASUMS256.txt; then
    echo "$archive does not match its published SHA-256 checksum." >&2
    exit 1
  fi
  tar -xzf "$archive" --strip-components=1 --no-same-owner && rm "$archive"
)

use_node_24() {
  entry=${KUBEJOIN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kubejoin}/node-24
  case $entry in /*) ;; *) entry=$PWD/$entry ;; esac
  if [ ! -x "$entry/bin/node" ]; then
    echo "The development tools need Node 22.19 or later. Fetching Node 24 (about 55 MB) into $entry" >&2
    if ! node_from_conda "$entry@$$" && ! node_from_makers "$entry@$$"; then
      rm -rf "$entry@$$"
      echo "Cannot get Node 24. Put Node 22.19 or later on PATH, or install micromamba." >&2
      exit 1
    fi
    ln -sfn "$entry@$$" "$entry"
  fi
  PATH=$entry/bin:$PATH
}

node_is_new_enough || use_node_24

# npm writes this file last, so it is missing after an interrupted install.
if [ -z "$(find node_modules/.package-lock.json -newer package-lock.json 2>/dev/null)" ]; then
  echo "Installing the project's packages (about 150 MB)" >&2
  npm ci --include=dev --no-audit --no-fund >&2
fi

PATH=$PWD/node_modules/.bin:$PATH
export PATH
