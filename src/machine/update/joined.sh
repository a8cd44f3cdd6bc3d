# shellcheck shell=sh disable=SC2154,SC2034
# module: joined
# needs: helpers own-cluster owner resident
# defines: refuse_other_node replace_guard
# What the actions for a joined node share.

refuse_other_node() {
  printf '%s\n' "$KJ_CLUSTER_CA" >"$KJ_RUN/cluster-ca.pem"
  place_reset
  if [ -s "$NODE_RECORD" ]; then
    [ "$(recorded SOFTWARE_UNIT)" = "$SOFTWARE_UNIT" ] ||
      fail "this machine runs $(recorded SOFTWARE_UNIT), and grant $KJ_GRANT is for $SOFTWARE_UNIT. Use the grant that it joined under."
  elif [ ! -e "$SOFTWARE_CREDENTIAL" ]; then
    fail "this machine has not joined with $KJ_SOFTWARE, so it was left as it is. Use the grant that it joined under."
  fi
  refuse_other_cluster
}

replace_guard() {
  install_reset
  if [ -s "$NODE_RECORD" ]; then
    was_held=
    if is_copy; then was_held=yes; fi
    renew_guard
    [ -z "$was_held" ] || start_if_held
    say 'The guard and kubejoin-reset are up to date.'
  else
    say 'kubejoin-reset is up to date. This machine has no guard to replace.'
  fi
}
