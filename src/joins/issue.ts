import type { Pass } from '../auth/passes.ts'
import { checkPassToJoin } from '../auth/working-pass.ts'
import { bootstrapTokens } from '../cluster/bootstrap-tokens.ts'
import type { Context } from '../cluster/context.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import { prefetchTarget, readGrantTarget } from '../distributions/target.ts'
import type { Target } from '../distributions/types.ts'
import type { KubeNode } from '../kube/objects.ts'
import { ignoreProblem, isProblem, isRefusal, Problem } from '../lib/problems.ts'
import type { Grant } from '../model/grant.ts'
import type { Join, JoinSpec } from '../model/join.ts'
import { awaitsApproval, holdsClaims, isOpen, isStalled, isTrusted } from '../model/join.ts'
import { acquirePlace, refuseIfFull } from './claims/capacity.ts'
import { nameClaim } from './claims/leases.ts'
import { nodeExists, takeName } from './claims/name.ts'
import { refuseIfSpent, spendGrant, spendIdentity } from './claims/single-use.ts'
import { closeJoin } from './close.ts'
import { refuseIfBusy, takeTurn } from './control-plane/turn.ts'
import { mayYetRegister } from './csr/one-key.ts'
import { isRemovable } from './dead-nodes.ts'
import type { JoinRequest, Machine } from './identify.ts'
import { identify, notListed } from './identify.ts'
import { awaitApproval, isForAdmin, needsApproval } from './manual-approval.ts'
import type { Minted } from './mint.ts'
import { joinRevoked, mint, planAttempt, writeToken } from './mint.ts'
import { dropPending, limitPending } from './pending-limit.ts'
import { reconcile } from './reconcile.ts'
import { changedMeanwhile, createJoin, tryAdvance } from './record.ts'
import { takeNameBack } from './reimaged.ts'
import { refuseIfStalled } from './stalled-limit.ts'
import { TRANSITIONS } from './state.ts'

/** With neither a credential nor `pending`, the machine has joined already. */
export type Issued = (Minted | { join: Join }) & { target: Target; machine: Machine }

/** One request for a token, once its pass and its machine have been checked. */
export interface TokenRequest {
  admission: Awaited<ReturnType<typeof checkPassToJoin>>
  machine: Machine
  target: Target
}

/** The checks that need no record of the join. */
export async function checkRequest(ctx: Context, pass: Pass, asked: JoinRequest): Promise<TokenRequest> {
  const [admission] = await Promise.all([checkPassToJoin(ctx, pass), prefetchTarget(ctx.cluster)])
  const { grant } = admission
  const { role = 'worker' } = grant.spec
  if (asked.role && asked.role !== role)
    throw new Problem(
      'invalid_request',
      `role: grant "${pass.grant}" joins only ${role === 'worker' ? 'workers, never control-plane nodes' : 'control-plane nodes'}. Leave role out, or use another grant.`,
    )
  const machine = await identify(ctx, admission, asked)
  admission.refuseEvicted(machine.spec.nodeName)
  refuseIfSpent(grant, machine.id)
  const found = await readGrantTarget(ctx.cluster, grant.spec)
  const target = { ...found, pinned: found.pinned && !admission.state.otherApprover }
  if (grant.spec.requirePinned && !target.pinned) throw pinningUnavailable(grant, target)
  return { admission, machine, target }
}

/** Answers a machine's request for a token. Asking again is free: it finds the same join, place and token. */
export async function issueToken(ctx: Context, pass: Pass, asked: JoinRequest): Promise<Issued> {
  const request = await checkRequest(ctx, pass, asked)
  const { admission, machine, target } = request
  const { grant } = admission
  const recorded = await recordJoin(ctx, request, { wantsToken: true })
  const { join } = recorded
  if (join.status.state === 'joined') return { join, target, machine }
  if (needsApproval(grant, machine, join)) return { ...(await awaitApproval(ctx, join, machine)), target, machine }

  if (grant.spec.singleUse && !isForAdmin(grant, machine) && isStalled(join) && mayYetRegister(join, ctx.now()))
    return {
      join,
      target,
      machine,
      pending: 'This join got a certificate moments ago. Waiting to see whether its Node registers.',
    }

  // Nobody has a token until it is answered, so it can be written while the name is claimed.
  const writing = needsOnlyName(request, recorded) ? writeToken(ctx, admission, target, join) : undefined
  const claimed = await takeClaims(ctx, request, recorded, Promise.allSettled([writing]))
  return { ...(await mint(ctx, admission, target, claimed, writing)), target, machine }
}

/** Such a join is seldom refused, and its token is one cheap write. */
const needsOnlyName = ({ admission: { grant }, machine, target }: TokenRequest, { join, node, isNew }: Recorded) =>
  isNew &&
  isOpen(join) &&
  !node &&
  machine.identities.length === 0 &&
  grant.spec.maxNodes === undefined &&
  !grant.spec.singleUse &&
  target.distribution.tokens === bootstrapTokens

export interface Recorded {
  join: Join
  /** The Node that has the join's name, if there is one. */
  node?: KubeNode
  /** This request began the join's attempt, so the attempt has no claim yet. */
  isNew: boolean
}

/** Records the machine's join, and refuses a machine that is unlisted. Its record tells the admin what to list. */
export async function recordJoin(ctx: Context, request: TokenRequest, { wantsToken }: { wantsToken: boolean }) {
  const { admission, machine } = request
  const mayWait = isForAdmin(admission.grant, machine)
  // Most joins need no approval, and record their token with their first write.
  const recorded = await findOrCreate(ctx, request, wantsToken && !mayWait && !machine.isUnlisted)
  if (mayWait || !machine.isUnlisted) return recorded
  const refusal = notListed(machine)
  await recordRefusal(ctx, recorded.join, refusal, machine.spec).catch(ignoreProblem)
  throw refusal
}

/** Creates the machine's join, or finds its earlier one and brings that up to date. */
async function findOrCreate(
  ctx: Context,
  { admission, machine, target }: TokenRequest,
  planToken: boolean,
): Promise<Recorded> {
  const { cluster } = ctx
  const { pass } = admission
  // A control-plane join must first find the turn free.
  const first =
    planToken && !target.controlPlane ? TRANSITIONS.issue(planAttempt(ctx, machine, admission, target)) : undefined
  const [created, node] = await Promise.all([
    createJoin(ctx, machine.id, machine.spec, first),
    cluster.nodes.get(machine.spec.nodeName),
  ])
  if (created) {
    await Promise.all(machine.formerIds.map((id) => dropPending(ctx, id).catch(ignoreProblem)))
    return { join: created, node, isNew: true }
  }

  const found = await cluster.joins.get(machine.id)
  if (!found) throw changedMeanwhile()
  refuseOtherIdentity(found, machine)
  let join = await reconcile(ctx, found, node, { byMachine: true })
  if (join.status.state === 'revoked' || join.status.released) throw joinRevoked()
  // A token belongs to the pass that asked for it, and ends with that pass.
  if (isOpen(join) && join.spec.passId !== pass.id)
    join = await closeJoin(ctx, join, {
      quiet: true,
      state: 'expired',
      event: 'the machine came back with another pass',
    })
  return { join, node, isNew: false }
}

/** A copied disk has the machine's key, and so finds its join. It must not get that join's approval or token. */
function refuseOtherIdentity(join: Join, { spec }: Machine): void {
  const isBound = awaitsApproval(join) || join.status.admitted || holdsClaims(join)
  if (!isBound || !join.spec.identity || !spec.identity || join.spec.identity === spec.identity) return
  throw new Problem(
    'invalid_proof',
    `This join belongs to ${join.spec.identity}, and the machine is ${spec.identity}. If its disk is a copy, delete /var/lib/kubejoin and run the user-data again.`,
  )
}

/**
 * Gives the join its proofs, its name, its place and a single-use grant. A refusal is recorded on the join, which deletes
 * its token. So that waits for `writing`, if the token is being written meanwhile.
 */
export async function takeClaims(
  ctx: Context,
  request: TokenRequest,
  recorded: Recorded,
  writing?: Promise<unknown>,
): Promise<Join> {
  const { grant, refuseEvicted } = request.admission
  let { join, node, isNew } = recorded
  try {
    node = await takeNameBack(ctx, join, request.machine.spec.tpmKey, node)
    if (!isOpen(join)) ({ join, isNew } = await reopen(ctx, request, { ...recorded, node }))
    if (!isTrusted(join)) await refuseIfStalled(ctx, grant)
    for (const identity of request.machine.identities) await spendIdentity(ctx, identity, join, refuseEvicted)
    await takeName(ctx, request.admission, join, node)
    await acquirePlace(ctx, grant, join, isNew)
    if (request.target.controlPlane) await takeTurn(ctx, request.target.controlPlane, join)
    await spendGrant(ctx, grant, join)
    return join
  } catch (error) {
    await writing
    return throwRefusal(ctx, join, error)
  }
}

/** Records an error on the join if it is a refusal, and throws it whether or not that works. */
export async function throwRefusal(ctx: Context, join: Join, error: unknown): Promise<never> {
  if (isRefusal(error)) await recordRefusal(ctx, join, error).catch(ignoreProblem)
  throw error
}

/** Records a token for a join that has none: one that was waiting, had failed or had expired. */
async function reopen(ctx: Context, { admission, machine, target }: TokenRequest, { join, node }: Recorded) {
  if (!(target.controlPlane && isTrusted(join))) await refuseIfStillBlocked(ctx, admission.grant, join, node)
  if (target.controlPlane) await refuseIfBusy(ctx, target.controlPlane, join)
  const opened = await tryAdvance(ctx, join, TRANSITIONS.issue(planAttempt(ctx, machine, admission, target)))
  if (!isOpen(opened.join)) throw changedMeanwhile()
  return { join: opened.join, isNew: opened.applied && !isTrusted(opened.join) }
}

/** A machine that was refused for now asks again every few seconds. While nothing has changed, that costs only reads. */
async function refuseIfStillBlocked(ctx: Context, grant: Grant, join: Join, node: KubeNode | undefined): Promise<void> {
  const { nodeName } = join.spec
  if (node && !(await isControlPlane(ctx.cluster, node)) && !(await isRemovable(ctx, grant, node)))
    throw nodeExists(nodeName)
  const wasRefused = join.status.state === 'waiting' && join.status.failure !== undefined
  // While another join has the name, that is the more useful reason to give.
  if (wasRefused && !node && !(await ctx.cluster.claims.get(nameClaim(nodeName)))) await refuseIfFull(ctx, grant)
}

async function recordRefusal(ctx: Context, join: Join, refusal: Problem, spec?: JoinSpec): Promise<void> {
  const failure = `${refusal.code}: ${refusal.message}`
  const state =
    isProblem(refusal, 'name_taken', 'grant_full', 'control_plane_busy') && !refusal.final ? 'waiting' : 'failed'
  if (join.status.state === state && join.status.failure === failure) return
  await closeJoin(ctx, join, { spec, state, failure, event: `refused: ${refusal.code}` })
  await limitPending(ctx, join.spec.grantUid)
}

function pinningUnavailable({ metadata }: Grant, { software }: Target): Problem {
  const cause = software.usesCsr
    ? 'this cluster approves the certificate requests of all bootstrap tokens by itself. Remove that binding or approver (see: kubejoin doctor)'
    : `${software.name} gets its certificate without a request that could be checked. Choose other node software`
  return new Problem(
    'pinning_unavailable',
    `Grant "${metadata.name}" requires pinned tokens, but ${cause}, or drop requirePinned.`,
  )
}
