# shellcheck shell=sh disable=SC2154,SC2034
# module: action-guard
# needs: helpers own-cluster owner resident start
# defines: main
# Replaces the guard and kubejoin-reset on a machine that has joined. It calls no service, and stops nothing.

replace_guard() {
  printf '%s\n' "$KJ_CLUSTER_CA" >"$KJ_RUN/cluster-ca.pem"
  place_reset
  if [ -s "$NODE_RECORD" ]; then
    [ "$(recorded SOFTWARE_UNIT)" = "$SOFTWARE_UNIT" ] ||
      fail "this machine runs $(recorded SOFTWARE_UNIT), and grant $KJ_GRANT is for $SOFTWARE_UNIT. Use the grant that it joined under."
  elif [ ! -e "$SOFTWARE_CREDENTIAL" ]; then
    fail "this machine has not joined with $KJ_SOFTWARE, so there is nothing to replace. Use the grant that it joined under."
  fi
  refuse_other_cluster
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

main() {
  set_up_shell
  open_run
  trap '[ ! -s "$KJ_RUN/cause" ] || say "$(cat "$KJ_RUN/cause")"; rm -rf "$KJ_RUN"' EXIT
  replace_guard
}
