// Admission limits the size of a token's CSRs, but cannot count them. So a token that files too many is withdrawn, and
// what ended tokens have left is cleared away.
import type { Context } from '../../cluster/context.ts'
import type { Csr } from '../../kube/objects.ts'
import { ignoreProblem } from '../../lib/problems.ts'
import { isOpen, type Join } from '../../model/join.ts'
import { KUBELET_CLIENT_SIGNER } from '../../model/names.ts'
import { closeJoin } from '../close.ts'
import { joinWithToken } from '../find.ts'
import { decide, verdictOf } from './decisions.ts'

/** A kubelet files one CSR, and one more after each denial. */
const MOST_CSRS = 16
/** This many of a token's leftovers are denied, so that `kubectl get csr` shows what happened. The rest are deleted. */
const MOST_DENIED = 8

export const isFlood = (pending: Csr[], join?: Join) => pending.length + (join?.status.deniedCsrs ?? 0) > MOST_CSRS

export const endFlood = (ctx: Context, join: Join) =>
  closeJoin(ctx, join, {
    state: 'failed',
    failure: `Its token filed more than ${MOST_CSRS} certificate requests, where a kubelet needs one. See why with: kubectl get csr`,
    event: 'too many CSRs',
  })

/** A machine that floods need not poll, so any poll may stop it. An instance does this at most every 30 seconds. */
export async function stopOthersFlood(ctx: Context, byToken: Map<string, Csr[]>): Promise<void> {
  const floods = [...byToken].filter(([, csrs]) => isFlood(csrs))
  const [tokenId] = floods[Math.floor(Math.random() * floods.length)] ?? []
  if (!tokenId) return
  const stop = async () => {
    const join = await joinWithToken(ctx, tokenId)
    if (join && isOpen(join)) await endFlood(ctx, join)
  }
  await ctx.cluster.cache.get('flood', () => stop().catch(ignoreProblem))
}

/** Denies or deletes the CSR at this position among those that an ended token left. The service can deny for one signer only. */
export function clearLeftover(ctx: Context, csr: Csr, position: number, join: Join | undefined): Promise<boolean> {
  const { name, resourceVersion } = csr.metadata
  return position < MOST_DENIED && csr.spec.signerName === KUBELET_CLIENT_SIGNER && !verdictOf(csr)
    ? decide(ctx, csr, join, 'its join has ended')
    : ctx.cluster.csrs.delete(name, { resourceVersion })
}
