import { findGrant, grantNotFound, grantRevoked, isRevoked } from '../auth/grants.ts'
import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { readState } from '../cluster/state.ts'
import { revokeScope } from '../containment/apply.ts'
import { Problem } from '../lib/problems.ts'
import { timestamp } from '../lib/time.ts'
import { isRotatedOut, type PassRecord } from '../model/grant.ts'
import { identityOf, originalOf } from '../model/grant-copy.ts'
import type { Join } from '../model/join.ts'
import { newPassRecord } from './pass.ts'
import { refreshStatus } from './readiness.ts'

const MAX_PASSES = 16

/** Gives a grant a new pass. Earlier ones work for `overlapMs` at most; with none, they and their tokens end now. */
export async function rotateGrant(ctx: Context, name: string, overlapMs: number, reason?: string, dryRun?: boolean) {
  const [found, state] = await Promise.all([findGrant(ctx.cluster, name), readState(ctx.cluster)])
  const rotated = actOf(ctx, reason)
  const now = ctx.now()
  const fresh = newPassRecord(state)
  const deadline = timestamp(now + overlapMs)
  const outgoing = (passes: PassRecord[] = []) =>
    passes
      .map((pass) => ({ ...pass, notAfter: pass.notAfter && pass.notAfter < deadline ? pass.notAfter : deadline }))
      .filter((pass) => !isRotatedOut(pass, now))

  const saved = await (dryRun ? ctx.cluster.grants.dryRun() : ctx.cluster.grants).update(
    found,
    (current) => {
      if (isRevoked(current)) throw grantRevoked(name)
      // A copy starts afresh: any passes and count in its status are its original's.
      const own = originalOf(current) ? { ...current.status, passes: [], placesGeneration: undefined } : current.status
      const passes = [fresh, ...outgoing(own?.passes)]
      if (passes.length > MAX_PASSES)
        throw new Problem(
          'conflict',
          `Grant "${name}" has ${MAX_PASSES} passes that still work. Wait for one to end, or rotate with --overlap 0.`,
        )
      return { ...current, status: { ...own, identity: identityOf(current), passes, rotated } }
    },
    'status',
  )
  if (!saved) throw grantNotFound(name)
  const grant = dryRun ? saved : await refreshStatus(ctx, saved)
  if (!dryRun) {
    ctx.note({ passId: fresh.id })
    await recordEvent(ctx, subjectOf('JoinGrant', grant), 'Rotated', describeAct('Rotated', rotated))
  }
  if (overlapMs > 0) return { grant }

  // Expired rather than revoked: a machine may carry on with the new pass.
  const scope = { grant: name, places: true, where: ({ spec }: Join) => spec.passId !== fresh.id }
  return { grant, revocation: await revokeScope(ctx, scope, { state: 'expired', act: rotated, dryRun }) }
}
