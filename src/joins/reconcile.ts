import { actOf, type Context } from '../cluster/context.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import type { KubeNode, Lease } from '../kube/objects.ts'
import { ignoreProblem } from '../lib/problems.ts'
import { hasPassed } from '../lib/time.ts'
import { hasToken, isOpen, isTrusted, type Join } from '../model/join.ts'
import { deletedAt } from '../model/token.ts'
import { holdsName, isHeldBy, isInUseBy, joinIdOf } from './claims/leases.ts'
import type { Evidence } from './clash.ts'
import { findClash, recordClash } from './clash.ts'
import { clearToken, closeJoin, releaseJoin } from './close.ts'
import { awaitedOf, isHalfMember } from './control-plane/member.ts'
import { finishJoin } from './finish.ts'
import { NOTES } from './notes.ts'
import { advance } from './record.ts'
import { isSilentWithPlace, TRANSITIONS } from './state.ts'

// kubejoin records a pinned token's certificate before it approves it. An unpinned token may have got one unseen.
// A control-plane join is finished by `awaitedOf`, so it gets here only once it is a member.
const mayHaveRegistered = (join: Join) =>
  (join.status.controlPlane ?? 'member') === 'member' &&
  (isTrusted(join) || (hasToken(join) && !join.status.pinned && !join.status.nodeUid))
const hadNode = (join: Join) => isTrusted(join) && join.status.nodeUid !== undefined
const isOverdue = (join: Join, now: number) => isOpen(join) && hasPassed(join.status.token?.expiresAt ?? '', now)
const hasLeftoverToken = (join: Join) => !isOpen(join) && hasToken(join)

export interface SeenNode {
  uid: string
  controlPlane: boolean
}

/** True if the join has recorded this Node neither as its own nor as a clash. */
const isUnjudged = (join: Join, { uid, controlPlane }: SeenNode) =>
  mayHaveRegistered(join) &&
  join.status.clash?.nodeUid !== uid &&
  (join.status.nodeUid !== uid || (controlPlane && !join.status.controlPlane))

/** Whether `reconcile` may have anything to do. */
export const needsReconciling = (join: Join, node: SeenNode | undefined, now: number) =>
  (node ? isUnjudged(join, node) : hadNode(join) || join.status.clash !== undefined) ||
  isSilentWithPlace(join, now) ||
  isHalfMember(join) ||
  isOverdue(join, now) ||
  hasLeftoverToken(join)

/** Whether a Node that has the join's name is its own or another machine's. Undefined if there is nothing to decide. */
async function verdictOn(ctx: Context, join: Join, node: KubeNode, evidence: Evidence) {
  if (!mayHaveRegistered(join)) return undefined
  const seen = { uid: node.metadata.uid, controlPlane: await isControlPlane(ctx.cluster, node) }
  if (!isUnjudged(join, seen) && !(evidence.byMachine && join.status.clash?.doubtful)) return undefined
  // The name is claimed only while no Node has it, so a Node under a claimed name came after the claim.
  if (!isTrusted(join) && !(await holdsName(ctx, join))) return undefined
  return { clash: await findClash(ctx, join, node, evidence) }
}

/** The record as `reconcile` would leave it for this Node, or undefined if the Node tells it nothing new. It only reads. */
export async function foresee(ctx: Context, join: Join, node: KubeNode, evidence: Evidence) {
  const verdict = await verdictOn(ctx, join, node, evidence)
  const change = verdict?.clash ? NOTES.noteClash(verdict.clash) : TRANSITIONS.register({ nodeUid: node.metadata.uid })
  return verdict && change(join, ctx.now())
}

/** Brings a record into line with the cluster and the time. `node` is the Node of the join's name, if there is one. */
export async function reconcile(
  ctx: Context,
  found: Join,
  node: KubeNode | undefined,
  evidence: Evidence = {},
): Promise<Join> {
  const awaited = isHalfMember(found) && (await awaitedOf(ctx, found, node))
  if (awaited === undefined) return finishJoin(ctx, found, node)
  const verdict = node && (await verdictOn(ctx, found, node, evidence))
  if (verdict) return verdict.clash ? recordClash(ctx, found, verdict.clash) : finishJoin(ctx, found, node, evidence)
  const join = node ? found : await advance(ctx, found, NOTES.dropClash())
  // The caller may have looked for the Node before it registered, so look again.
  if (!node && hadNode(join) && !(await ctx.cluster.nodes.get(join.spec.nodeName)))
    return releaseJoin(ctx, join, 'its Node was deleted')
  if (isOverdue(join, ctx.now()))
    return closeJoin(ctx, join, {
      state: 'expired',
      event: awaited ? `the token expired, and ${awaited}` : 'the token expired before the Node registered',
    })
  if (!hasLeftoverToken(join)) return evidence.byMachine ? join : advance(ctx, join, TRANSITIONS.giveUpPlace())
  // A machine whose Node has registered is told so, even while its token cannot be deleted.
  return join.status.state === 'joined'
    ? ((await clearToken(ctx, join).catch(ignoreProblem)) ?? join)
    : clearToken(ctx, join)
}

/** Reconciles another machine's join with its Node. A dry run writes nothing, and foresees only what frees a claim. */
export async function upToDate(ctx: Context, join: Join, { dryRun }: { dryRun?: boolean } = {}): Promise<Join> {
  const node = await ctx.cluster.nodes.get(join.spec.nodeName)
  if (!dryRun) return reconcile(ctx, join, node)
  const now = ctx.now()
  const seen = (node && (await foresee(ctx, join, node, {}))) ?? join
  const { token } = seen.status
  const status = {
    ...seen.status,
    ...(token && (isOverdue(seen, now) || !isOpen(seen)) && { token: deletedAt(token, now) }),
    ...(!node && hadNode(seen) && { released: actOf(ctx) }),
    ...(isSilentWithPlace(seen, now) && { reserved: undefined }),
  }
  return { ...seen, status }
}

/** The join that a name's or a place's Lease is for, unless that join has no more use for it. */
export async function liveHolder(
  ctx: Context,
  claim: Lease,
  options?: { dryRun?: boolean },
): Promise<Join | undefined> {
  const found = joinIdOf(claim) ? await ctx.cluster.joins.get(joinIdOf(claim)) : undefined
  const join = found && isHeldBy(claim, found) ? await upToDate(ctx, found, options) : undefined
  return join && isInUseBy(claim, join) ? join : undefined
}
