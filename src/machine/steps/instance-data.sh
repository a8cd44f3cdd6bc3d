# shellcheck shell=sh disable=SC2154,SC2034
# module: instance-data
# needs: basics helpers
# defines: fill_template
# Values from cloud-init's instance data.

# fill_template TEMPLATE FIELD sets FILLED to the template with each {KEY} replaced. FIELD is the grant's, for errors.
fill_template() {
  FILLED='' rest=$1
  while [ "$rest" != "${rest#*\{}" ]; do
    has cloud-init || fail "the grant's $2 needs cloud-init's instance data, and this machine has no cloud-init. Give the value in another way."
    FILLED=$FILLED${rest%%\{*}
    rest=${rest#*\{}
    value=$(timeout 60 cloud-init query "${rest%%\}*}") || value=
    case $value in '' | null | None) fail "cloud-init's instance data has no ${rest%%\}*}. Check the grant's $2." ;; esac
    FILLED=$FILLED$value
    rest=${rest#*\}}
  done
  FILLED=$FILLED$rest
}
