import * as z from 'zod'
import { parseCertificates } from '../lib/certificates.ts'
import { DNS_NAME, durationField, pathField, rangeField, templateField, textField, urlField } from '../lib/fields.ts'
import { flag, joinField, rejoinField, setupField } from '../lib/grant-field.ts'
import { KubeletConfig, KubeletSettings } from './kubelet-config.ts'
import { SecretRef } from './secrets.ts'

/** Provider ids, as templates over cloud-init's instance data. */
export const PROVIDER_ID_PRESETS = {
  aws: 'aws:///{v1.availability_zone}/{v1.instance_id}',
  digitalocean: 'digitalocean://{v1.instance_id}',
  hetzner: 'hcloud://{v1.instance_id}',
  openstack: 'openstack:///{v1.instance_id}',
}

/** The kubelet flags that the script sets itself, each with what to do instead. */
const OUR_KUBELET_ARGS = new Map([
  ['hostname-override', 'Use nodeName or nodeNameFrom'],
  ['node-ip', 'Use nodeIP'],
  ['node-labels', 'Use labels'],
  ['register-with-taints', 'Use taints'],
  ['provider-id', 'Use providerId'],
  ['cloud-provider', 'Use externalCloudProvider'],
  ['container-runtime-endpoint', 'Use criSocket'],
  ...['kubeconfig', 'bootstrap-kubeconfig', 'config', 'cert-dir'].map((name) => [name, 'Remove it'] as const),
])

const commandField = textField(16_384).min(1)
const commandsField = z.array(commandField).max(32)

const interfaceField = z.string().regex(/^\w[\w.-]{0,14}$/, 'must be the name of a network interface, such as eth1')

const NodeIP = z
  .strictObject({
    interface: interfaceField.optional().describe('Take the address from this interface.'),
    cidrs: z.array(rangeField).min(1).max(16).optional().describe('Take an address in one of these ranges.'),
    families: z
      .array(z.enum(['IPv4', 'IPv6']))
      .min(1)
      .max(2)
      .refine(([first, second]) => first !== second, 'must not name a family twice')
      .optional()
      .describe("One address of each, in this order. By default, the families of the cluster's Services."),
  })
  .describe('How the node chooses its address. By default, the one that it reaches the API server from.')

const NodeExternalIP = z
  .strictObject({
    interface: interfaceField.optional().describe('Take the address from this interface.'),
    template: templateField('must be an address, or a key in braces such as {ds.meta_data.public_ipv4}')
      .optional()
      .describe("An address, or a {KEY} of cloud-init's instance data."),
    command: commandField.optional().describe('A shell command that prints the address, or one of each family.'),
  })
  .refine((source) => Object.keys(source).length === 1, 'must have exactly one of interface, template and command')
  .describe("Where the Node's external address comes from, on k3s and RKE2.")

const ProviderId = z
  .strictObject({
    preset: z
      .enum(Object.keys(PROVIDER_ID_PRESETS) as (keyof typeof PROVIDER_ID_PRESETS)[])
      .optional()
      .describe("A cloud's usual form, filled from cloud-init's instance data."),
    template: templateField('must be an id with keys in braces, such as metal://{v1.instance_id}')
      .optional()
      .describe('An id in which each {KEY} is replaced by the output of `cloud-init query KEY`.'),
    command: commandField.optional().describe('A shell command that prints the id.'),
  })
  .refine((source) => Object.keys(source).length === 1, 'must have exactly one of preset, template and command')
  .describe('Where the provider id comes from. One that a platform proof gives wins.')

const KubeletArgs = z
  .record(
    z.string().regex(/^[a-z][a-z0-9-]{0,62}$/, 'must be the name of a kubelet flag without "--", such as max-pods'),
    z
      .string({ error: 'must be text; in YAML, put quotes round values such as 110 or true' })
      .max(1024)
      // Every distribution passes these through an environment file, which splits on spaces and has no reliable quoting.
      .regex(/^[\w!#%&()*+,./:;<=>?@^|~[\]{}-]*$/, 'must be ASCII without spaces, quotes, "$" or "\\"'),
  )
  .refine((args) => Object.keys(args).length <= 64, 'must hold at most 64 flags')
  .superRefine((args, check) => {
    for (const [name, fix] of OUR_KUBELET_ARGS)
      if (name in args) check.addIssue({ code: 'custom', path: [name], message: `is set by kubejoin. ${fix}` })
  })
  .describe('More kubelet flags, by name without "--".')

const HttpProxy = z
  .strictObject({
    url: urlField({ credentials: true })
      // Programs disagree about where a password with @ or / ends, and some would print the rest of it as a host name.
      .refine(
        (url) => /^\w+:\/\/([^@/]*@)?[^@/]+\/?$/.test(url),
        'must have no path. In a password, write @ as %40 and / as %2F',
      )
      .describe('Such as http://user:password@proxy.example.com:3128.'),
    noProxy: z
      .array(z.string().regex(/^[\w.:/*-]{1,253}$/, 'must be one host, .domain, address or CIDR range'))
      .max(64)
      .optional()
      .describe("What to reach directly, besides the cluster's and the machine's own addresses."),
    passwordFrom: SecretRef.optional().describe(
      'The password of the user in url. Machines then reach the service itself without the proxy.',
    ),
  })
  .refine(({ url, passwordFrom }) => !passwordFrom || /^\w+:\/\/[^:@]+@/.test(url), {
    path: ['url'],
    message: 'must have a user name and no password when passwordFrom is set, as in http://user@proxy.example.com:3128',
  })
  .describe('An HTTP proxy for the first fetch, packages and the container runtime. Changing it changes user-data.')

/** Go reads `*.example.com` as `.example.com`. curl, wget and apt know only the second form. */
export const noProxyOf = ({ proxy }: { proxy?: z.infer<typeof HttpProxy> }) =>
  (proxy?.noProxy ?? []).map((entry) => entry.replace(/^\*(?=\.)/, ''))

const Repository = z
  .strictObject({
    url: urlField().describe('The base URL of the mirror.'),
    key: textField(32_768)
      .includes('-----BEGIN PGP PUBLIC KEY BLOCK-----', 'must be an ASCII-armoured OpenPGP public key')
      .optional()
      .describe('The key that signs it, ASCII-armoured. By default it is downloaded from the mirror.'),
  })
  .refine(({ url, key }) => key || url.startsWith('https:'), {
    path: ['key'],
    message: 'is needed with an http mirror, as a key fetched from there would prove nothing. Give it, or use https',
  })

const HostFile = z
  .strictObject({
    path: pathField.describe('An absolute path. Missing directories are made.'),
    content: textField(65_536).optional().describe('The text of the file.'),
    contentFrom: SecretRef.optional().describe('The bytes of the file, from a Secret.'),
    mode: z
      .string({ error: 'must be text; in YAML, put quotes round it, as in "0644"' })
      .regex(/^0?[0-7]{3}$/, 'must be an octal mode, such as 0644')
      .optional()
      .describe('By default, 0644, or 0600 with contentFrom.'),
  })
  .refine(
    (file) => (file.content === undefined) !== (file.contentFrom === undefined),
    'must have exactly one of content and contentFrom',
  )

const registryHost = z
  .string()
  .regex(/^[a-z0-9][a-z0-9.-]{0,252}(:\d{1,5})?$/, 'must be the host of a registry, such as docker.io')

const Registry = z.strictObject({
  host: registryHost.describe('A registry or a mirror, with its port if it has one.'),
  username: z.string().regex(/^[!-9;-~]{1,256}$/, 'must be a user name in ASCII, without spaces or ":"'),
  passwordFrom: SecretRef.describe('Its password or access token.'),
})

const Variable = z
  .strictObject({
    name: z
      .string()
      .regex(/^[A-Za-z_]\w{0,127}$/, 'must be the name of a shell variable, such as API_TOKEN')
      .refine((name) => !/^(KUBEJOIN_|KJ_)/.test(name), 'must not start with KUBEJOIN_ or KJ_, which kubejoin sets'),
    value: textField(4096).optional(),
    valueFrom: SecretRef.optional(),
  })
  .refine(
    (one) => (one.value === undefined) !== (one.valueFrom === undefined),
    'must have exactly one of value and valueFrom',
  )

const isUnique = (names: string[]) => new Set(names).size === names.length

const repositoryFlags = (name: string, what: string) => [
  flag(`--${name}-repository <url>`, `a mirror of the packages of ${what}`, { path: `${name}.url`, essential: true }),
  flag(`--${name}-repository-key <file>`, 'the OpenPGP key that signs it', { path: `${name}.key`, value: 'file' }),
]

/** The fields of a grant's spec that say how its machines are set up. */
export const setupFields = {
  nodeSoftware: rejoinField(
    z.string().max(32).optional().describe("What the machine runs. By default, the distribution's own."),
    flag('--node-software <name>', "what machines run, if not the distribution's own"),
  ),
  waitFor: joinField(
    durationField('0', '7d')
      .default('10m')
      .describe('How long a machine retries passing faults, a full grant, a taken name or a freeze.'),
    flag('--wait-for <duration>', 'how long a machine retries (default: 10m)'),
  ),
  skipPrepare: setupField(
    z
      .boolean()
      .optional()
      .describe("For baked images: install nothing, and leave swap, the kernel and the runtime's settings alone."),
    flag('--skip-prepare', 'the image is ready: install nothing, leave swap and the kernel alone'),
  ),
  nodeNameFrom: joinField(
    z
      .enum(['short', 'fqdn', 'suffixed'])
      .optional()
      .describe(
        'The short host name (the default), the FQDN, or the short name with a suffix stable for each machine.',
      ),
    flag('--node-name-from <source>', 'short (default), fqdn or suffixed host name'),
  ),
  nodeIP: rejoinField(
    NodeIP.optional(),
    flag('--node-ip-interface <name>', "take the node's address from this interface", { path: 'interface' }),
    flag('--node-ip-cidr <range>', "take the node's address from this range", { path: 'cidrs', value: 'list' }),
    flag('--node-ip-family <family>', "IPv4 or IPv6, if not the cluster's", { path: 'families', value: 'families' }),
  ),
  nodeExternalIP: {
    ...setupField(
      NodeExternalIP.optional(),
      flag('--external-ip-interface <name>', "take the node's external address from this interface", {
        path: 'interface',
      }),
      flag('--external-ip-template <key>', "or from a {KEY} of cloud-init's instance data", { path: 'template' }),
      flag('--external-ip-command <command>', 'or from the output of a command', { path: 'command' }),
    ),
    oneOf: true,
  },
  providerId: {
    ...rejoinField(
      ProviderId.optional(),
      flag('--provider-id-preset <cloud>', Object.keys(PROVIDER_ID_PRESETS).join(', '), { path: 'preset' }),
      flag('--provider-id-template <id>', "an id with {KEY}s of cloud-init's instance data", { path: 'template' }),
      flag('--provider-id-command <command>', 'a command that prints the provider id', { path: 'command' }),
    ),
    oneOf: true,
  },
  externalCloudProvider: setupField(
    z.boolean().optional().describe('Leave the Node for a cloud controller to initialise.'),
    flag('--external-cloud-provider', 'leave Nodes for a cloud controller to initialise'),
  ),
  kubeletArgs: {
    ...setupField(
      KubeletArgs.optional(),
      flag('--kubelet-arg <name=value>', 'another kubelet flag', { value: 'kubeletArgs', form: 'NAME=VALUE' }),
    ),
    setsKubelet: true,
  },
  kubeletConfig: {
    ...setupField(
      KubeletConfig.optional(),
      flag('--kubelet-config-file <file>', 'the settings in a KubeletConfiguration', { value: 'kubeletConfigFile' }),
      flag('--kubelet-config <name=value>', 'one such setting, with its value in YAML', {
        value: 'kubeletConfig',
        form: 'NAME=VALUE',
      }),
    ),
    types: KubeletSettings,
    setsKubelet: true,
  },
  keepSwap: setupField(
    z.boolean().optional().describe('Leave swap on, and tell the kubelet to accept it.'),
    flag('--keep-swap', 'leave swap on'),
  ),
  runtime: rejoinField(
    z
      .enum(['containerd', 'crio', 'existing'])
      .optional()
      .describe(
        'The container runtime for kubeadm and plain kubelet: containerd by default, or CRI-O if the image has only that. existing is left as it is.',
      ),
    flag('--runtime <name>', 'containerd (default), crio or existing'),
  ),
  criSocket: rejoinField(
    z
      .string()
      .max(107)
      // It becomes a kubelet flag, and those cannot be quoted.
      .regex(/^(\/[\w.@+-]+)+$/, 'must be an absolute path without spaces, such as /run/crio/crio.sock')
      .optional()
      .describe("The path of the runtime's socket, where it is not the usual one."),
    flag('--cri-socket <path>', "the runtime's socket, if not the usual one"),
  ),
  clusterDomain: setupField(
    z
      .string()
      .max(253)
      .regex(DNS_NAME, 'must be a domain name, such as cluster.local')
      .optional()
      .describe("The cluster's DNS domain, where the cluster does not say. By default, cluster.local."),
    flag('--cluster-domain <domain>', "the cluster's DNS domain, if not cluster.local"),
  ),
  proxy: setupField(
    HttpProxy.optional(),
    flag('--proxy <url>', 'an HTTP proxy for machines; changes user-data', { path: 'url', essential: true }),
    flag('--proxy-bypass <host>', 'a host, .domain or range to add to NO_PROXY', { path: 'noProxy', value: 'list' }),
    flag('--proxy-password-from <secret/key>', "the password of the proxy URL's user", {
      path: 'passwordFrom',
      value: 'secretRef',
    }),
  ),
  caCertificates: setupField(
    z
      .array(textField(32_768).refine((pem) => parseCertificates(pem).length > 0, 'must be a certificate in PEM'))
      .max(16)
      .refine((pems) => !pems.some((pem) => pem.includes('PRIVATE KEY')), 'must not hold a private key')
      .optional()
      .describe("Certificates, in PEM, to add to the machine's trust store."),
    flag('--ca-certificate <file>', 'a CA for machines to trust, in PEM', { value: 'files' }),
  ),
  registryMirrors: setupField(
    z
      .record(registryHost, z.array(urlField()).min(1).max(8))
      .refine((mirrors) => Object.keys(mirrors).length <= 32, 'must hold at most 32 registries')
      .optional()
      .describe('For each image registry, the URLs of its mirrors, in the order to try them.'),
    flag('--registry-mirror <registry=url>', 'a mirror of an image registry', {
      value: 'valuesByKey',
      form: 'REGISTRY=URL',
    }),
  ),
  registries: setupField(
    z
      .array(Registry)
      .max(16)
      .refine((all) => isUnique(all.map(({ host }) => host)), 'must not name a host twice')
      .optional()
      .describe('Credentials for image registries and their mirrors.'),
    flag('--registry-login <host=user:secret/key>', 'credentials for a registry or a mirror', { value: 'logins' }),
  ),
  repositories: joinField(
    z
      .strictObject({
        kubernetes: Repository.optional().describe('For kubeadm and the kubelet. It holds v1.NN/deb/ and v1.NN/rpm/.'),
        crio: Repository.optional().describe('For CRI-O. It holds v1.NN/deb/ and v1.NN/rpm/.'),
        docker: Repository.optional().describe(
          'For containerd where the system has none that suits the cluster. It holds centos/, debian/ or ubuntu/.',
        ),
      })
      .optional()
      .describe('Mirrors of the package repositories that the script adds. Signatures are always checked.'),
    ...repositoryFlags('kubernetes', 'kubeadm and the kubelet'),
    ...repositoryFlags('crio', 'CRI-O'),
    ...repositoryFlags('docker', 'Docker, for containerd'),
  ),
  packages: setupField(
    z
      .array(z.string().regex(/^[A-Za-z0-9][\w.+-]{0,127}$/, 'must be the name of a package'))
      .max(64)
      .optional()
      .describe('More packages to install with apt, dnf or zypper.'),
    flag('--package <name>', 'another package to install', { value: 'list' }),
  ),
  files: setupField(
    z.array(HostFile).max(32).optional().describe('Files to write before anything is installed.'),
    flag('--write-file <path[:mode]=file>', 'copy a local text file to machines', { value: 'hostFiles' }),
    flag('--write-file-from <path[:mode]=secret/key>', 'write a file from a Secret', { value: 'secretFiles' }),
  ),
  env: joinField(
    z
      .array(Variable)
      .max(32)
      .refine((all) => isUnique(all.map(({ name }) => name)), 'must not name a variable twice')
      .optional()
      .describe("Environment variables for the grant's commands."),
    flag('--env <name=value>', "a variable for the grant's commands", { value: 'variables' }),
    flag('--env-from <name=secret/key>', 'the same, from a Secret', { value: 'secretVariables' }),
  ),
  preJoin: joinField(
    commandsField.optional().describe('Shell commands to run once the host is prepared, before any token.'),
    flag('--pre-join <command>', 'a shell command to run before the join', { value: 'commands' }),
  ),
  postJoin: joinField(
    commandsField.optional().describe('Shell commands to run once the Node has registered.'),
    flag('--post-join <command>', 'a shell command to run after the join', { value: 'commands' }),
  ),
  onFailure: joinField(
    z
      .strictObject({
        command: commandField.optional().describe('A shell command. KUBEJOIN_FAILURE holds the cause.'),
        powerOff: z.boolean().optional().describe('Power the machine off, after the command.'),
      })
      .optional()
      .describe('What a machine does when its join has failed for good.'),
    flag('--on-failure <command>', 'a shell command to run if the join fails', { path: 'command' }),
    flag('--power-off-on-failure', 'power the machine off if the join fails', { path: 'powerOff' }),
  ),
}
