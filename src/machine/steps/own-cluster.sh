# shellcheck shell=sh disable=SC2154,SC2034
# module: own-cluster
# needs: certificate helpers resident resume
# defines: is_in_this_cluster refuse_other_cluster refuse_other_role has_finished_join
# Whether a machine's credential is from this cluster.

# One certificate in common is enough: a bundle changes while a CA is rotated.
is_in_this_cluster() {
  [ -s "${SOFTWARE_CA:-}" ] || return 0
  one_line_certificates "$KJ_RUN/cluster-ca.pem" >"$KJ_RUN/ours"
  one_line_certificates "$SOFTWARE_CA" | grep -qFxf "$KJ_RUN/ours"
}

refuse_other_cluster() {
  is_in_this_cluster ||
    fail "this machine belongs to another cluster, whose CA is $SOFTWARE_CA. It was left as it is. To move it, first run: $RESET"
}

# Where a control plane has a unit of its own, a worker's would run beside it on the same data.
refuse_other_role() {
  [ -n "$KJ_CONTROL_PLANE" ] || [ ! -e "${SOFTWARE_CLUSTER_KEY:-}" ] || [ "$(recorded SOFTWARE_UNIT)" = "$SOFTWARE_UNIT" ] ||
    fail "this machine has $SOFTWARE_CLUSTER_KEY of a control plane, and the grant is for workers. It was left as it is."
}

has_finished_join() {
  [ -e "$SOFTWARE_CREDENTIAL" ] && [ ! -e "$STATE/machine-key" ] || return 1
  [ -z "${SOFTWARE_CA:-}" ] || [ -s "$SOFTWARE_CA" ] ||
    fail "this machine has $SOFTWARE_CREDENTIAL from a cluster that cannot be told. It was left as it is. First run: $RESET"
}
