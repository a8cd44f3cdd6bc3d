// kind and k3d run each node in a container, and their API servers advertise that container's name or address.
import type { Cluster } from '../../cluster/cluster.ts'
import { readControlPlane } from '../../distributions/evidence.ts'
import type { KubeNode } from '../../kube/objects.ts'
import { type Verdict, warning } from '../finding.ts'

const TOOLS = [
  {
    name: 'kind',
    made: (node: KubeNode) => node.spec?.providerID?.startsWith('kind://'),
    remedy: "with networking.apiServerAddress set to this computer's address, and give that to --node-endpoint",
  },
  {
    name: 'k3d',
    made: (node: KubeNode) => /^k3d-.+-server-\d+$/.test(node.metadata.name),
    remedy: "with this computer's address in --api-port and in k3s's --advertise-address",
  },
]

const answersTo = ({ metadata, status }: KubeNode, host: string) =>
  // kind puts a load balancer in front of several control-plane nodes.
  [metadata.name, metadata.name.replace(/control-plane\d*$/, 'external-load-balancer')].includes(host) ||
  status?.addresses?.some(({ type, address }) => type === 'InternalIP' && address === host)

/** A warning if only other containers can reach the endpoint. */
export async function checkInDocker(cluster: Cluster, endpoint: string): Promise<Verdict | undefined> {
  const host = new URL(endpoint).hostname.replace(/^\[|\]$/g, '')
  const node = (await readControlPlane(cluster))?.find((one) => answersTo(one, host))
  const tool = node && TOOLS.find(({ made }) => made(node))
  return (
    tool &&
    warning(
      `This is a ${tool.name} cluster, and its node endpoint ${endpoint} is inside Docker. Grants and tokens work, but a machine outside Docker's network cannot join.`,
      `Make the cluster again ${tool.remedy}. See "kind and k3d" in docs/provisioners.md.`,
    )
  )
}
