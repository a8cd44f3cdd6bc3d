import { recordEvent, subjectOf } from '../cluster/events.ts'
import type { KubeNode } from '../cluster/objects.ts'
import type { Grant } from '../cluster/resources/grant.ts'
import type { Context } from '../context.ts'
import { isHeldBy, joinIdOf, nameClaim } from '../joins/claims.ts'
import { releaseJoin } from '../joins/end.ts'
import { auditFieldsOf } from '../joins/record.ts'
import { settle } from '../joins/settle.ts'
import { parseDuration } from '../time.ts'
import { isControlPlane } from './control-plane.ts'

/** When the Node stopped being ready, or undefined while it is. One that never reported counts from its creation. */
export function notReadySince(node: KubeNode): number | undefined {
  const ready = node.status?.conditions?.find(({ type }) => type === 'Ready')
  return ready?.status === 'True' ? undefined : Date.parse(ready?.lastTransitionTime ?? node.metadata.creationTimestamp)
}

export const isDead = ({ spec: { deadNodes } }: Grant, since: number | undefined, now: number) =>
  deadNodes !== undefined && since !== undefined && now - since >= parseDuration(deadNodes.after)

/** Deletes a Node and frees its name and place, if it joined under this grant and the grant calls it dead. */
export async function removeIfDead(ctx: Context, grant: Grant, node: KubeNode): Promise<boolean> {
  const { cluster } = ctx
  const { name, resourceVersion } = node.metadata
  if (!isDead(grant, notReadySince(node), ctx.now()) || isControlPlane(node)) return false
  const claim = await cluster.claims.get(nameClaim(name))
  const found = claim && (await cluster.joins.get(joinIdOf(claim)))
  if (!found || !isHeldBy(claim, found) || found.spec.grantUid !== grant.metadata.uid) return false
  const join = await settle(ctx, found, node)
  // The version guards against a Node that has just come back to life. A finalizer may keep a deleted one in place.
  if (
    !join.status.nodeUid ||
    !(await cluster.nodes.delete(name, { resourceVersion })) ||
    (await cluster.nodes.get(name))
  )
    return false

  const reason = `its Node was not ready for ${grant.spec.deadNodes?.after}`
  ctx.audit('node.remove-dead', 'allowed', { ...auditFieldsOf(join), reason })
  await releaseJoin(ctx, join, reason)
  await recordEvent(
    ctx,
    subjectOf('NodeJoin', join),
    'DeadNodeRemoved',
    `Node ${name} was deleted: ${reason}`,
    'Warning',
  )
  return true
}
