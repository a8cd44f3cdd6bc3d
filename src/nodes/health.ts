import * as z from 'zod'
import type { Context } from '../cluster/context.ts'
import { oneLine } from '../lib/text.ts'
import type { Join } from '../model/join.ts'

export const NodeHealth = z
  .object({
    state: z
      .enum(['ready', 'not-ready', 'silent', 'gone'])
      .describe('`silent`: its kubelet has stopped reporting. `gone`: it was deleted, or another Node has the name.'),
    cause: z.string().optional().describe('Why it is not ready.'),
  })
  .meta({ id: 'NodeHealth' })
export type NodeHealth = z.infer<typeof NodeHealth>

/** How the Node that a join registered is doing now. Undefined if the join has registered none. */
export async function healthOf({ cluster }: Context, { spec, status }: Join): Promise<NodeHealth | undefined> {
  if (!status.nodeUid) return undefined
  const node = await cluster.nodes.get(spec.nodeName)
  if (!node) return { state: 'gone', cause: 'its Node has been deleted' }
  if (node.metadata.uid !== status.nodeUid) return { state: 'gone', cause: 'another Node has its name now' }
  const ready = node.status?.conditions?.find(({ type }) => type === 'Ready')
  if (ready?.status === 'True') return { state: 'ready' }
  if (ready?.reason === 'NodeStatusUnknown')
    return { state: 'silent', cause: `its kubelet stopped reporting at ${ready.lastTransitionTime}` }
  const cause = ready?.message || ready?.reason || 'its kubelet has not reported yet'
  return { state: 'not-ready', cause: oneLine(cause).slice(0, 500) }
}
