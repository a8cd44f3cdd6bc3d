import { grantRevoked } from '../../auth/grants.ts'
import { Problem } from '../../lib/problems.ts'
import { timestamp } from '../../lib/time.ts'
import type { StoredGrant } from '../../model/grant.ts'
import type { Claim } from './claim.ts'

/** A spent grant stays spent, even if `singleUse` is later taken out of its spec. */
export function refuseIfSpent(grant: StoredGrant, joinId: string): void {
  const spent = grant.status?.spent
  if (!spent || spent.join === joinId) return
  const { name } = grant.metadata
  const detail = `Grant "${name}" is for one machine, and "${spent.nodeName}" used it at ${spent.at}. Make another with: kubejoin grant create NEW --like ${name}`
  throw new Problem('grant_full', detail, { final: true })
}

/** The first join to write its id into a single-use grant's status has spent the grant. */
export const singleUse: Claim = {
  async acquire(ctx, { grant }, join) {
    if (!grant.spec.singleUse) return
    const spent = { at: timestamp(ctx.now()), join: join.metadata.name, nodeName: join.spec.nodeName }
    const saved = await ctx.cluster.grants.update(
      grant,
      (current) => (current.status?.spent ? undefined : { ...current, status: { ...current.status, spent } }),
      'status',
    )
    if (!saved) throw grantRevoked(grant.metadata.name)
    refuseIfSpent(saved, spent.join)
  },
}
