# shellcheck shell=sh disable=SC2154,SC2034
# module: address
# needs: basics
# defines: family_of addresses resolve_api try_addresses
# Choosing the node's addresses. The guard holds this too, and chooses again when they change.

family_of() {
  case $1 in *:*) echo 6 ;; *) echo 4 ;; esac
}

# addresses FAMILY [SELECTOR...] prints "ADDRESS INTERFACE" for each lasting global address. Some DHCP
# clients call their 169.254 fallback global, and replace it once they have a lease.
addresses() {
  address_family=$1
  shift
  ip -o "-$address_family" address show scope global "$@" 2>/dev/null |
    awk '!/ (tentative|temporary|deprecated|dadfailed) | inet 169\.254\./ { sub("/.*", "", $4); print $4, $2 }'
}

# Sets API_ADDRESSES.
resolve_api() {
  case $KJ_API_HOST in
    *:*) API_ADDRESSES=$KJ_API_HOST ;;
    *[!0-9.]*) API_ADDRESSES=$(getent ahosts "$KJ_API_HOST" | awk '!seen[$1]++ { print $1 }') ;;
    *) API_ADDRESSES=$KJ_API_HOST ;;
  esac
  [ -z "$API_ADDRESSES" ] || return 0
  REASON="the node endpoint's name, $KJ_API_HOST, does not resolve on this machine, whose name servers are:"
  REASON="$REASON $(awk '$1 == "nameserver" { printf "%s%s", comma, $2; comma = ", " } END { if (!comma) printf "none" }' /etc/resolv.conf)."
  REASON="$REASON Add the name to DNS or /etc/hosts, or run: kubejoin install --node-endpoint ADDRESS:PORT"
  return 1
}

# Prints "ADDRESS INTERFACE" for the way to the API server. If that is a balancer on this machine, the default route counts.
route_to_api() {
  for api_address in $API_ADDRESSES; do
    api_route=$(ip -o route get "$api_address" 2>/dev/null) || continue
    case $api_route in local*) api_route=$(ip -o -4 route show default && ip -o -6 route show default) ;; esac
    printf '%s\n' "$api_route" | awk '
      NR == 1 { for (i = 1; i < NF; i++) field[$i] = $(i + 1) }
      END { if (field["dev"] == "") exit 1; print field["src"], field["dev"] }' && return
  done
  return 1
}

# candidates FAMILY, best first. A family that the grant has no range for comes from the same interface as the other.
candidates() {
  ranged=
  for range in $IP_RANGES; do
    [ "$(family_of "$range")" = "$1" ] || continue
    ranged=yes
    addresses "$1" ${IP_INTERFACE:+dev "$IP_INTERFACE"} to "$range"
  done
  [ -z "$ranged" ] || return 0
  [ -z "${route% *}" ] || [ "$(family_of "${route% *}")" != "$1" ] || addresses "$1" to "${route% *}"
  [ -z "$NODE_INTERFACE" ] || addresses "$1" dev "$NODE_INTERFACE"
}

no_address() {
  REASON="$1. This machine has: $(ip -o address show | awk '$2 != "lo" { printf "%s%s %s", comma, $2, $4; comma = ", " }')"
  REASON="$REASON. Check its network, or the grant's nodeIP."
  return 1
}

# Sets NODE_IP and NODE_INTERFACE.
try_addresses() {
  NODE_IP='' NODE_INTERFACE=$IP_INTERFACE route='' families=$IP_FAMILIES
  if [ -z "$IP_INTERFACE$IP_RANGES" ]; then
    resolve_api || return
    route=$(route_to_api) || no_address "no route to $KJ_API_HOST" || return
    NODE_INTERFACE=${route#* }
  fi
  [ -n "$NODE_INTERFACE" ] || NODE_INTERFACE=$({ candidates 4 && candidates 6; } | awk 'NR == 1 { print $2 }')
  [ -n "$families" ] || families=$(family_of "$({ echo "${route% *}" && candidates 4 && candidates 6; } | awk 'NF { print $1; exit }')")
  for family in $families; do
    address=$(candidates "$family" | awk 'NR == 1 { print $1 }')
    [ -n "$address" ] ||
      no_address "no global IPv$family address${NODE_INTERFACE:+ on $NODE_INTERFACE}${IP_RANGES:+ in $(comma_list "$IP_RANGES")}" ||
      return
    NODE_IP=${NODE_IP:+$NODE_IP,}$address
  done
}
