// What all servers of one cluster must have in common. Each server applies its own settings to the whole cluster: it
// deletes the add-ons that they disable, and for RKE2 that includes every network but the one in `cni`.
import ipaddr from 'ipaddr.js'
import * as z from 'zod'
import type { KubeNode } from '../../../kube/objects.ts'
import { parseJson } from '../../../lib/text.ts'
import { type Taint, taintTexts } from '../../../model/labels.ts'
import { CONTROL_PLANE_ROLE, keepsPodsAway } from '../../members.ts'

interface Setting {
  /** `one` is the last value given. A `list` has an order, and a `set` has none. Of a `secret`, only its presence is known. */
  kind: 'one' | 'switch' | 'list' | 'set' | 'secret'
  byDefault?: string
  /** The variable that stands in for the flag, without the program's prefix. */
  variable?: string
}

const SWITCH: Setting = { kind: 'switch', byDefault: 'false' }

// k3s's CriticalControlArgs, and the flags that decide which add-ons are deployed and with what values.
const COMMON: Record<string, Setting> = {
  'agent-token': { kind: 'secret', variable: 'AGENT_TOKEN' },
  'cluster-cidr': { kind: 'list', byDefault: '10.42.0.0/16' },
  'service-cidr': { kind: 'list', byDefault: '10.43.0.0/16' },
  'cluster-dns': { kind: 'list' },
  'cluster-domain': { kind: 'one', byDefault: 'cluster.local' },
  'service-node-port-range': { kind: 'one', byDefault: '30000-32767' },
  disable: { kind: 'set' },
  'disable-cloud-controller': SWITCH,
  'disable-kube-proxy': SWITCH,
  'egress-selector-mode': { kind: 'one', byDefault: 'agent' },
  'embedded-registry': SWITCH,
  'secrets-encryption-provider': { kind: 'one', byDefault: 'aescbc' },
  'supervisor-metrics': SWITCH,
  'system-default-registry': { kind: 'one', variable: 'SYSTEM_DEFAULT_REGISTRY' },
}

const OWN: Record<string, Record<string, Setting>> = {
  k3s: {
    'disable-helm-controller': SWITCH,
    'disable-network-policy': SWITCH,
    'flannel-backend': { kind: 'one', byDefault: 'vxlan' },
    'flannel-external-ip': SWITCH,
    'flannel-ipv6-masq': SWITCH,
    'secrets-encryption': SWITCH,
  },
  rke2: {
    'cloud-provider-name': { kind: 'one', variable: 'CLOUD_PROVIDER_NAME' },
    cni: { kind: 'list', byDefault: 'canal', variable: 'CNI' },
    'enable-servicelb': { ...SWITCH, variable: 'ENABLE_SERVICELB' },
    'ingress-controller': { kind: 'list', variable: 'INGRESS_CONTROLLER' },
    profile: { kind: 'one', variable: 'CIS_PROFILE' },
  },
}

/** How the script is told that a setting has no value. */
const UNSET = '-'

/** A server's flags, with those from its configuration files, and its variables. It publishes both on its Node. */
function publishedBy(program: string, { metadata: { annotations = {} } }: KubeNode) {
  const read = (name: string) => parseJson(annotations[`${program}.io/${name}`] ?? '')
  const { data: args } = z.array(z.string()).safeParse(read('node-args'))
  const { data: env = {} } = z.record(z.string(), z.string()).safeParse(read('node-env'))
  return args ? [{ args, env }] : []
}
type Published = ReturnType<typeof publishedBy>[number]

function valueIn(program: string, { args, env }: Published, key: string, { kind, variable }: Setting): string {
  // A secret may also be given as a file.
  const suffixes = kind === 'secret' ? ['', '-file'] : ['']
  const flags = args.flatMap((arg, index) => {
    if (!suffixes.some((suffix) => arg === `--${key}${suffix}`)) return []
    const next = args[index + 1]
    return next === undefined || next.startsWith('-') ? 'true' : next
  })
  const variables = suffixes.map((suffix) => env[`${program}_${variable}${suffix.replace('-', '_')}`.toUpperCase()])
  const words = (flags.length > 0 ? flags : variables).flatMap((text) => text?.match(/[^\s,|]+/g) ?? [])
  const last = words.at(-1)
  if (last === undefined) return ''
  if (kind === 'secret') return 'set'
  if (kind === 'switch') return String(/^(1|t|true)$/i.test(last))
  return kind === 'one' ? last : (kind === 'set' ? [...new Set(words)].sort() : words).join(',')
}

/** Without `cluster-dns`, a server takes the tenth address of each Service range. */
const defaultDns = (serviceCidrs: string) =>
  serviceCidrs
    .split(',')
    .filter((cidr) => ipaddr.isValidCIDR(cidr))
    .map((cidr) => {
      const bytes = ipaddr.parseCIDR(cidr)[0].toByteArray()
      return ipaddr.fromByteArray([...bytes.slice(0, -1), (bytes.at(-1) ?? 0) + 10]).toString()
    })
    .join(',')

/**
 * One line for each setting: `KEY KIND VARIABLE DEFAULT VALUES`. The values are those of the present servers, separated by
 * `|` where these differ. There are no lines if no server publishes its settings.
 */
export function sharedSettings(program: string, nodes: KubeNode[]): string[] {
  const servers = nodes.flatMap((node) => publishedBy(program, node))
  if (servers.length === 0) return []
  const valuesOf = (key: string, setting: Setting) => [
    ...new Set(servers.map((server) => valueIn(program, server, key, setting) || setting.byDefault || UNSET)),
  ]
  const [serviceCidrs = ''] = valuesOf('service-cidr', COMMON['service-cidr'] as Setting)
  const dns: Setting = { kind: 'list', byDefault: defaultDns(serviceCidrs) }
  return Object.entries({ ...COMMON, 'cluster-dns': dns, ...OWN[program] }).map(([key, setting]) => {
    const variable = setting.variable ? `${program.toUpperCase()}_${setting.variable}` : UNSET
    return [key, setting.kind, variable, setting.byDefault || UNSET, valuesOf(key, setting).join('|')].join(' ')
  })
}

/** Kubernetes sets these by a Node's state, such as a cordon, and removes them again. */
const PASSING_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\//

/** The taints that every present server has, such as those that keep pods off dedicated servers. */
export function sharedTaints(nodes: KubeNode[]): string[] {
  const [first = [], ...others] = nodes.map(({ spec }) => taintTexts(spec?.taints as Taint[] | undefined))
  const shared = first.filter((taint) => !PASSING_TAINT.test(taint) && others.every((own) => own.includes(taint)))
  // Servers of different ages keep pods away under different names for their role.
  const hasRoleTaint = shared.some((taint) => taint.startsWith('node-role.kubernetes.io/'))
  return nodes.length > 0 && keepsPodsAway(nodes) && !hasRoleTaint
    ? [...shared, `${CONTROL_PLANE_ROLE}:NoSchedule`]
    : shared
}
