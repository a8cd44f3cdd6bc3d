import * as z from 'zod'
import { findGrant } from '../auth/grants.ts'
import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { applySurvey } from '../containment/apply.ts'
import { evictSurveyed, type GrantEvictOptions, selectJoins } from '../containment/eviction.ts'
import { Revocation, reportOn } from '../containment/report.ts'
import { takeSurvey } from '../containment/survey.ts'
import { OutOfCalls } from '../lib/call-limit.ts'
import type { Act } from '../lib/fields.ts'
import { ignoreProblem, isProblem } from '../lib/problems.ts'
import type { StoredGrant } from '../model/grant.ts'
import { requireAdmissionPolicies } from '../nodes/evict.ts'
import { NodeOutcome, outcomeOf } from '../nodes/outcome.ts'
import { refreshStatus } from './readiness.ts'

interface RevokeOptions {
  reason?: string
  dryRun?: boolean
}

async function markRevoked(ctx: Context, grant: StoredGrant, revoked: Act): Promise<void> {
  await ctx.cluster.grants.update(
    grant,
    (current) => (current.status?.revoked ? undefined : { ...current, status: { ...current.status, revoked } }),
    'status',
  )
  if (!grant.status?.revoked)
    await recordEvent(ctx, subjectOf('JoinGrant', grant), 'Revoked', describeAct('Revoked', revoked))
}

async function revoke(ctx: Context, name: string, { reason, dryRun }: RevokeOptions, forEviction?: boolean) {
  const grant = await findGrant(ctx.cluster, name)
  const act = actOf(ctx, reason)
  // Mark first: a mint in flight reads the grant again and withdraws its own token.
  if (!dryRun) await markRevoked(ctx, grant, act)
  const survey = await takeSurvey(ctx, { grant: name, forEviction })
  const outcome = await applySurvey(ctx, survey, { state: 'revoked', act, dryRun })
  const revoked = !dryRun && (await ctx.cluster.grants.get(name).catch(ignoreProblem))
  if (revoked) await refreshStatus(ctx, revoked)
  return { grant, survey, after: outcome.after, revocation: await reportOn(ctx, outcome) }
}

/** Ends a grant for good and deletes its tokens. Repeat it until the answer is complete. */
export const revokeGrant = async (ctx: Context, name: string, options: RevokeOptions): Promise<Revocation> =>
  (await revoke(ctx, name, options)).revocation

export const Containment = z
  .object({
    complete: z.boolean().describe('Whether both parts are. Repeat the call until it is true.'),
    revocation: Revocation,
    eviction: NodeOutcome,
  })
  .meta({ id: 'Containment' })
export type Containment = z.infer<typeof Containment>

/** Revokes a grant, and only then evicts its machines, so that the eviction finds every one that will ever be trusted. */
export async function revokeAndEvict(ctx: Context, name: string, options: GrantEvictOptions): Promise<Containment> {
  await requireAdmissionPolicies(ctx)
  const { survey, after, revocation } = await revoke(ctx, name, options, true)
  const ids = selectJoins(survey, options.filter)
  const room = revocation.remaining > 0 ? 0 : ctx.batchSize - revocation.deleted.length
  const eviction = await evictSurveyed(ctx, name, after, { ...options, ids, room }).catch((error) => {
    // The revocation has happened, and still has to be reported.
    if (options.dryRun || !isProblem(error)) throw error
    // The tokens have used up this request's calls, and the next request has fewer of them to delete.
    if (error instanceof OutOfCalls && revocation.deleted.length > 0)
      return outcomeOf({ remaining: Math.max(1, revocation.stillTrusted.length) })
    return outcomeOf({ failed: [{ name: '*', detail: error.message }] })
  })
  const gone = new Set(eviction.nodes.map((node) => node.name))
  const stillTrusted = revocation.stillTrusted.filter(({ nodeName }) => !gone.has(nodeName))
  return { complete: revocation.complete && eviction.complete, revocation: { ...revocation, stillTrusted }, eviction }
}

/** The grant goes only once its revocation is complete, so that a partial one can be repeated. */
export async function deleteGrant(ctx: Context, name: string, { reason, dryRun }: RevokeOptions): Promise<Revocation> {
  const { grant, revocation } = await revoke(ctx, name, { reason, dryRun })
  if (revocation.complete && !dryRun) {
    await ctx.cluster.grants.delete(name, { uid: grant.metadata.uid })
    await recordEvent(ctx, subjectOf('JoinGrant', grant), 'Deleted', describeAct('Deleted', actOf(ctx, reason)))
  }
  return revocation
}
