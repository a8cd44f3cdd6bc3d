import { GrantSpec } from '../../distributions/grant-spec.ts'
import { removesDeadNodes } from '../../joins/dead-nodes.ts'
import { describeHold, HOLD_ADVICE, surveyDeadNodes } from '../../joins/outage.ts'
import { type Check, orElse, someOf, warning } from '../finding.ts'

export const checkDeadNodes: Check = async (ctx) => {
  const verdicts = (await ctx.cluster.grants.list()).map(async (stored) => {
    const spec = GrantSpec.safeParse(stored.spec).data
    if (!spec || !removesDeadNodes({ ...stored, spec })) return undefined
    const { held } = await surveyDeadNodes(ctx, { ...stored, spec })
    const detail = `${describeHold(stored.metadata.name, held.length)} They are ${someOf(held)}.`
    return held.length > 0 && warning(detail, HOLD_ADVICE)
  })
  return orElse(await Promise.all(verdicts), "No outage holds back a dead Node's removal.")
}
