import * as z from 'zod'
import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { freeClaims } from '../joins/claims/leases.ts'
import { auditFieldsOf } from '../joins/record.ts'
import { applySurvey } from './apply.ts'
import { Revocation, reportOn } from './report.ts'
import { surveyToken } from './survey.ts'

export const TokenRevocation = Revocation.extend({
  warning: z.string().optional().describe('What the cluster needed the token for.'),
}).meta({ id: 'TokenRevocation' })
export type TokenRevocation = z.infer<typeof TokenRevocation>

/** Deletes a token. If it is a join's, that join ends for good. Another tool's is deleted only with `any`. */
export async function revokeToken(
  ctx: Context,
  id: string,
  { reason, any, dryRun }: { reason?: string; any?: boolean; dryRun?: boolean },
): Promise<TokenRevocation> {
  const act = actOf(ctx, reason)
  const survey = await surveyToken(ctx, id, any)
  const outcome = await applySurvey(ctx, survey, { state: 'revoked', act, dryRun })
  const refusal = outcome.left.find(({ target }) => target.any)?.fault
  if (refusal) throw refusal
  for (const { classic, join } of dryRun ? [] : outcome.deleted) {
    if (join) {
      const ended = await ctx.cluster.joins.get(join.metadata.name)
      if (ended) await freeClaims(ctx, ended)
      ctx.note(auditFieldsOf(ended ?? join))
      await recordEvent(ctx, subjectOf('NodeJoin', join), 'JoinRevoked', describeAct(`Token ${id} revoked`, act))
    } else if (classic) await recordEvent(ctx, subjectOf('JoinToken', classic), 'Revoked', describeAct('Revoked', act))
    else {
      const event = describeAct(`Token ${id}, which kubejoin had no record of, was deleted`, act)
      await recordEvent(ctx, { kind: 'JoinToken', name: id }, 'Revoked', event)
    }
  }
  return { ...(await reportOn(ctx, outcome)), warning: survey.warning }
}
