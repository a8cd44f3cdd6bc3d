import { lookup } from 'node:dns/promises'
import { OWN_CA, parseSettings, type Settings } from '../../cluster/settings.ts'
import type { KubeNode } from '../../kube/objects.ts'
import { canonicalHost, hostOf, hostPort, isThisMachine, portOf } from '../../lib/addresses.ts'
import { Problem } from '../../lib/problems.ts'

const DEFAULT_PORT = 8443
const LOWEST_PORT = 1024

interface Known {
  /** What the admin gave. */
  url?: string
  stored: Settings
  /** The Nodes that will run the pods. */
  nodes: KubeNode[]
  isUpgrade: boolean
}

const addressesOf = ({ status }: KubeNode) => status?.addresses ?? []

/** Why the pods cannot serve at this URL, as the end of a sentence. */
function obstacleTo(url: string): string | undefined {
  if (isThisMachine(hostOf(url))) return 'no other machine can reach it'
  if (new URL(url).pathname !== '/') return 'it has a path, and the pods serve at the root'
  return portOf(url) < LOWEST_PORT ? `the pods are not root, and cannot listen below port ${LOWEST_PORT}` : undefined
}

async function leadsTo(nodes: KubeNode[], url: string): Promise<boolean> {
  const own = nodes.flatMap(addressesOf).map(({ address }) => canonicalHost(address))
  if (own.includes(canonicalHost(hostOf(url)))) return true
  const resolved = await lookup(hostOf(url), { all: true }).catch(() => [])
  return resolved.some(({ address }) => own.includes(canonicalHost(address)))
}

/** The service's address, and why it is that one. User-data holds it, so the present one is kept wherever it can be. */
export async function chooseAddress({
  url: given,
  stored,
  nodes,
  isUpgrade,
}: Known): Promise<{ url: string; why: string }> {
  if (given) {
    const url = parseSettings({ url: given }, 'invalid_request').url as string
    const obstacle = obstacleTo(url)
    if (!obstacle) return { url, why: 'you gave it' }
    throw new Problem('invalid_request', `The service cannot be at ${url}: ${obstacle}. Give another --url.`)
  }
  const present = URL.canParse(stored.url ?? '') ? stored.url : undefined
  if (present?.startsWith('https:') && stored.urlCA !== OWN_CA)
    throw new Problem(
      'conflict',
      `This cluster's service is at ${present}, with a certificate that is not its own. To move it into the cluster, which changes all user-data, give --url.`,
    )
  const obstacle = present && obstacleTo(present)
  if (present && !obstacle && (isUpgrade || (await leadsTo(nodes, present))))
    return { url: present, why: 'user-data has that address already' }

  const [chosen] = ['InternalIP', 'ExternalIP'].flatMap((type) =>
    nodes.flatMap((node) => addressesOf(node).flatMap((one) => (one.type === type ? { ...one, node } : []))),
  )
  if (!chosen) throw new Problem('invalid_request', 'No Node that would run the service has an address. Give --url.')
  const left = present ? `, and ${present} cannot be kept: ${obstacle || 'it is not the address of such a node'}` : ''
  return {
    url: `https://${hostPort(chosen.address, DEFAULT_PORT)}`,
    why: `that is node ${chosen.node.metadata.name}${left}. A name or a virtual address would outlast that node: give one with --url`,
  }
}
