# shellcheck shell=sh disable=SC2154,SC2034
# The steps, in order. The token is asked for last, so that its few minutes are all spent on joining.

# step NAME DESCRIPTION COMMAND...
step() {
  if [ -n "$DRY_RUN" ]; then
    say "would $2"
    return
  fi
  begin_step_output
  STEP=$1
  echo "$STEP" >"$KJ_RUN/step"
  say "$2"
  shift 2
  "$@" >>"$KJ_RUN/log" 2>&1
}

install_software() {
  software_install
  if has distribution_install; then distribution_install; fi
}

configure_software() {
  if has software_configure; then software_configure; fi
  if has distribution_configure; then distribution_configure; fi
  check_cgroups
  warn_of_firewall
}

run_steps() {
  step begin "look at the machine, for grant $KJ_GRANT" begin
  # A preJoin command may be what puts the cgroups right, so with any, only the later check counts.
  [ -n "$KJ_PRE_JOIN" ] || step requirements 'check that a kubelet can run here' check_cgroups
  [ -z "$KJ_FILES" ] || step files "write the grant's files" write_files
  [ -z "$KJ_CA_CERTIFICATES" ] || step certificates "trust the grant's CA certificates" trust_certificates
  [ -z "$KJ_ADMIT_FIRST$COPY_OF" ] || step admit "ask $KJ_URL to admit this machine" be_admitted
  ! has_other_secrets || step files 'remove the secrets that an earlier grant left' forget_secrets
  if [ -z "$KJ_SKIP_PREPARE" ]; then
    step host 'set up swap, kernel modules and forwarding' prepare_host
    [ -z "$KJ_PACKAGES" ] || step packages "install the grant's packages" install_grant_packages
    step install "install what $KJ_SOFTWARE $KJ_VERSION lacks" install_software
  fi
  [ -z "$KJ_PRE_JOIN" ] || step pre-join 'run the preJoin commands' run_commands preJoin "$KJ_PRE_JOIN"
  [ -z "${MISSING_MODULE:-}" ] || step host 'load the kernel module that was missing' finish_kernel
  step identify "choose the node's name and address" identify_node
  step configure "configure $KJ_SOFTWARE" configure_software
  step check 'check the way to the cluster' check_cluster
  step token "ask $KJ_URL for a token" ask_for_token
  step join "join${NODE_NAME:+ as $NODE_NAME at $NODE_IP}" join_cluster
  step verify 'check that the Node is as the grant says, and stays up' verify_node
  [ -z "$KJ_SERVING_CERTIFICATES" ] || [ -n "$KJ_WITHOUT_NODE" ] ||
    step serving-certificate "wait for the kubelet's serving certificate" await_serving_certificate
  [ -z "$KJ_POST_JOIN" ] || step post-join 'run the postJoin commands' run_commands postJoin "$KJ_POST_JOIN"
}

start() {
  open_run
  # Secrets pass through these, and a file keeps its mode when it is written again.
  mkdir "$SERVICE_DIR" "$KJ_RUN/reporter"
  (umask 077 && cd "$KJ_RUN" && touch log secrets answer request service/answer service/body service/request reporter/body reporter/request)
  open_log
  keep_secret "$KJ_PASS"
  keep_secret "$KJ_PROXY_PASSWORD"
  # Until the machine's own key is loaded, this one lets it report a refusal.
  MACHINE_KEY=$(new_machine_key)
  trap on_exit EXIT
  trap 'INTERRUPTED=yes && exit 1' HUP INT TERM
}

NODE_NAME='' NODE_IP='' PROVIDER_ID='' NODE_NO_PROXY=$KJ_NO_PROXY
STEP=begin BEGUN='' COPY_OF='' INTERRUPTED='' BACKGROUND='' CHANGED='' TRUST_CHANGED=''
case ${KUBEJOIN_DRY_RUN:-0} in 0) DRY_RUN='' ;; *) DRY_RUN=yes ;; esac

if [ -n "$DRY_RUN" ]; then
  run_steps
else
  start
  run_steps
  mark_joined
  say "Node $NODE_NAME has joined"
fi
