import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent } from '../cluster/events.ts'
import { readState, STATE, updateState } from '../cluster/state.ts'
import { applySurvey } from '../containment/apply.ts'
import { reportOn } from '../containment/report.ts'
import { EVERYTHING, takeSurvey } from '../containment/survey.ts'
import type { Act } from '../lib/fields.ts'

async function markFrozen(ctx: Context, act: Act) {
  let first = false
  const saved = await updateState(ctx.cluster, (state) => {
    first = !state.frozen
    return { ...state, frozen: state.frozen ?? act }
  })
  if (first) await recordEvent(ctx, STATE, 'Frozen', describeAct('Joins frozen', act), 'Warning')
  return saved
}

/** Stops all joins and deletes kubejoin's tokens. Repeat it until the answer is complete; the first record of it stays. */
export async function freeze(ctx: Context, { reason, dryRun }: { reason?: string; dryRun?: boolean }) {
  const act = actOf(ctx, reason)
  // Mark first: a mint in flight reads the state again and withdraws its own token.
  const { frozen = act } = await (dryRun ? readState(ctx.cluster) : markFrozen(ctx, act))
  const survey = await takeSurvey(ctx, EVERYTHING)
  // Expired rather than revoked: a machine that is still asking joins after the thaw.
  const outcome = await applySurvey(ctx, survey, { state: 'expired', act, dryRun })
  return { ...(await reportOn(ctx, outcome)), frozen, notStopped: survey.notStopped }
}

/** Resumes joins. It is also the admin's word that another approver of CSRs has been dealt with. */
export async function thaw(ctx: Context, reason?: string): Promise<{ wasFrozen?: Act }> {
  let wasFrozen: Act | undefined
  await updateState(ctx.cluster, ({ frozen, otherApprover: _, ...state }) => {
    wasFrozen = frozen
    return state
  })
  if (wasFrozen) await recordEvent(ctx, STATE, 'Thawed', describeAct('Joins resumed', actOf(ctx, reason)))
  return { wasFrozen }
}
