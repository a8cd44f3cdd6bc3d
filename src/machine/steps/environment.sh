# shellcheck shell=sh disable=SC2154,SC2034
# module: environment
# when: KJ_ENV
# needs: secrets
# defines: export_grant_variables
# The variables that the grant gives its commands.

# Exports the grant's variables. Each line of KJ_ENV is NAME:FIELD:VALUE_IN_BASE64, with one of the last two.
export_grant_variables() {
  for env_entry in $KJ_ENV; do
    env_source=${env_entry#*:}
    # The dot keeps the value's final newlines.
    case $env_source in
      :*) env_value=$(printf '%s' "${env_source#:}" | base64 -d && echo .) ;;
      *)
        [ -e "$KJ_RUN/values" ] || { LACKS_VARIABLE=yes && continue; }
        env_value=$(secret_value "${env_source%:}" && echo .)
        ;;
    esac
    set -- "$@" "${env_entry%%:*}=${env_value%.}"
  done
  # All at once, as one of them may be PATH.
  [ $# -eq 0 ] || export "${@?}"
}
