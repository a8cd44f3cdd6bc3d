import type { Cluster } from '../cluster/cluster.ts'
import { minorOf } from '../cluster/facts.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import { readControlPlane } from '../distributions/evidence.ts'
import type { NodeSoftware } from '../distributions/types.ts'
import type { KubeNode } from '../kube/objects.ts'
import { Problem } from '../lib/problems.ts'

const rankOf = (version: string) => minorOf(version) * 1000 + Number(/^v?1\.\d+\.(\d+)/.exec(version)?.[1])

/** False if either is no Kubernetes version. */
export const isOlder = (version: string, than: string) => rankOf(version) < rankOf(than)

/** Throws unless kubejoin may bring this node to that version. The machine also asks each API server for its own. */
export async function refuseUpgrade(
  cluster: Cluster,
  software: NodeSoftware,
  node: KubeNode,
  to: string,
): Promise<void> {
  const { name } = node.metadata
  const isWorker = !(await isControlPlane(cluster, node))
  if (!isWorker || !software.upgrade.ofWorkers)
    throw new Problem(
      'unsupported_cluster',
      `kubejoin does not upgrade ${isWorker ? `${software.name} nodes` : 'control-plane nodes'}, and ${name} is one. Use ${software.upgrade.ownTool}, and leave out --upgrade.`,
    )
  const behind = (await readControlPlane(cluster))?.find(
    ({ status }) => minorOf(status?.nodeInfo?.kubeletVersion ?? '') < minorOf(to),
  )
  if (behind)
    throw new Problem(
      'conflict',
      `Control-plane node ${behind.metadata.name} is at ${behind.status?.nodeInfo?.kubeletVersion}, and no kubelet may be newer than an API server. Finish upgrading the control plane to ${to} first.`,
    )
}
