import { callerContext } from '../cluster/caller.ts'
import type { Cluster } from '../cluster/cluster.ts'
import { actOf } from '../cluster/context.ts'
import { revokeScope } from '../containment/apply.ts'
import { listControlPlaneJoins } from '../joins/control-plane/member.ts'
import { ifAllowed } from '../kube/reads.ts'
import { Problem } from '../lib/problems.ts'
import { hasToken } from '../model/join.ts'

/**
 * Ends the open control-plane joins, with their tokens and uploaded keys, and gives a warning for each machine that has
 * the keys already. Call it after the setting is off, which stops new ones, and before the capability's roles go.
 */
export async function endControlPlaneJoins(cluster: Cluster): Promise<string[]> {
  // In a first install, the API server may not serve joins yet.
  const open = (await ifAllowed(listControlPlaneJoins(cluster)))?.filter(hasToken) ?? []
  if (open.length === 0) return []
  const ctx = await callerContext(cluster)
  const cause = { state: 'expired' as const, act: actOf(ctx, 'control-plane-joins is off') }
  const ids = new Set(open.map(({ metadata }) => metadata.name))
  const result = await revokeScope(ctx, { where: ({ metadata }) => ids.has(metadata.name) }, cause)
  if (!result.complete)
    throw new Problem(
      'conflict',
      `No new control-plane join can begin, but an open one could not be ended. ${result.failed[0]?.detail ?? ''} Run this again.`,
    )
  return result.stillTrusted.map(
    ({ nodeName }) =>
      `The token of ${nodeName} is deleted, but that machine had been given the cluster's keys. See what is left to do with: kubejoin join show ${nodeName}`,
  )
}
