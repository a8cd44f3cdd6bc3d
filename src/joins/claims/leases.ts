// A claim is a Lease that gives a name or a place to one attempt of one join. The join is written before its claims, and
// its attempt number only rises. So a claim that no longer matches its join never will again, and no clock is needed.

import type { Context } from '../../cluster/context.ts'
import { type Draft, UNTRACKED } from '../../kube/collection.ts'
import type { Lease } from '../../kube/objects.ts'
import { holdsClaims, holdsPlace, type Join } from '../../model/join.ts'
import { LABEL, OURS } from '../../model/names.ts'
import { changedMeanwhile } from '../record.ts'

export type ClaimKind = 'name' | 'turn' | 'place' | 'proof'

export const holderOf = (join: Join) => `${join.metadata.uid}/${join.status.attempt}`

export const isHeldBy = (claim: Lease | undefined, join: Join) => claim?.spec.holderIdentity === holderOf(join)

/** Whether a name or a place is this join's now, and not only left over from it. */
export const isInUseBy = (claim: Lease, join: Join) =>
  isHeldBy(claim, join) && (claim.metadata.labels?.[LABEL.claim] === 'place' ? holdsPlace : holdsClaims)(join)

export const joinIdOf = (claim: Lease) => claim.metadata.labels?.[LABEL.join] ?? ''

export const nameClaim = (nodeName: string) => `name-${nodeName}`

export const placeClaim = (grantId: string, number: number) => `place-${grantId}-${number}`

export const claimFor = (kind: ClaimKind, name: string, join: Join, grantUid = join.spec.grantUid) => ({
  metadata: {
    name,
    labels: { ...OURS, [LABEL.claim]: kind, [LABEL.grantUid]: grantUid, [LABEL.join]: join.metadata.name },
    ...UNTRACKED,
  },
  spec: { holderIdentity: holderOf(join) },
})

export const deleteClaim = (ctx: Context, { metadata: { name, uid } }: Lease) =>
  ctx.cluster.claims.delete(name, { uid })

/** Creates a Lease, or finds that the join has it. If another has it, `makeWay` refuses, or returns to have it replaced. */
export async function acquireLease(
  ctx: Context,
  draft: Draft<Lease>,
  { isOwn, makeWay }: { isOwn(lease: Lease): boolean; makeWay(lease: Lease): Promise<void> },
): Promise<void> {
  for (let tries = 0; tries < 3; tries++) {
    if (await ctx.cluster.claims.create(draft)) return
    const lease = await ctx.cluster.claims.get(draft.metadata.name)
    if (!lease) continue
    if (isOwn(lease)) return
    await makeWay(lease)
    await deleteClaim(ctx, lease)
  }
  throw changedMeanwhile()
}

export async function holdsName(ctx: Context, join: Join): Promise<boolean> {
  return isHeldBy(await ctx.cluster.claims.get(nameClaim(join.spec.nodeName)), join)
}

/** Frees the name and place of a join that no longer holds them. A Lease that this misses is replaced when another join needs it. */
export async function freeClaims(ctx: Context, join: Join): Promise<void> {
  if (holdsPlace(join) || join.status.attempt === 0) return
  const claims = await ctx.cluster.claims.list({ labels: `${LABEL.join}=${join.metadata.name},${LABEL.claim}!=proof` })
  await Promise.all(claims.filter((claim) => isHeldBy(claim, join)).map((claim) => deleteClaim(ctx, claim)))
}
