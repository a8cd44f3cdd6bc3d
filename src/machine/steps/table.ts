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
  /** The shell that the action `check` runs in its place. Without any, `check` says that a join would do the step. */
  checks?: string[]
}

/** The steps of a join, in order. The token is asked for last, so that its few minutes are all spent on joining. */
export const STEPS = {
  begin: {
    name: 'begin',
    does: 'look at the machine, for grant $KJ_GRANT',
    run: 'begin',
    checks: [
      'check architecture choose_architecture',
      'check systemd require_systemd',
      'check in-use refuse_in_use',
      'check files look_at_files',
      'check swap look_at_swap',
    ],
  },
  // A preJoin command may be what puts the cgroups right, so with any, only the later check counts.
  requirements: {
    name: 'requirements',
    does: 'check that a kubelet can run here',
    run: 'check_cgroups',
    when: ({ KJ_PRE_JOIN }) => !KJ_PRE_JOIN,
    checks: [],
  },
  files: {
    name: 'files',
    does: "write the grant's files",
    run: 'write_files',
    when: ({ KJ_FILES }) => KJ_FILES,
    checks: [],
  },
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
    checks: [],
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
    checks: ['check kernel look_at_kernel'],
  },
  packages: {
    name: 'packages',
    does: "install the grant's packages",
    run: 'install_grant_packages',
    when: ({ KJ_INSTALLING, KJ_PACKAGES }) => KJ_INSTALLING && KJ_PACKAGES,
    checks: ['check packages look_at_packages'],
  },
  install: {
    name: 'install',
    does: 'install what $KJ_SOFTWARE $KJ_VERSION lacks',
    run: 'install_software',
    when: ({ KJ_INSTALLING }) => KJ_INSTALLING,
    checks: [],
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
    checks: [],
  },
  identify: {
    name: 'identify',
    does: "choose the node's name and address",
    run: 'identify_node',
    checks: [
      'check address look_at_addresses',
      'check name look_at_name',
      'check provider-id choose_provider_id',
      'check facts gather_grant_facts',
    ],
  },
  configure: {
    name: 'configure',
    does: 'configure $KJ_SOFTWARE',
    run: 'configure_software',
    checks: [
      'software_inspect',
      'check cgroups check_cgroups',
      'check firewall warn_of_firewall',
      'check disk look_at_space',
      'check routes look_at_routes',
    ],
  },
  check: {
    name: 'check',
    does: 'check the way to the cluster',
    run: 'check_cluster',
    checks: [
      'check api-server software_check',
      'check clock look_at_clock',
      '[ -z "$KJ_CONTROL_PLANE" ] || check control-plane look_at_control_plane',
    ],
  },
  token: {
    name: 'token',
    does: 'ask $KJ_URL for a token',
    run: 'ask_for_token',
    checks: ['check admission look_at_admission'],
  },
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is shell text
  join: { name: 'join', does: 'join${NODE_NAME:+ as $NODE_NAME}${NODE_IP:+ at $NODE_IP}', run: 'join_cluster' },
  verify: {
    name: 'verify',
    does: 'check that the Node is as the grant says, and stays up',
    run: 'verify_node',
    checks: [],
  },
  servingCertificate: {
    name: 'serving-certificate',
    does: "wait for the kubelet's serving certificate",
    run: 'await_serving_certificate',
    when: ({ KJ_SERVING_CERTIFICATES, KJ_WITHOUT_NODE }) => KJ_SERVING_CERTIFICATES && !KJ_WITHOUT_NODE,
    checks: [],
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

const guarded = ({ onlyIf }: Step, line: string) => (onlyIf ? `if ${onlyIf}; then ${line}; fi` : line)

export const stepLines = (step: Step) => [guarded(step, `step ${step.name} "${step.does}" ${step.run}`)]

export const checkLines = (step: Step) => step.checks ?? [guarded(step, `would "${step.does}"`)]
