import type { Cluster } from '../cluster/cluster.ts'
import type { KubeNode } from '../kube/objects.ts'
import { CONTROL_PLANE_LABELS, MICROK8S_CONTROL_PLANE_LABEL } from '../model/names.ts'
import { isMicrok8sControlPlane } from './microk8s/control-plane.ts'
import { readDistribution } from './target.ts'

/** Whether a Node belongs to the control plane, going only by what its own kubelet cannot have written. */
export async function isControlPlane(cluster: Cluster, node: KubeNode): Promise<boolean> {
  const labels = node.metadata.labels ?? {}
  if (CONTROL_PLANE_LABELS.some((label) => label in labels)) return true
  if (!(MICROK8S_CONTROL_PLANE_LABEL in labels)) return false
  return (await readDistribution(cluster)).name === 'microk8s' && isMicrok8sControlPlane(cluster, node)
}

export async function controlPlaneNames(cluster: Cluster): Promise<string[]> {
  const lists = [...CONTROL_PLANE_LABELS, MICROK8S_CONTROL_PLANE_LABEL].map((labels) => cluster.nodes.list({ labels }))
  const names = new Set<string>()
  for (const node of (await Promise.all(lists)).flat())
    if (await isControlPlane(cluster, node)) names.add(node.metadata.name)
  return [...names]
}

/** Any kubelet may give itself MicroK8s's label, so that one must attract the service's pods on no other distribution. */
export const controlPlaneLabelsOf = (distribution: string) => [
  ...CONTROL_PLANE_LABELS,
  ...(distribution === 'microk8s' ? [MICROK8S_CONTROL_PLANE_LABEL] : []),
]
