import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { controlPlaneOf, distributionNamed } from '../distributions/target.ts'
import type { Join } from '../model/join.ts'
import { isStalled } from '../model/join.ts'
import type { TokenRecord } from '../model/token.ts'
import { listAsFormer } from './certificates/entries.ts'
import { freeClaims } from './claims/leases.ts'
import { withCleanUp } from './control-plane/member.ts'
import { advance, auditFieldsOf, tokenIdOf } from './record.ts'
import { countStalled } from './stalled-limit.ts'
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

/** Ends a join and deletes its token. The record changes first, because a mint in flight reads it again before it answers. */
export async function withdrawToken(ctx: Context, join: Join, ending: Ending): Promise<Join> {
  const ended = await advance(ctx, join, TRANSITIONS.end(tokenIdOf(join), withCleanUp(join, ending)))
  // If the machine has begun another attempt meanwhile, that attempt's token stays.
  return ended.status.state === ending.state || tokenIdOf(ended) === tokenIdOf(join) ? clearToken(ctx, ended) : ended
}

const REASONS = { failed: 'JoinFailed', expired: 'JoinExpired', revoked: 'JoinRevoked' }

/** Withdraws a join's token, frees what it no longer holds, and reports the outcome. */
export async function closeJoin(ctx: Context, join: Join, ending: Ending): Promise<Join> {
  const ended = await withdrawToken(ctx, join, ending)
  await freeClaims(ctx, ended)
  if (isStalled(ended) && !isStalled(join)) await countStalled(ctx, ended.spec.grant, ended.spec.grantUid)
  if (ending.state !== 'waiting' && ended.status.state === ending.state && join.status.state !== ending.state) {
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
  const stopped = await withdrawToken(ctx, join, {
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
