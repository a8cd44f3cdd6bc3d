// MicroK8s marks its nodes with labels that any kubelet may give itself, so a label alone proves nothing.
import type { Cluster } from '../../cluster/cluster.ts'
import type { KubeNode, Lease } from '../../kube/objects.ts'
import { ifAllowed } from '../../kube/reads.ts'
import { nameField } from '../../lib/fields.ts'
import { hasToken } from '../../model/join.ts'
import { LABEL } from '../../model/names.ts'
import { readControlPlane } from '../evidence.ts'

const MEMBER = 'microk8s.io/cluster'

/** Each API server keeps a Lease in kube-system with this label, and with its host's name in `HOSTNAME`. */
export const API_SERVER_LEASE = { 'apiserver.kubernetes.io/identity': 'kube-apiserver' }
export const HOSTNAME = 'kubernetes.io/hostname'

/** The hosts that have run an API server within the last hour. A MicroK8s node is named after its host. */
const readApiServerHosts = (cluster: Cluster): Promise<string[]> =>
  cluster.cache.get('api-server-hosts', async () => {
    const path = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases'
    const labels = Object.entries(API_SERVER_LEASE).flat().join('=')
    const leases = await ifAllowed(
      cluster.of<Lease>({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', path }).list({ labels }),
    )
    return (leases ?? []).flatMap(({ metadata }) => metadata.labels?.[HOSTNAME]?.toLowerCase() ?? [])
  })

/** Whether kubejoin has let a worker in under this Node's name. Before the first install it has not. */
async function wasWorker(cluster: Cluster, { metadata: { name } }: KubeNode): Promise<boolean> {
  if (!nameField.safeParse(name).success) return false
  const joins = (await ifAllowed(cluster.joins.list({ labels: `${LABEL.node}=${name}` }))) ?? []
  return joins.some((join) => !join.status.controlPlane && (hasToken(join) || join.status.trustedAt))
}

export const runsApiServer = async (cluster: Cluster, node: KubeNode) =>
  (await readApiServerHosts(cluster)).includes(node.metadata.name)

/**
 * For a Node with the control-plane label. The label is believed unless kubejoin joined that name as a worker, and
 * even then if the host does run an API server.
 */
export const isMicrok8sControlPlane = async (cluster: Cluster, node: KubeNode) =>
  (await runsApiServer(cluster, node)) || !(await wasWorker(cluster, node))

/** Goes by the oldest Node that kubejoin did not join, as no worker can make itself older than the first node. */
export async function looksLikeMicrok8s(cluster: Cluster): Promise<boolean> {
  const isMember = ({ metadata }: KubeNode) => metadata.labels?.[MEMBER] === 'true'
  if ((await readControlPlane(cluster))?.some((node) => !isMember(node))) return false
  if (!(await ifAllowed(cluster.nodes.page({ labels: `${MEMBER}=true`, limit: 1 })))?.items.length) return false
  const nodes = await cluster.nodes.list()
  nodes.sort((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp))
  for (const node of nodes) if (await isMicrok8sControlPlane(cluster, node)) return isMember(node)
  return false
}
