import { findGrant, grantNotFound, grantRevoked, isRevoked } from '../auth/grants.ts'
import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { revokeScope } from '../containment/apply.ts'
import type { Act } from '../lib/fields.ts'
import { Problem } from '../lib/problems.ts'
import { refreshStatus } from './readiness.ts'

/** Starts a pause, or with no `act` ends it. Gives the pause that the grant had before. */
async function setPause(ctx: Context, name: string, act?: Act) {
  let before: Act | undefined
  const saved = await ctx.cluster.grants.update(
    await findGrant(ctx.cluster, name),
    (grant) => {
      if (isRevoked(grant)) throw grantRevoked(name)
      before = grant.status?.paused
      return Boolean(before) === Boolean(act) ? undefined : { ...grant, status: { ...grant.status, paused: act } }
    },
    'status',
  )
  if (!saved) throw grantNotFound(name)
  return { grant: await refreshStatus(ctx, saved), before }
}

/** A freeze of one grant: it stops new joins, and deletes their tokens. Repeat it until the answer is complete. */
export async function pauseGrant(
  ctx: Context,
  name: string,
  { reason, dryRun }: { reason?: string; dryRun?: boolean },
) {
  const act = actOf(ctx, reason)
  // Expired rather than revoked: a machine that is still asking joins once the grant is resumed.
  const endTokens = () => revokeScope(ctx, { grant: name }, { state: 'expired', act, dryRun })
  if (dryRun) {
    const found = await findGrant(ctx.cluster, name)
    if (isRevoked(found)) throw grantRevoked(name)
    return { ...(await endTokens()), paused: found.status?.paused ?? act }
  }
  const { grant, before } = await setPause(ctx, name, act)
  const paused = grant.status?.paused
  // The API server drops a field that its definition of a grant lacks, and reports success.
  if (!paused)
    throw new Problem(
      'service_misconfigured',
      `Grant "${name}" is not paused, because the cluster's definitions are from an earlier kubejoin. Run: kubejoin install`,
    )
  if (!before) await recordEvent(ctx, subjectOf('JoinGrant', grant), 'Paused', describeAct('Paused', act))
  return { ...(await endTokens()), paused }
}

export async function resumeGrant(ctx: Context, name: string, reason?: string): Promise<{ wasPaused?: Act }> {
  const { grant, before } = await setPause(ctx, name)
  if (before)
    await recordEvent(ctx, subjectOf('JoinGrant', grant), 'Resumed', describeAct('Resumed', actOf(ctx, reason)))
  return { wasPaused: before }
}
