import * as z from 'zod'
import { findGrant } from '../auth/grants.ts'
import { actOf, type Context } from '../cluster/context.ts'
import { UnrecordedTokens } from '../tokens/unrecorded.ts'
import { applySurvey } from './apply.ts'
import { Revocation, reportOn } from './report.ts'
import { EVERYTHING, surveyToken, takeSurvey } from './survey.ts'

export const RevocationPlan = z
  .object({
    tokens: z
      .array(z.object({ id: z.string(), nodeName: z.string().optional() }))
      .describe('The tokens that would be deleted, each with the name that its join has.'),
    stillTrusted: z.array(z.string()).describe('The names of machines that would keep their certificates.'),
    ...Revocation.pick({ clashes: true, unpinned: true }).shape,
    notStopped: UnrecordedTokens.optional().describe("For a freeze: other tools' tokens, which would still work."),
  })
  .meta({ id: 'RevocationPlan' })

/** The dry run of revoking a grant or a token, or with neither of a freeze, for a caller who may only read. */
export async function planRevocation(
  ctx: Context,
  { grant, token, any }: { grant?: string; token?: string; any?: boolean },
): Promise<z.infer<typeof RevocationPlan>> {
  if (grant) await findGrant(ctx.cluster, grant)
  const survey = await (token ? surveyToken(ctx, token, any) : takeSurvey(ctx, grant ? { grant } : EVERYTHING))
  if (survey.faults[0]) throw survey.faults[0]
  const outcome = await applySurvey(ctx, survey, { state: 'revoked', act: actOf(ctx), dryRun: true })
  const { stillTrusted, clashes, unpinned } = await reportOn(ctx, outcome)
  return {
    tokens: outcome.deleted.flatMap(({ token, join }) =>
      token ? { id: token.id, nodeName: join?.spec.nodeName } : [],
    ),
    stillTrusted: stillTrusted.map(({ nodeName }) => nodeName),
    clashes,
    unpinned,
    notStopped: grant || token ? undefined : survey.notStopped,
  }
}
