import { grantRevoked, liveGrant } from '../auth/grants.ts'
import { authorize } from '../auth/rights.ts'
import { randomText } from '../auth/token-secrets.ts'
import { nodeEvicted } from '../auth/working-pass.ts'
import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { readEvicted } from '../cluster/state.ts'
import { acceptKey } from '../inventory/save.ts'
import { ifAllowed } from '../kube/reads.ts'
import { Problem } from '../lib/problems.ts'
import { type Grant, grantIdOf, isRotatedOut, isWithin, type Within } from '../model/grant.ts'
import type { Join } from '../model/join.ts'
import { awaitsApproval, lacksApproval } from '../model/join.ts'
import { isForControlPlane } from '../model/lifetime.ts'
import { APPROVE_JOINS, ON_NODES } from '../model/rights.ts'
import { closeJoin } from './close.ts'
import { findJoin, joinsNamed } from './find.ts'
import type { Machine } from './identify.ts'
import { keepWithinLimits, tooManyAtWork } from './limits.ts'
import { advance, auditFieldsOf, tryAdvance } from './record.ts'
import { TRANSITIONS } from './state.ts'

// The code is random, so that no machine can arrange to show the same code as another.
const newCode = () => [0, 1].map(() => randomText(4, 'BCDFGHJKLMNPQRSTVWXZ23456789')).join('-')

/** Whether this machine has to wait for an admin. One whose TPM an admin has accepted does not wait again. */
export const isForAdmin = ({ spec: { approval } }: Grant, { entry, isUnlisted, comeback }: Machine) =>
  comeback?.proved === false ||
  (approval === 'manual' && !(entry?.accepted && entry.tpmKey)) ||
  (approval === 'unlisted' && isUnlisted)

export const needsApproval = (grant: Grant, machine: Machine, join: Join | undefined) =>
  isForAdmin(grant, machine) && (!join || lacksApproval(join))

/** Puts a machine in the queue for manual approval, unless it is there, and says what it waits for. */
export async function awaitApproval(ctx: Context, found: Join, machine: Machine) {
  const { join, applied } = await tryAdvance(ctx, found, TRANSITIONS.askForApproval(machine.spec, newCode()))
  if (!(await keepWithinLimits(ctx, join, found))) throw tooManyAtWork(join)
  if (applied) ctx.audit('join.wait', 'allowed', auditFieldsOf(join))
  const { spec, status } = join
  return { join, pending: `Waiting for an admin to run: kubejoin join approve ${spec.nodeName} --code ${status.code}` }
}

export const isWaiting = ({ status }: Join) => status.state === 'waiting'

/** The one join, named by its id or its node name, that `waits` and has this code. */
async function findWaiting(
  ctx: Context,
  reference: string,
  { code, within }: Decision,
  waits: (join: Join) => boolean,
) {
  const named = await findJoin(ctx, reference, within)
  const candidates = named.metadata.name === reference ? [named] : await joinsNamed(ctx, reference)
  const [join, ...others] = candidates.filter(
    (one) => isWithin(within, one.spec.grant) && waits(one) && (!code || one.status.code === code.toUpperCase()),
  )
  if (!join)
    throw new Problem(
      'conflict',
      `No machine waits${waits === awaitsApproval ? ' for approval' : ''} as "${reference}"${code ? ' with that code' : ''}. See who does with: kubejoin join list`,
    )
  if (others.length > 0)
    throw new Problem(
      'conflict',
      `${others.length + 1} machines wait as "${reference}". Give the code on the right one's console, with --code, or its join's id.`,
    )
  return join
}

/** An approval would be a false promise to a machine whose name or pass is refused anyway. */
async function refuseHopeless(ctx: Context, { spec }: Join): Promise<Grant> {
  const [stored, evicted] = await Promise.all([ctx.cluster.grants.get(spec.grant), ifAllowed(readEvicted(ctx.cluster))])
  if (!stored || grantIdOf(stored) !== spec.grantUid) throw grantRevoked(spec.grant)
  const grant = liveGrant(stored, ctx.now())
  if (Object.hasOwn(evicted ?? {}, spec.nodeName)) throw nodeEvicted(spec.nodeName)
  if (!grant.status?.passes?.some((pass) => pass.id === spec.passId && !isRotatedOut(pass, ctx.now())))
    throw new Problem(
      'conflict',
      `"${spec.nodeName}" asked with user-data that a rotation has ended. Give it the grant's present user-data.`,
    )
  return grant
}

interface Decision {
  code?: string
  reason?: string
  within?: Within
}

export const MAY_APPROVE = { ...APPROVE_JOINS, perGrant: ON_NODES.approve }

/** A machine that takes a Node's place deletes that Node, so the right over the name's holder is needed too. */
async function authorizeTakeover(ctx: Context, { spec }: Join): Promise<void> {
  const holder = spec.replaces && (await ctx.cluster.joins.get(spec.replaces))
  const what = `let this machine take the place of Node "${spec.nodeName}"`
  if (holder) await authorize(ctx, MAY_APPROVE, { what, grants: () => [holder.spec.grant] })
}

/** Lets a waiting machine, named by its join's id or its node name, have a token. */
export async function approveJoin(ctx: Context, reference: string, decision: Decision): Promise<Join> {
  const { code, reason } = decision
  const approval = actOf(ctx, reason)
  const waiting = await findWaiting(ctx, reference, decision, awaitsApproval)
  await authorizeTakeover(ctx, waiting)
  const grant = await refuseHopeless(ctx, waiting)
  // The grant is asked, because an earlier release's record does not have the role.
  const gain = isForControlPlane(grant.spec)
    ? "be given the cluster's keys"
    : waiting.spec.replaces && `take the place of Node "${waiting.spec.nodeName}"`
  if (!code && gain)
    throw new Problem(
      'invalid_request',
      `"${waiting.spec.nodeName}" would ${gain}, and anyone with the user-data can ask under that name. Give the code on your machine's console, with --code.`,
    )
  if (waiting.spec.tpmKey) await acceptKey(ctx, waiting, approval)
  const join = await advance(ctx, waiting, TRANSITIONS.approve(approval))
  ctx.note(auditFieldsOf(join))
  await recordEvent(
    ctx,
    subjectOf('NodeJoin', join),
    'Admitted',
    describeAct(`${join.spec.nodeName} approved`, approval),
  )
  return join
}

/** Turns a waiting machine away for good, whatever it waits for. */
export async function denyJoin(ctx: Context, reference: string, decision: Decision): Promise<Join> {
  const revoked = actOf(ctx, decision.reason)
  const waiting = await findWaiting(ctx, reference, decision, isWaiting)
  const join = await closeJoin(ctx, waiting, { state: 'revoked', revoked, event: describeAct('denied', revoked) })
  if (join.status.state === 'joined')
    throw new Problem(
      'conflict',
      `"${join.spec.nodeName}" has just joined. Run: kubejoin node evict ${join.spec.nodeName}`,
    )
  ctx.note(auditFieldsOf(join))
  return join
}
