import type { Variables } from '../../lib/shell.ts'

export interface Step {
  /** What reports call it. */
  name: string
  /** What the console says. It is shell text between double quotes. */
  does: string
  /** A function that a module defines, with its arguments. */
  run: string
  /** Whether a grant with these inputs has the step. */
  when?(inputs: Variables): unknown
  /** A shell condition, for what only the machine knows. */
  onlyIf?: string
}

/** The steps of a join, in order. The token is asked for last, so that its few minutes are all spent on joining. */
export const STEPS = {
  begin: { name: 'begin', does: 'look at the machine, for grant $KJ_GRANT', run: 'begin' },
  // A preJoin command may be what puts the cgroups right, so with any, only the later check counts.
  requirements: {
    name: 'requirements',
    does: 'check that a kubelet can run here',
    run: 'check_cgroups',
    when: ({ KJ_PRE_JOIN }) => !KJ_PRE_JOIN,
  },
  files: { name: 'files', does: "write the grant's files", run: 'write_files', when: ({ KJ_FILES }) => KJ_FILES },
  certificates: {
    name: 'certificates',
    does: "trust the grant's CA certificates",
    run: 'trust_certificates',
    when: ({ KJ_CA_CERTIFICATES }) => KJ_CA_CERTIFICATES,
  },
  admit: {
    name: 'admit',
    does: 'ask $KJ_URL to admit this machine',
    run: 'be_admitted',
    onlyIf: '[ -n "$KJ_ADMIT_FIRST$COPY_OF" ]',
  },
  oldSecrets: {
    name: 'files',
    does: 'remove the secrets that an earlier grant left',
    run: 'forget_secrets',
    onlyIf: 'has_other_secrets',
  },
  host: {
    name: 'host',
    does: 'set up swap, kernel modules and forwarding',
    run: 'prepare_host',
    when: ({ KJ_INSTALLING }) => KJ_INSTALLING,
  },
  packages: {
    name: 'packages',
    does: "install the grant's packages",
    run: 'install_grant_packages',
    when: ({ KJ_INSTALLING, KJ_PACKAGES }) => KJ_INSTALLING && KJ_PACKAGES,
  },
  install: {
    name: 'install',
    does: 'install what $KJ_SOFTWARE $KJ_VERSION lacks',
    run: 'install_software',
    when: ({ KJ_INSTALLING }) => KJ_INSTALLING,
  },
  preJoin: {
    name: 'pre-join',
    does: 'run the preJoin commands',
    run: 'run_commands preJoin "$KJ_PRE_JOIN"',
    when: ({ KJ_PRE_JOIN }) => KJ_PRE_JOIN,
  },
  kernel: {
    name: 'host',
    does: 'load the kernel module that was missing',
    run: 'finish_kernel',
    when: ({ KJ_INSTALLING }) => KJ_INSTALLING,
    onlyIf: '[ -n "$MISSING_MODULE" ]',
  },
  identify: { name: 'identify', does: "choose the node's name and address", run: 'identify_node' },
  configure: { name: 'configure', does: 'configure $KJ_SOFTWARE', run: 'configure_software' },
  check: { name: 'check', does: 'check the way to the cluster', run: 'check_cluster' },
  token: { name: 'token', does: 'ask $KJ_URL for a token', run: 'ask_for_token' },
  join: { name: 'join', does: 'join as $NODE_NAME at $NODE_IP', run: 'join_cluster' },
  verify: { name: 'verify', does: 'check that the Node is as the grant says, and stays up', run: 'verify_node' },
  servingCertificate: {
    name: 'serving-certificate',
    does: "wait for the kubelet's serving certificate",
    run: 'await_serving_certificate',
    when: ({ KJ_SERVING_CERTIFICATES, KJ_WITHOUT_NODE }) => KJ_SERVING_CERTIFICATES && !KJ_WITHOUT_NODE,
  },
  postJoin: {
    name: 'post-join',
    does: 'run the postJoin commands',
    run: 'run_commands postJoin "$KJ_POST_JOIN"',
    when: ({ KJ_POST_JOIN }) => KJ_POST_JOIN,
  },
} satisfies Record<string, Step>

/** The names under which the script reports its steps. */
export const STEP_NAMES = Object.values(STEPS).map(({ name }) => name)

export function stepLine({ name, does, run, onlyIf }: Step): string {
  const step = `step ${name} "${does}" ${run}`
  return onlyIf ? `if ${onlyIf}; then ${step}; fi` : step
}
