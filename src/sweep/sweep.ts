import type { Context } from '../cluster/context.ts'
import { confirmConfinement } from '../install/in-force.ts'
import { deleteClaim, joinIdOf } from '../joins/claims/leases.ts'
import { VALID_UNTIL } from '../joins/claims/proof.ts'
import type { Lease } from '../kube/objects.ts'
import { hasPassed } from '../lib/time.ts'
import { LABEL } from '../model/names.ts'
import { clearClassicToken } from '../tokens/classic.ts'
import { sweepCsrs } from './csrs.ts'
import { RETENTION, sweepJoins } from './joins.ts'
import { type Run, startRun } from './run.ts'
import { sweepServingCsrs } from './serving.ts'

export { SweepReport } from './run.ts'

async function sweepJoinsAndClaims(run: Run): Promise<void> {
  const { ctx, act } = run
  // Claims are listed first. Each was made after its join, so one whose holder the later listing lacks is stale.
  const claims: Lease[] = []
  for await (const {
    metadata: { name, uid, labels, annotations },
    spec,
  } of ctx.cluster.claims.each({ labels: LABEL.claim }))
    claims.push({ metadata: { name, uid, labels, annotations }, spec } as Lease)
  const { holders, ids, grantUids, recheck } = await sweepJoins(run, claims)
  const canBeReplayed = ({ metadata: { annotations, labels } }: Lease) => {
    const until = annotations?.[VALID_UNTIL]
    return until ? !hasPassed(until, ctx.now()) : grantUids.has(labels?.[LABEL.grantUid] ?? '')
  }
  for (const claim of claims) {
    const stale =
      claim.metadata.labels?.[LABEL.claim] === 'proof'
        ? !ids.has(joinIdOf(claim)) && !canBeReplayed(claim)
        : !holders.has(claim.spec.holderIdentity)
    if (stale) await act('claimsFreed', () => deleteClaim(ctx, claim))
  }
  await recheck()
}

async function sweepClassicTokens({ ctx, act }: Run): Promise<void> {
  for await (const record of ctx.cluster.tokens.each()) {
    const { token, revoked } = record.status
    if (token.deletedAt) {
      if (hasPassed(token.deletedAt, ctx.now() - RETENTION))
        await act('recordsDropped', () => ctx.cluster.tokens.delete(record.metadata.name))
    } else if (revoked || hasPassed(token.expiresAt, ctx.now()))
      await act('tokensDeleted', () => clearClassicToken(ctx, record))
  }
}

/** All clean-up. It can be repeated, and run by several instances at once. Safety never depends on it. */
export async function sweep(ctx: Context, within?: number): Promise<Pick<Run, 'report' | 'outOfCalls'>> {
  const run = startRun(ctx, within)
  await run.part(() => confirmConfinement(ctx.cluster))
  if (!run.report.complete) return run
  await run.part(() => sweepClassicTokens(run))
  await run.part(() => sweepJoinsAndClaims(run))
  await run.part(() => sweepCsrs(run))
  await run.part(() => sweepServingCsrs(run))
  return run
}
