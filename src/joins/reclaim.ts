import type { Lease } from '../cluster/objects.ts'
import { holdsClaims, type Join } from '../cluster/resources/join.ts'
import type { Context } from '../context.ts'
import { deleteClaim, isHeldBy, joinIdOf } from './claims.ts'
import { settle } from './settle.ts'

/** Deletes a name or a place whose join is done with it. Otherwise gives the join that holds it. */
export async function reclaim(ctx: Context, claim: Lease): Promise<Join | undefined> {
  const found = joinIdOf(claim) ? await ctx.cluster.joins.get(joinIdOf(claim)) : undefined
  if (found && isHeldBy(claim, found)) {
    const join = await settle(ctx, found, await ctx.cluster.nodes.get(found.spec.nodeName))
    if (isHeldBy(claim, join) && holdsClaims(join)) return join
  }
  await deleteClaim(ctx, claim)
  return undefined
}
