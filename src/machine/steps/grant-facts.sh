# shellcheck shell=sh disable=SC2154,SC2034
# module: grant-facts
# when: KJ_LABELS_FROM KJ_EXTERNAL_IP
# needs: address basics commands helpers instance-data
# defines: gather_grant_facts
# What the grant has the machine find out about itself: the values of labels, and its external address.

gather_labels() {
  own_labels=
  for label in $KJ_LABELS_FROM; do
    fill_template "${label#*=}" labelsFrom
    case $FILLED in [!A-Za-z0-9]* | *[!A-Za-z0-9] | *[!A-Za-z0-9._-]*) false ;; *) [ "${#FILLED}" -le 63 ] ;; esac ||
      fail "${label#*=} gives \"$(printf '%.64s' "$FILLED")\", and a label's value is at most 63 letters and digits, with - _ or . between. Check ${label%%=*} in the grant's labelsFrom."
    own_labels=$own_labels,\"${label%%=*}\":\"$FILLED\"
  done
  GRANT_FACTS=",\"labels\":{${own_labels#,}}"
}

# KJ_EXTERNAL_IP is SOURCE:TEXT.
try_external_address() {
  FILLED='' REASON="the grant's nodeExternalIP gives none"
  case $KJ_EXTERNAL_IP in
    interface:*)
      for family in $(for own in $(echo "$NODE_IP" | tr , ' '); do family_of "$own"; done); do
        FILLED="$FILLED $(addresses "$family" dev "${KJ_EXTERNAL_IP#*:}" | awk 'NR == 1 { print $1 }')"
      done
      ;;
    template:*) fill_template "${KJ_EXTERNAL_IP#*:}" nodeExternalIP ;;
    command:*) FILLED=$(run_command "${KJ_EXTERNAL_IP#*:}") || return ;;
  esac
  EXTERNAL_IP=$(comma_list "$(printf '%s\n' "$FILLED" | tr ',\r' '  ')")
  [ -n "$EXTERNAL_IP" ]
}

gather_grant_facts() {
  gather_labels
  [ -n "$KJ_EXTERNAL_IP" ] || return 0
  retry 'waiting for an external address' try_external_address
  v4='([0-9]{1,3}\.){3}[0-9]{1,3}' v6='[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*'
  printf '%s\n' "$EXTERNAL_IP" | grep -Eiqx "$v4(,$v6)?|$v6(,$v4)?" ||
    fail "\"$(printf '%.100s' "$EXTERNAL_IP")\" is not an address, or one of each family. Check the grant's nodeExternalIP."
  GRANT_FACTS="$GRANT_FACTS,\"externalAddresses\":[\"$(echo "$EXTERNAL_IP" | sed 's/,/","/')\"]"
}
