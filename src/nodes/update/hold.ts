// A Node is marked while `node update` works on it. A later run then knows that it must finish, and whose the cordon is.
import type { Cluster } from '../../cluster/cluster.ts'
import { conditionOf } from '../../distributions/members.ts'
import type { KubeNode } from '../../kube/objects.ts'
import { Problem } from '../../lib/problems.ts'
import { GROUP } from '../../model/names.ts'

const MARK = `${GROUP}/updating`

export const isReady = (node: KubeNode | undefined) => conditionOf(node, 'Ready') === 'True'

export function holdOf({ metadata }: KubeNode) {
  const words = metadata.annotations?.[MARK]?.split(',')
  return words && { wasReady: words.includes('was-ready'), cordoned: words.includes('cordoned') }
}

async function patch(cluster: Cluster, { metadata: { name, uid } }: KubeNode, mark: string | null, spec?: object) {
  const saved = await cluster.nodes.patch(name, { metadata: { uid, annotations: { [MARK]: mark } }, spec })
  if (saved) return saved
  throw new Problem('conflict', `Node "${name}" was deleted or replaced meanwhile. Look at it, and run this again.`)
}

/** The mark and the cordon are one write. A cordon that was there before stays its owner's. */
export function hold(cluster: Cluster, node: KubeNode, cordon: boolean): Promise<KubeNode> {
  const { wasReady = isReady(node), cordoned } = holdOf(node) ?? {}
  const isOurs = cordoned || (cordon && !node.spec?.unschedulable)
  const mark = [wasReady ? 'was-ready' : 'was-not-ready', ...(isOurs ? ['cordoned'] : [])].join(',')
  return patch(cluster, node, mark, cordon ? { unschedulable: true } : undefined)
}

export const release = (cluster: Cluster, node: KubeNode) =>
  patch(cluster, node, null, holdOf(node)?.cordoned ? { unschedulable: null } : undefined)
