// Rights that the service has only once an admin has allowed them: `install --allow NAME`, or the chart's `allow`.
import type { Cluster } from '../cluster/cluster.ts'
import { readFreshSettings, type Settings } from '../cluster/settings.ts'
import type { Manifest } from '../kube/objects.ts'
import { Problem } from '../lib/problems.ts'
import { KUBELET_SERVING_SIGNER } from '../model/names.ts'
import { boundRole, rule, SERVICE } from './builders.ts'
import { controlPlaneRights } from './control-plane.ts'

export interface Capability {
  /** Completes "It lets the service ...". */
  lets: string
  /** Completes "Whoever controls the service can ...". */
  risk: string
  /** The roles and admission policies that it adds. */
  manifests: Manifest[]
}

export const CAPABILITIES = {
  'any-token-revocation': {
    lets: 'delete bootstrap tokens that it did not make',
    risk: "stop other tools' joins",
    // It adds no object, but widens one rule of the policy kubejoin-tokens.
    manifests: [],
  },
  'serving-certificates': {
    lets: "approve kubelets' serving certificates",
    risk: "get a server certificate from the cluster's CA for any name",
    manifests: boundRole(
      'kubejoin-serving-certificates',
      undefined,
      [SERVICE],
      [
        rule('certificates.k8s.io', ['signers'], ['approve'], [KUBELET_SERVING_SIGNER]),
        // To refuse a node the names and addresses of Services.
        rule('', ['services'], ['list']),
      ],
    ),
  },
  'control-plane-joins': {
    lets: "hand the cluster's keys to a joining machine",
    risk: 'become cluster-admin',
    manifests: controlPlaneRights(),
  },
} satisfies Record<string, Capability>

export type CapabilityName = keyof typeof CAPABILITIES
export const CAPABILITY_NAMES = Object.keys(CAPABILITIES).sort() as CapabilityName[]

/** The setting `allow` holds the names, separated by commas. One that only a newer release knows is left out. */
export const allowedIn = ({ allow = '' }: Pick<Settings, 'allow'>): CapabilityName[] =>
  CAPABILITY_NAMES.filter((name) => allow.split(',').includes(name))

export const describeCapability = (name: CapabilityName) =>
  `${name} lets the service ${CAPABILITIES[name].lets}, so whoever controls the service can ${CAPABILITIES[name].risk}.`

/** The setting `allow` after a change. */
export function changeAllowed(
  settings: Pick<Settings, 'allow'>,
  allow: string[] = [],
  disallow: string[] = [],
): string {
  const unknown = [...allow, ...disallow].find((name) => !Object.hasOwn(CAPABILITIES, name))
  if (unknown !== undefined)
    throw new Problem(
      'invalid_request',
      `There is no capability ${JSON.stringify(unknown.slice(0, 64))}. Choose from: ${CAPABILITY_NAMES.join(', ')}`,
    )
  const both = allow.find((name) => disallow.includes(name))
  if (both) throw new Problem('invalid_request', `${both} is both allowed and disallowed. Give it to one flag only.`)
  const wanted: string[] = [...allowedIn(settings), ...allow].filter((name) => !disallow.includes(name))
  return CAPABILITY_NAMES.filter((name) => wanted.includes(name)).join(',')
}

export const capabilityIsOff = (name: CapabilityName) =>
  new Problem(
    'unsupported_cluster',
    `The service may not ${CAPABILITIES[name].lets}. A cluster admin can allow that with the chart's value "allow", or with: kubejoin install --allow ${name}`,
  )

/** Never cached, so that a capability ends for every instance as soon as it is taken back. */
export const hasCapability = async (cluster: Cluster, name: CapabilityName) =>
  allowedIn(await cluster.shared('settings', () => readFreshSettings(cluster))).includes(name)

/** Throws unless the capability is on. */
export async function requireCapability(cluster: Cluster, name: CapabilityName): Promise<void> {
  if (!(await hasCapability(cluster, name))) throw capabilityIsOff(name)
}
