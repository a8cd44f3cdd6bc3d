// Which names and addresses a node may have a serving certificate for. Whoever trusts the cluster's CA trusts such a
// certificate, so one for the API server's address would let the node pose as the API server.
import ipaddr from 'ipaddr.js'
import type { Cluster } from '../../cluster/cluster.ts'
import { readApiServerAddresses, readFacts } from '../../cluster/facts.ts'
import { readServiceRanges } from '../../cluster/network.ts'
import { readDistribution } from '../../distributions/target.ts'
import type { Stored } from '../../kube/collection.ts'
import type { KubeNode } from '../../kube/objects.ts'
import { canonicalHost, inRanges, isAddress, isRange, isThisMachine } from '../../lib/addresses.ts'
import { matchesGlob } from '../../lib/glob.ts'
import type { GrantSpec } from '../../model/grant.ts'
import { type Join, STANDING } from '../../model/join.ts'
import { LABEL } from '../../model/names.ts'

interface Service extends Stored {
  spec: { clusterIPs?: string[]; externalIPs?: string[] }
  status?: { loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] } }
}

const hostsOfService = ({ metadata: { name, namespace }, spec, status }: Service) => [
  name,
  `${name}.${namespace}`,
  ...(spec.clusterIPs ?? []).filter(isAddress),
  ...(spec.externalIPs ?? []),
  ...(status?.loadBalancer?.ingress ?? []).flatMap(({ ip, hostname }) => [ip ?? [], hostname ?? []].flat()),
]

/** Covers the Services that do not exist yet, under any cluster domain. */
const SERVICE_NAME = /\.svc(\.|$)/

const addressesAtJoin = ({ spec }: Join) => (spec.addresses ?? (spec.source ? [spec.source] : [])).map(canonicalHost)

/** What kubejoin knows to be a machine's: the hosts of its last serving certificate, or else those it joined with. */
const recordedHosts = (join: Join) => join.status.serving?.hosts ?? join.spec.addresses?.map(canonicalHost)

const statedHosts = ({ status }: KubeNode) => status?.addresses?.map(({ address }) => canonicalHost(address)) ?? []

export type Owners = Awaited<ReturnType<typeof readOwners>>

/** Who has which names and addresses in the cluster. */
export const readOwners = (cluster: Cluster) =>
  cluster.shared('host-owners', async () => {
    const [facts, apiServers, apiServerNames, serviceRanges, services, nodes, joins] = await Promise.all([
      readFacts(cluster),
      readApiServerAddresses(cluster),
      readDistribution(cluster).then((distribution) => distribution.apiServerNames?.(cluster) ?? []),
      readServiceRanges(cluster),
      cluster.of<Service>({ apiVersion: 'v1', kind: 'Service', path: '/api/v1/services' }).list({ cached: true }),
      cluster.nodes.list({ cached: true }),
      cluster.joins.list({ labels: `${LABEL.standing} in (${STANDING.token},${STANDING.trusted})`, cached: true }),
    ])
    const urls = [facts.endpoint, facts.advertisedEndpoint ?? [], apiServers].flat()
    return {
      apiServer: [...urls.map((url) => new URL(url).hostname), ...apiServerNames].map(canonicalHost),
      serviceRanges: serviceRanges.filter(isRange),
      services: new Map(
        services.flatMap((service) =>
          hostsOfService(service).map((host) => [
            canonicalHost(host),
            `${service.metadata.namespace}/${service.metadata.name}`,
          ]),
        ),
      ),
      nodes: new Map(nodes.map((node) => [node.metadata.name, statedHosts(node)])),
      joins: new Map(joins.map((join) => [join.spec.nodeName, recordedHosts(join)])),
    }
  })

function otherNodeWith(host: string, join: Join, { nodes, joins }: Owners): string | undefined {
  const isRecordedAsOwn = recordedHosts(join)?.includes(host)
  return [...new Set([...nodes.keys(), ...joins.keys()])].find((name) => {
    if (name === join.spec.nodeName) return false
    const [stated, recorded] = [nodes.get(name), joins.get(name)]
    // A kubelet writes its Node's addresses. If the records contradict it, it must not block the true owner's renewal.
    if (stated?.includes(host)) return !(isRecordedAsOwn && recorded && !recorded.includes(host))
    // While another machine's Node lists no addresses, the ones in its join's record are used.
    return name === host || (!stated?.length && recorded?.includes(host))
  })
}

/** The address that a client dials for a host, if that is an address in any spelling, such as 0xc0000201 or 192.0.513. */
export function addressIn(host: string): string | undefined {
  if (isAddress(host)) return host
  return ipaddr.IPv4.isValid(host) ? ipaddr.IPv4.parse(host).toString() : undefined
}

/** The owner of a host name or address, if that is not this join's machine. */
export function otherOwnerOf(spelt: string, join: Join, owners: Owners): string | undefined {
  const host = addressIn(spelt) ?? spelt
  if (isThisMachine(host)) return 'every machine'
  if (owners.apiServer.some((name) => matchesGlob(name, host))) return 'the API server'
  if (owners.services.has(host)) return `Service ${owners.services.get(host)}`
  if (SERVICE_NAME.test(host) || inRanges(host, owners.serviceRanges)) return 'a Service'
  const node = otherNodeWith(host, join, owners)
  return node && `node ${node}`
}

/** A machine chooses its own name. One with a dot may be any server's, so someone else has to vouch for its domain. */
function isVouchedName({ spec }: Join, { nodeName, nodeNamePattern }: GrantSpec): boolean {
  const name = spec.nodeName
  if (!name.includes('.') || spec.nameGiven || name === nodeName) return true
  // No domain ends in a number, and some clients read 192.0.2.019 as an address.
  if (/\.\d+$/.test(name)) return false
  // The pattern w* matches www.example.com, but says nothing about example.com.
  return Boolean(nodeNamePattern?.includes('.') && matchesGlob(nodeNamePattern, name))
}

/** Whether the join recorded the host, or its grant allows it. What the Node says about itself counts for nothing. */
export function isGranted(host: string, join: Join, spec: GrantSpec): boolean {
  const { nodeIP, servingRanges = [], servingNames = [] } = spec
  const isOwnName = host === join.spec.nodeName
  // A node keeps the name that its last certificate had. A control-plane node has the CA's key in any case.
  if (isOwnName && (join.status.serving?.hosts.includes(host) || join.status.controlPlane)) return true
  const address = addressIn(host)
  if (!address)
    return (isOwnName && isVouchedName(join, spec)) || servingNames.some((pattern) => matchesGlob(pattern, host))
  const ofFamily = (nodeIP?.cidrs ?? []).filter((range) => range.includes(':') === address.includes(':'))
  // The machine chose its address from those ranges, so one outside them was never its own.
  return (
    inRanges(address, [...ofFamily, ...servingRanges]) ||
    (ofFamily.length === 0 && addressesAtJoin(join).includes(address))
  )
}
