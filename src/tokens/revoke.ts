import * as z from 'zod'
import { deleteAnyToken, findToken } from '../cluster/bootstrap-tokens.ts'
import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { readDistribution } from '../distributions/target.ts'
import { freeClaims } from '../joins/claims/leases.ts'
import { removeToken } from '../joins/close.ts'
import { auditFieldsOf } from '../joins/record.ts'
import {
  type Cause,
  emptyRevocation,
  noteDeleted,
  noteLeft,
  Revocation,
  revokeJoin,
  revokeJoins,
  withRemains,
} from '../joins/revoke.ts'
import type { Act } from '../lib/fields.ts'
import { Problem } from '../lib/problems.ts'
import { capabilityIsOff, requireCapability } from '../manifests/capabilities.ts'
import { LABEL } from '../model/names.ts'
import type { ClassicToken } from '../model/token.ts'
import { deletedAt } from '../model/token.ts'
import { summaryOf } from './unrecorded.ts'

/** Deletes a classic token. A revocation is recorded first, so that the sweep finishes one that is cut short. */
export async function clearClassicToken(ctx: Context, record: ClassicToken, revoked?: Act): Promise<void> {
  const { tokens } = ctx.cluster
  const marked = await tokens.update(record, (current) =>
    revoked && !current.status.revoked ? { ...current, status: { ...current.status, revoked } } : undefined,
  )
  await removeToken(ctx, record.status.token)
  if (marked)
    await tokens.update(marked, (current) => ({
      ...current,
      status: { ...current.status, token: deletedAt(current.status.token, ctx.now()) },
    }))
}

async function revokeClassicToken(ctx: Context, record: ClassicToken, act: Act, result: Revocation): Promise<void> {
  const { token } = record.status
  result.unpinned++
  if (token.deletedAt) return
  try {
    await clearClassicToken(ctx, record, act)
    noteDeleted(ctx, result, token)
  } catch (error) {
    noteLeft(ctx, result, token, error)
  }
}

export const TokenRevocation = Revocation.extend({
  warning: z.string().optional().describe('What the cluster needed the token for.'),
}).meta({ id: 'TokenRevocation' })
export type TokenRevocation = z.infer<typeof TokenRevocation>

/** Deletes a token that has no record. Another tool's is deleted only with `any`. */
async function revokeUnrecorded(ctx: Context, id: string, any: boolean, act: Act): Promise<TokenRevocation> {
  const { cluster } = ctx
  const token = await findToken(cluster, id)
  if (!token)
    throw new Problem('not_found', `The cluster has no token "${id}". See its tokens with: kubejoin token list --all`)
  const { warning } = summaryOf(token, await readDistribution(cluster), ctx.now())
  if (!token.isOurs && !any)
    throw new Problem(
      'not_found',
      `kubejoin has made no token "${id}", but the cluster has one. ${warning ? `${warning} ` : ''}Delete it with: kubejoin token revoke ${id} --any`,
    )
  if (!token.isOurs && cluster.identity === 'service') await requireCapability(cluster, 'any-token-revocation')
  if (!(await deleteAnyToken(cluster, id))) throw capabilityIsOff('any-token-revocation')
  const event = describeAct(`Token ${id}, which kubejoin had no record of, was deleted`, act)
  await recordEvent(ctx, { kind: 'JoinToken', name: id }, 'Revoked', event)
  // Nothing is known of what this token was used for, and it could take any name.
  return withRemains(ctx, { ...emptyRevocation(ctx), deleted: [id], unpinned: 1, warning })
}

/** Deletes a token. If it is a join's, that join ends for good. */
export async function revokeToken(
  ctx: Context,
  id: string,
  { reason, any = false }: { reason?: string; any?: boolean },
): Promise<TokenRevocation> {
  const { cluster } = ctx
  const act = actOf(ctx, reason)
  const result = emptyRevocation(ctx)
  const [classic, [join]] = await Promise.all([
    cluster.tokens.get(id),
    cluster.joins.list({ labels: `${LABEL.token}=${id}` }),
  ])
  if (!classic && !join) return revokeUnrecorded(ctx, id, any, act)
  if (classic) {
    await revokeClassicToken(ctx, classic, act, result)
    await recordEvent(ctx, subjectOf('JoinToken', classic), 'Revoked', describeAct('Revoked', act))
  }
  if (join) {
    await revokeJoin(ctx, join, { state: 'revoked', act }, result)
    const ended = result.complete ? await cluster.joins.get(join.metadata.name) : undefined
    if (ended) await freeClaims(ctx, ended)
    ctx.note(auditFieldsOf(ended ?? join))
    await recordEvent(ctx, subjectOf('NodeJoin', join), 'JoinRevoked', describeAct(`Token ${id} revoked`, act))
  }
  return withRemains(ctx, result)
}

/** Deletes every token that kubejoin has made, classic ones included. The caller has already frozen the cluster. */
export async function revokeAllTokens(ctx: Context, cause: Cause): Promise<Revocation> {
  const result = await revokeJoins(ctx, {}, cause)
  try {
    for await (const record of ctx.cluster.tokens.each()) {
      if (record.status.token.deletedAt) continue
      if (result.deleted.length < ctx.batchSize) await revokeClassicToken(ctx, record, cause.act, result)
      else noteLeft(ctx, result, record.status.token)
    }
  } catch (error) {
    noteLeft(ctx, result, undefined, error)
  }
  return withRemains(ctx, result)
}
