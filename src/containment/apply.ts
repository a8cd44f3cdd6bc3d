// Carries a survey out. The caller has already stopped new mints, so the survey has every token that can still work.
import pLimit from 'p-limit'
import { bootstrapTokens, deleteAnyToken } from '../cluster/bootstrap-tokens.ts'
import { type Context, describeAct } from '../cluster/context.ts'
import { closeJoin } from '../joins/close.ts'
import { noteApproval } from '../joins/csr/other-approver.ts'
import { reconcile } from '../joins/reconcile.ts'
import { recoverJoin } from '../joins/recover.ts'
import { TRANSITIONS } from '../joins/state.ts'
import { workThrough } from '../lib/call-limit.ts'
import type { Act } from '../lib/fields.ts'
import { isProblem } from '../lib/problems.ts'
import { SECOND } from '../lib/time.ts'
import { capabilityIsOff } from '../manifests/capabilities.ts'
import { hasToken, isTrusted, type Join } from '../model/join.ts'
import { clearClassicToken } from '../tokens/classic.ts'
import { type Outcome, type Revocation, reportOn } from './report.ts'
import { type Scope, type Survey, type Target, takeSurvey } from './survey.ts'

const AT_ONCE = 8
/** Gateways give up on an answer after about 30 s. */
export const WORKING_TIME = 20 * SECOND

/** `revoked` ends a join for good. After `expired`, its machine may ask again if its pass allows. */
export interface Cause {
  state: 'revoked' | 'expired'
  act: Act
  dryRun?: boolean
}

/** Records the certificates and Nodes that the survey found, so that they are still known once the CSRs have gone. */
export async function recordBacklog(ctx: Context, { backlog }: Survey): Promise<void> {
  for (const { csr, join } of backlog.approvals) await noteApproval(ctx, join, csr)
  await pLimit(AT_ONCE).map(backlog.registered.slice(0, ctx.batchSize), async (join) => {
    const node = await ctx.cluster.nodes.get(join.spec.nodeName)
    if (node) await reconcile(ctx, join, node)
  })
  for (const name of backlog.returned) await recoverJoin(ctx, name)
}

/** Ends a join, and gives whether its token has gone. Its name and place are left to be reclaimed. */
async function endJoin(ctx: Context, found: Join, { state, act }: Cause, after: Survey): Promise<boolean> {
  let join = found
  // A Node may have registered since the survey. Once an unpinned token has gone, nothing ties that Node to its join.
  if (!join.status.pinned || isTrusted(join)) {
    const node = await ctx.cluster.nodes.get(join.spec.nodeName)
    if (node) after.nodes?.set(node.metadata.name, node)
    if (node || !join.status.nodeUid) join = await reconcile(ctx, join, node)
  }
  const event = describeAct('token withdrawn', act)
  join = await closeJoin(ctx, join, { state, event, ...(state === 'revoked' && { revoked: act }), quiet: true })
  // The saved record may know of a certificate that was approved since the survey, or lack one from the backlog.
  const hasBacklog = after.backlog.approvals.some((one) => one.join?.metadata.name === join.metadata.name)
  const surveyed = after.joins.get(join.metadata.name) ?? join
  after.joins.set(join.metadata.name, hasBacklog ? withoutToken(ctx, surveyed) : join)
  return !hasToken(join)
}

async function withdraw(ctx: Context, { token, join, classic, any }: Target, cause: Cause, after: Survey) {
  if (join) return endJoin(ctx, join, cause, after)
  if (classic) await clearClassicToken(ctx, classic, cause.act)
  else if (token && !any) await bootstrapTokens.remove(ctx.cluster, token.id)
  else if (token && !(await deleteAnyToken(ctx.cluster, token.id))) throw capabilityIsOff('any-token-revocation')
  return true
}

const withoutToken = (ctx: Context, join: Join) =>
  (join.status.token && TRANSITIONS.noteTokenDeleted(join.status.token)(join, ctx.now())) ?? join

/** Deletes the survey's tokens, or in a dry run takes them for deleted. A fault makes the outcome partial, and is not thrown. */
export async function applySurvey(ctx: Context, survey: Survey, cause: Cause): Promise<Outcome> {
  const after = { ...survey, joins: new Map(survey.joins), faults: [...survey.faults] }
  if (cause.dryRun) {
    for (const [id, join] of after.joins) after.joins.set(id, withoutToken(ctx, join))
    return { dryRun: true, after, deleted: survey.targets, left: [] }
  }

  const outcome: Outcome = { after, deleted: [], left: [] }
  const asProblem = (error: unknown) => (isProblem(error) ? error : Promise.reject(error))
  const deadline = ctx.now() + WORKING_TIME
  let failures = 0
  const work = async (target: Target, index: number) => {
    // Once the cluster is plainly down, the admin needs the partial answer more than a timeout for each token.
    const hasTurn = failures < AT_ONCE && index < ctx.revocationSize && ctx.now() < deadline
    if (hasTurn && (await withdraw(ctx, target, cause, after))) outcome.deleted.push(target)
    else outcome.left.push({ target })
  }
  const postponed = await workThrough(survey.targets, AT_ONCE, work, (fault, target) => {
    failures++
    outcome.left.push({ target, fault })
  })
  outcome.left.push(...postponed.map((target) => ({ target })))
  // Tokens go first, because each can still let a machine in.
  if (outcome.left.length === 0)
    await recordBacklog(ctx, survey).catch(async (error) => after.faults.push(await asProblem(error)))
  return outcome
}

/** Deletes a scope's tokens, and says what can still get in. Repeat it until the answer is complete. */
export const revokeScope = async (ctx: Context, scope: Scope, cause: Cause): Promise<Revocation> =>
  reportOn(ctx, await applySurvey(ctx, await takeSurvey(ctx, scope), cause))
