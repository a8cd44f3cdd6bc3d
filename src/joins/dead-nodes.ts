import { isRevoked } from '../auth/grants.ts'
import type { Cluster } from '../cluster/cluster.ts'
import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { kubeletRuns } from '../cluster/heartbeats.ts'
import { readState } from '../cluster/state.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import { isSilent } from '../distributions/members.ts'
import type { KubeNode } from '../kube/objects.ts'
import { doubling, poll } from '../lib/poll.ts'
import { parseDuration, SECOND, timestamp } from '../lib/time.ts'
import type { Grant } from '../model/grant.ts'
import type { Join } from '../model/join.ts'
import { isStalled } from '../model/join.ts'
import { nameClaim } from './claims/leases.ts'
import { releaseJoin } from './close.ts'
import { lastCertified } from './csr/one-key.ts'
import { NOTES } from './notes.ts'
import { liveHolder } from './reconcile.ts'
import { advance, auditFieldsOf } from './record.ts'

/** When the Node stopped being ready, or undefined while it is. One that never reported counts from its creation. */
export function notReadySince(node: KubeNode): number | undefined {
  const ready = node.status?.conditions?.find(({ type }) => type === 'Ready')
  if (ready?.status === 'True') return undefined
  // The kubelet writes this time. If it could backdate it, it could free its place at once and keep its certificate.
  return Math.max(Date.parse(ready?.lastTransitionTime ?? '') || 0, Date.parse(node.metadata.creationTimestamp))
}

export const isDead = ({ spec: { deadNodes } }: Grant, since: number | undefined, now: number) =>
  deadNodes !== undefined && since !== undefined && now - since >= parseDuration(deadNodes.after)

export const removesDeadNodes = (grant: Grant) => grant.spec.deadNodes?.action === 'remove' && !isRevoked(grant)

/** Reads afresh whether a freeze, a pause, a revocation or an edit has stopped this grant's removals. */
export async function areRemovalsStopped({ cluster }: Context, { metadata }: Grant): Promise<boolean> {
  const [state, grant] = await Promise.all([readState(cluster), cluster.grants.get(metadata.name)])
  const isSame = grant?.metadata.uid === metadata.uid && grant.metadata.generation === metadata.generation
  return !isSame || isRevoked(grant) || Boolean(state.frozen || grant.status?.paused)
}

/** A kubelet that reports NotReady and renews its Lease is not dead: its pods may be running, and it may recover. */
const isRemovable = async (ctx: Context, grant: Grant, node: KubeNode) =>
  isDead(grant, notReadySince(node), ctx.now()) &&
  !(await isControlPlane(ctx.cluster, node)) &&
  !(await kubeletRuns(ctx.cluster, node.metadata.name, ctx.now(), parseDuration(grant.spec.deadNodes?.after ?? '')))

/** k3s and RKE2 put finalizers on every Node, which their controllers take off within moments. */
const FINALIZER_WAIT = { within: 5 * SECOND, pause: doubling(25, SECOND) }

/** Waits for a deleted Node to go. False if a finalizer keeps it in place. */
export const goesAway = async (cluster: Cluster, { metadata: { name, uid } }: KubeNode) =>
  Boolean(await poll(async () => (await cluster.nodes.get(name))?.metadata.uid !== uid, FINALIZER_WAIT))

/** False if the Node has come back to life, an admin has stopped removals, or a finalizer keeps it in place. */
async function deleteWhileDead(ctx: Context, grant: Grant, first: KubeNode): Promise<boolean> {
  const { nodes } = ctx.cluster
  const { name, uid, deletionTimestamp } = first.metadata
  // An earlier call deleted this Node, and has already waited for its finalizers.
  if (deletionTimestamp) return false
  let node = first
  // Controllers taint a Node as it dies, so a new version need not mean that it is alive.
  for (let tries = 0; tries < 3; tries++) {
    if (await areRemovalsStopped(ctx, grant)) break
    if (await nodes.delete(name, { resourceVersion: node.metadata.resourceVersion })) return goesAway(ctx.cluster, node)
    const left = await nodes.get(name)
    if (!left) return true
    if (left.metadata.uid !== uid || !(await isRemovable(ctx, grant, left))) break
    node = left
  }
  return false
}

/** Whether a machine took a certificate, never registered, and has had the time that this grant gives it. */
export const hasVanished = (grant: Grant, join: Join, now: number) =>
  isStalled(join) &&
  join.spec.grant === grant.metadata.name &&
  join.status.state !== 'waiting' &&
  isDead(grant, lastCertified(join), now)

/** The grant's user-data may be unable to replace a node that came by other means, so `deadNodes` spares it unless told not to. */
export const isSpared = ({ status: { adopted } }: Pick<Join, 'status'>) => adopted !== undefined && !adopted.deadNodes

/** Whether the Node is this join's own, joined under this grant, and is dead by the grant's rule. */
export const isDeadMember = async (ctx: Context, grant: Grant, { spec, status }: Join, node: KubeNode) =>
  spec.grant === grant.metadata.name &&
  status.nodeUid === node.metadata.uid &&
  !status.clash &&
  !isSpared({ status }) &&
  (await isRemovable(ctx, grant, node))

/** Does `removeDead` for a Node whose join is not known yet, if it is a dead member of this grant. */
export async function removeIfDead(ctx: Context, grant: Grant, node: KubeNode): Promise<boolean> {
  const claim = await ctx.cluster.claims.get(nameClaim(node.metadata.name))
  const owner = claim && (await liveHolder(ctx, claim))
  return owner !== undefined && (await isDeadMember(ctx, grant, owner, node)) && removeDead(ctx, grant, owner, node)
}

/** Deletes a dead Node, and frees its name and place. False if the Node stays. */
export async function removeDead(ctx: Context, grant: Grant, owner: Join, node: KubeNode): Promise<boolean> {
  const { name } = node.metadata
  // Recorded before the deletion, so that the Node still counts towards an outage once it has gone.
  const join = await advance(ctx, owner, NOTES.noteDead(timestamp(notReadySince(node) ?? ctx.now())))
  if (!(await deleteWhileDead(ctx, grant, node))) return false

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

/** Whether this is a worker's own Node, and its kubelet has stopped. */
export async function isGivenUp(ctx: Context, holder: Join, node: KubeNode): Promise<boolean> {
  if (holder.status.nodeUid !== node.metadata.uid || (await isControlPlane(ctx.cluster, node))) return false
  return isSilent(node) && !(await kubeletRuns(ctx.cluster, node.metadata.name, ctx.now()))
}
