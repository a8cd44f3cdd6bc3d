import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { controlPlaneOf, distributionNamed } from '../distributions/target.ts'
import type { Join } from '../model/join.ts'
import { isStalled } from '../model/join.ts'
import type { TokenRecord } from '../model/token.ts'
import { listAsFormer } from './certificates/entries.ts'
import { freeClaims } from './claims/leases.ts'
import { withCleanUp } from './control-plane/member.ts'
import { countStalled } from './limits.ts'
import { advance, auditFieldsOf, tokenIdOf } from './record.ts'
import type { Ending } from './state.ts'
import { TRANSITIONS } from './state.ts'

export const removeToken = (ctx: Context, token: TokenRecord) =>
  (token.controlPlane ? controlPlaneOf : distributionNamed)(token.distribution).tokens.remove(ctx.cluster, token.id)

/** Deletes the token of a join that has ended, and only then records that it is gone. */
export async function clearToken(ctx: Context, join: Join): Promise<Join> {
  const { token } = join.status
  if (!token || token.deletedAt) return join
  await removeToken(ctx, token)
  return advance(ctx, join, TRANSITIONS.noteTokenDeleted(token))
}

const REASONS = { failed: 'JoinFailed', expired: 'JoinExpired', revoked: 'JoinRevoked' }

/**
 * Ends a join's attempt: it records the ending, deletes the token, frees the claims and reports the outcome. The record
 * changes first, because a mint in flight reads it again before it answers. With `quiet` it stops after the token, for a
 * caller that ends many joins and reports them itself. Other joins then take over the claims when they need them.
 */
export async function closeJoin(ctx: Context, join: Join, { quiet, ...ending }: Ending & { quiet?: boolean }) {
  const saved = await advance(ctx, join, TRANSITIONS.end(tokenIdOf(join), withCleanUp(join, ending)))
  // If the machine has begun another attempt meanwhile, that attempt's token stays.
  const isSameAttempt = saved.status.state === ending.state || tokenIdOf(saved) === tokenIdOf(join)
  const ended = isSameAttempt ? await clearToken(ctx, saved) : saved
  if (quiet) return ended
  await freeClaims(ctx, ended)
  if (isStalled(ended) && !isStalled(join)) await countStalled(ctx, ended)
  // Each failure counts, also one that follows another.
  const isNews =
    ended.status.state === ending.state && (join.status.state !== ending.state || ending.state === 'failed')
  if (isNews && ending.state !== 'waiting') {
    const fields = { ...auditFieldsOf(ended), detail: ending.event }
    if (ending.state === 'revoked') ctx.audit('join.end', 'allowed', fields)
    else ctx.audit('join.end', 'refused', { ...fields, step: ended.status.step })
    await recordEvent(
      ctx,
      { ...subjectOf('NodeJoin', ended), pool: ended.spec.grantUid },
      REASONS[ending.state],
      `${ended.spec.nodeName}: ${ending.event}`,
      'Warning',
    )
  }
  return ended
}

/** Takes a trusted machine's name and place back. Its join can never be resumed. Its certificates work until another join takes the name. */
export async function releaseJoin(ctx: Context, join: Join, reason: string): Promise<Join> {
  const released = actOf(ctx, reason)
  const stopped = await closeJoin(ctx, join, {
    quiet: true,
    state: 'revoked',
    revoked: released,
    event: describeAct('revoked', released),
  })
  await listAsFormer(ctx.cluster, stopped, ctx.now())
  const saved = await advance(ctx, stopped, TRANSITIONS.release(released))
  await freeClaims(ctx, saved)
  ctx.audit('join.release', 'allowed', { ...auditFieldsOf(saved), reason })
  return saved
}
