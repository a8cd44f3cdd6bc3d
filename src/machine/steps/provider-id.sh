# shellcheck shell=sh disable=SC2154,SC2034
# module: provider-id
# when: KJ_PROVIDER_ID_TEMPLATE KJ_PROVIDER_ID_COMMAND
# needs: commands helpers instance-data
# defines: choose_provider_id
# The node's provider id, from cloud-init's instance data or from the grant's command.

try_provider_id_command() {
  PROVIDER_ID=$(run_command "$KJ_PROVIDER_ID_COMMAND") || { REASON="the providerId command exited with status $?" && return 1; }
  REASON='the providerId command printed nothing'
  [ -n "$PROVIDER_ID" ]
}

choose_provider_id() {
  if [ -n "$KJ_PROVIDER_ID_TEMPLATE" ]; then
    fill_template "$KJ_PROVIDER_ID_TEMPLATE" providerId
    PROVIDER_ID=$FILLED
  elif [ -n "$KJ_PROVIDER_ID_COMMAND" ]; then
    retry 'waiting for a provider id' try_provider_id_command
  else
    return 0
  fi
  case $PROVIDER_ID in '' | *[!A-Za-z0-9:/._@=+-]*)
    fail "\"$PROVIDER_ID\" is not a provider id, which is one word such as openstack:///ID. Check the grant's providerId."
    ;;
  esac
}
