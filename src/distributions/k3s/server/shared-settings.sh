# shellcheck shell=sh disable=SC2154,SC2034
# module: k3s-server-shared-settings
# needs: helpers warnings
# defines: require_shared_settings shared_taints
# Compares this machine's settings with those of the present servers, which the service gives in KJ_SHARED_SETTINGS.

# Splits YAML or JSON into one word a line, where a key ends in a colon. That is enough, because the settings are flat.
as_words() {
  sed -e 's/^#.*//' -e 's/[[:space:]]#.*//' -e "s/[\"']:/: /g" | tr -s "][{},\"' \t\r" '[\n*]'
}

# The words of the server's configuration files and of its unit's flags, in the order in which the server reads them.
server_words() {
  {
    echo "$AGENT_CONFIG/config.yaml"
    find "$AGENT_CONFIG/config.yaml.d/" -maxdepth 1 \( -iname '*.yaml' -o -iname '*.yml' \) \
      ! -name 50-kubejoin.yaml ! -name 51-kubejoin-server.yaml 2>/dev/null | LC_ALL=C sort
  } | while read -r config_file; do
    [ ! -f "$config_file" ] || { cat "$config_file" && printf '\nend:\n'; }
  done | as_words
  systemctl show -p ExecStart "$AGENT_UNIT" | sed -e 's/.*argv\[\]=//' -e 's/ ; .*//' -e 's/ \(--[a-z0-9-]*\)=/ \1 /g' | as_words
}

# server_variable NAME gives the words of that variable in the unit's environment. A pattern may stand for the name.
server_variable() {
  {
    systemctl show -p Environment "$AGENT_UNIT" | sed 's/^Environment=//' | tr ' ' '\n'
    systemctl show -p EnvironmentFiles "$AGENT_UNIT" | sed -n 's/^[A-Za-z]*=\(.*\) (.*/\1/p' | while read -r env_file; do
      [ ! -f "$env_file" ] || { cat "$env_file" && echo; }
    done
  } | sed -n "s/^$1=//p" | tail -n 1 | as_words
}

# server_values KEY [KIND] gives the values of a setting, one a line. A later key replaces an earlier one, unless it ends in "+".
server_values() {
  server_words | awk -v wanted="$1" -v kind="${2:-}" '
    /^[^:]+:$/ || /^--?[a-z]/ {
      key = $0
      gsub(/^-+|\+?:$/, "", key)
      inside = key == wanted || (kind == "secret" && key == wanted "-file")
      if (inside && /[^+]:$/ && key == wanted) values = ""
      if (inside && /^-/ && kind == "switch") values = "true\n"
      next
    }
    inside && !/^(-*|\.\.\.|~|null|[|>][-+]?)$/ { values = values $0 "\n" }
    END { printf "%s", values }'
}

# server_setting KEY KIND VARIABLE gives a setting in the form that the service gives it, or nothing if it is not set.
server_setting() {
  own_values=$(server_values "$1" "$2")
  [ -n "$own_values" ] || [ "$3" = - ] || own_values=$(server_variable "$3\\(_FILE\\)\\{0,1\\}" | sed '/^$/d')
  [ -n "$own_values" ] || return 0
  printf '%s\n' "$own_values" | case $2 in
    secret) sed -n '1s/.*/set/p' ;;
    switch) if tail -n 1 | grep -Eiqx '1|t|true|y|yes|on'; then echo true; else echo false; fi ;;
    one) tail -n 1 ;;
    set) LC_ALL=C sort -u ;;
    *) cat ;;
  esac | tr '\n' , | sed 's/,$//'
}

# Prints, for each setting that differs, what it has to be.
differing_settings() {
  printf '%s\n' "$KJ_SHARED_SETTINGS" | while read -r key kind variable default theirs; do
    own=$(server_setting "$key" "$kind" "$variable")
    case "|$theirs|" in *"|${own:-$default}|"*) continue ;; esac
    case $kind:${theirs%%|*} in
      *:-) printf ' no %s;' "$key" ;;
      secret:*) printf ' %s: (the same as theirs);' "$key" ;;
      *,*) printf ' %s: [%s];' "$key" "${theirs%%|*}" ;;
      *) printf ' %s: %s;' "$key" "${theirs%%|*}" ;;
    esac
  done
}

require_shared_settings() {
  if [ -z "$KJ_SHARED_SETTINGS" ]; then
    warn "no present server has a Node that shows its settings, so this machine's could not be compared with them"
    return
  fi
  differences=$(differing_settings)
  [ -z "$differences" ] ||
    fail "this machine's settings differ from the present servers', and a server applies its own to the whole cluster. It needs${differences%;}. Give the grant a file in $AGENT_CONFIG/config.yaml.d that says so."
}

# Prints the setting that adds the taints that all servers share. Kubernetes refuses a Node that has two with one key and effect.
shared_taints() {
  copied=
  for shared in $KJ_SHARED_TAINTS; do
    for own in $NODE_TAINTS $(server_values node-taint); do
      [ "${own%%[=:]*}:${own##*:}" != "${shared%%[=:]*}:${shared##*:}" ] || continue 2
    done
    copied=$copied,\"$shared\"
  done
  [ -z "$copied" ] || echo "node-taint+: [${copied#,}]"
}
