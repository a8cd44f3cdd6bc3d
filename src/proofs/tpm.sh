# shellcheck shell=sh disable=SC2034,SC2154
# module: proof-tpm
# needs: basics helpers packages proof
# defines: tpm_proof

# Without a resource manager, a TPM runs out of room for the keys that each command loads.
tpm() {
  "$@" -Q && tpm2_flushcontext -t
}

tpm_tools() (
  ! has tpm2_createek || return 0
  [ -z "$KJ_SKIP_PREPARE" ] || fail 'tpm2-tools is not installed, and the grant has skipPrepare. Add it to the image.'
  umask 022
  install_packages tpm2-tools
)

# A chip can take many seconds to make its RSA key, so that is done once in a run.
tpm_keys() {
  [ ! -e name ] || return 0
  tpm tpm2_createek -G rsa -c ek.ctx -u ek.tss && tpm tpm2_readpublic -c ek.ctx -f der -o ek.der &&
    tpm tpm2_createprimary -C n -G ecc -c key.ctx && tpm tpm2_readpublic -c key.ctx -o key.pub -n name || return
  : >ek.crt
  : >chain
  [ -z "$KJ_TPM_CERTIFIED" ] || tpm_certificates 2>/dev/null
}

# AMD and older Intel chips keep their certificate at the maker's server. Newer Intel chips hold its nearest issuers too.
tpm_certificates() {
  tpm2_nvread -Q -o ek.crt 0x1c00002 || timeout 30 tpm2_getekcertificate -Q -u ek.tss -o ek.crt || : >ek.crt
  for index in $(tpm2_getcap handles-nv-index | grep -Eio '0x0?1c001[0-9a-f]{2}'); do
    ! tpm2_nvread -Q -o link "$index" || cat link >>chain
  done
}

# Only the TPM that holds the endorsement key can open the challenge. Without -Q, the secret would be printed.
tpm_open() {
  tpm2_startauthsession -Q --policy-session -S session.ctx || return
  tpm_opened=0
  tpm2_policysecret -Q -S session.ctx -c e &&
    tpm2_activatecredential -Q -c key.ctx -C ek.ctx -P session:session.ctx -i challenge -o secret || tpm_opened=1
  tpm2_flushcontext session.ctx || :
  tpm2_flushcontext -t || :
  return "$tpm_opened"
}

tpm_proof() {
  case $KJ_TPM in device:*)
    [ -e "${KJ_TPM#device:}" ] ||
      no_proof "this machine has no TPM 2.0 at ${KJ_TPM#device:}. Turn it on in the firmware's or the hypervisor's settings." || return
    ;;
  esac
  tpm_tools >&2 || return
  export TPM2TOOLS_TCTI="$KJ_TPM"
  mkdir -p "$KJ_RUN/tpm" && cd "$KJ_RUN/tpm" || return
  tpm_keys >&2 || no_proof 'the TPM gave no endorsement key. Check that it is on, and that its endorsement hierarchy has no password.' || return
  tpm_key=$(base64 <ek.der | tr -d '\n')
  ask_for_challenge "$tpm_key.$(base64 <name | tr -d '\n')" || return
  printf '%s' "$CHALLENGE" | base64 -d >challenge
  tpm_open >&2 || fail 'this TPM cannot open a challenge for the endorsement key that the machine offered. Check that tpm2-tools reach the right TPM.'
  printf '%s.%s.%s.%s.%s' "$CHALLENGE_TIME" "$tpm_key" "$(base64 <secret)" "$(base64 <ek.crt)" "$(head -c 16000 chain | base64)"
}
