// What cloudflared may reach. Whoever may bind a Worker to its tunnel can reach all that it can.
import type { Cluster } from '../cluster/cluster.ts'
import { readApiServerAddresses } from '../cluster/facts.ts'
import { readClusterIPs } from '../cluster/network.ts'
import type { Manifest } from '../kube/objects.ts'

const HTTPS = 443
const tcp = (port: number) => ({ port, protocol: 'TCP' })
const udp = (port: number) => ({ port, protocol: 'UDP' })
const only = (addresses: string[]) =>
  addresses.map((address) => ({ ipBlock: { cidr: `${address}/${address.includes(':') ? 128 : 32}` } }))

/** The NetworkPolicy for the cloudflared that `deploy cloudflare` runs. */
export async function tunnelPolicy(cluster: Cluster, namespace: string): Promise<Manifest> {
  const servers = (await readApiServerAddresses(cluster)).map((address) => new URL(address))
  // Network plugins differ in whether they judge a Service's own address or that of its endpoint, so both are allowed.
  const onHttps = [
    ...(await readClusterIPs(cluster, 'default', 'kubernetes')),
    ...servers.filter(({ port }) => !port).map(({ hostname }) => hostname.replace(/^\[|\]$/g, '')),
  ]
  // A port of the API servers' own is open at any address, so that the tunnel outlasts a change of control-plane nodes.
  const ownPorts = [...new Set(servers.flatMap(({ port }) => (port ? Number(port) : [])))]
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name: 'cloudflared', namespace },
    spec: {
      podSelector: { matchLabels: { 'app.kubernetes.io/name': 'cloudflared' } },
      policyTypes: ['Ingress', 'Egress'],
      egress: [
        // cloudflared finds Cloudflare's servers by DNS, and reaches them over QUIC.
        { ports: [udp(53), tcp(53), udp(7844)] },
        // A rule with an empty list would allow everything.
        ...(onHttps.length > 0 ? [{ to: only(onHttps), ports: [tcp(HTTPS)] }] : []),
        ...(ownPorts.length > 0 ? [{ ports: ownPorts.map(tcp) }] : []),
      ],
    },
  }
}
