# shellcheck shell=sh disable=SC2154,SC2034
# module: admission
# needs: basics copies files helpers join node secret-files service
# uses: inventory secrets
# defines: be_admitted choose_name_for_inventory
# Being admitted before the host is prepared: for the values of secret references, or for a name that the service gives.

try_admission() {
  ask_as_machine /v1/admissions || return
  case $ANSWER_STATE in
    admitted) ;;
    joined) is_still_that_node || try_admission ;;
    *) not_yet ;;
  esac
}

be_admitted() {
  stop_background
  if [ -n "$KJ_INVENTORY" ]; then choose_name_for_inventory; else retry 'waiting for a host name' choose_name; fi
  retry 'asking to be admitted' try_admission
  # The admission is for this name, whatever preJoin makes of the host's.
  GIVEN_NAME=$NODE_NAME
  set_original_aside
  [ "$(answer_field references)" = "$(comma_list "$KJ_REFERENCES")" ] ||
    fail "the grant's secret references changed after this script was fetched. Run the user-data again."
  use_inventory_entry
  if has_other_secrets; then forget_secrets; fi
  use_secrets
  start_reporter
}

# A machine that the inventory names needs no host name of its own.
choose_name_for_inventory() {
  NODE_NAME=$(choose_name && echo "$NODE_NAME") || { rm -f "$KJ_RUN/cause" && NODE_NAME=unnamed; }
}
