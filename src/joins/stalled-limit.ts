// A join is stalled if it ended with a certificate and no Node. Its record cannot be dropped, because its machine could
// still register. So a grant that has too many of them takes no more machines.
import type { Context } from '../cluster/context.ts'
import { Problem } from '../lib/problems.ts'
import { grantIdOf, type StoredGrant } from '../model/grant.ts'
import { isStalled, STANDING } from '../model/join.ts'
import { LABEL } from '../model/names.ts'

export const MAX_STALLED = 200

const hasTooMany = ({ cluster }: Context, grantUid: string) =>
  cluster.shared(`stalled/${grantUid}`, async () => {
    const labels = `${LABEL.grantUid}=${grantUid},${LABEL.standing}=${STANDING.trusted},${LABEL.state}!=joined`
    return (await cluster.joins.list({ labels })).filter(isStalled).length >= MAX_STALLED
  })

const flag = ({ cluster }: Context, grant: StoredGrant, stalled: true | undefined) =>
  cluster.grants.update(
    grant,
    (current) =>
      current.status?.stalled === stalled ? undefined : { ...current, status: { ...current.status, stalled } },
    'status',
  )

/** For when a join has just stalled. It flags the grant at the limit, so that other mints need not count. */
export async function countStalled(ctx: Context, name: string, grantUid: string): Promise<void> {
  const grant = (await hasTooMany(ctx, grantUid)) && (await ctx.cluster.grants.get(name))
  if (grant && grantIdOf(grant) === grantUid) await flag(ctx, grant, true)
}

export async function refuseIfStalled(ctx: Context, grant: StoredGrant): Promise<void> {
  const { name } = grant.metadata
  if (!grant.status?.stalled) return
  if (!(await hasTooMany(ctx, grantIdOf(grant)))) return void (await flag(ctx, grant, undefined))
  throw new Problem(
    'grant_full',
    `${MAX_STALLED} machines of grant "${name}" took a certificate and never registered. See why with: kubejoin join list --grant ${name} --failed. Then evict them, or have that done with: kubejoin grant edit ${name} --dead-nodes remove --dead-after 1h`,
  )
}
