// One proof of identity joins one machine. Its Lease names a join, and lasts through all of that join's attempts.

import { actOf, type Context } from '../../cluster/context.ts'
import type { Lease } from '../../kube/objects.ts'
import { sha256Hex } from '../../lib/certificates.ts'
import { Problem } from '../../lib/problems.ts'
import { hasPassed } from '../../lib/time.ts'
import { holdsClaims, type Join } from '../../model/join.ts'
import { GROUP } from '../../model/names.ts'
import type { ProvedMachine } from '../../proofs/kind.ts'
import { upToDate } from '../reconcile.ts'
import { advance, lastActive } from '../record.ts'
import { TRANSITIONS } from '../state.ts'
import type { Claim, Request } from './claim.ts'
import { displace } from './displace.ts'
import { acquireLease, claimFor, joinIdOf } from './leases.ts'
import { nodeExists } from './name.ts'

/** An annotation: until when the proof could be replayed, so that its Lease must be kept. */
export const VALID_UNTIL = `${GROUP}/valid-until`

const leaseNameOf = ({ subject }: ProvedMachine) => `proof-${sha256Hex(subject).slice(0, 40)}`

/** The last time at which the join may have sent a proof. A retry is not recorded, so that is the end of its token. */
function lastInUse(join: Join, now: number): number {
  const { token } = join.status
  if (token?.deletedAt) return Date.parse(token.deletedAt)
  return Math.max(lastActive(join), token && hasPassed(token.expiresAt, now) ? Date.parse(token.expiresAt) : 0)
}

/** Ends the identity's earlier join for good, as when a host is reinstalled. False if that join keeps its name. */
async function supersede(ctx: Context, request: Request, found: Join): Promise<boolean> {
  const { id, spec } = request.machine
  const earlier = await upToDate(ctx, found, request)
  if (!holdsClaims(earlier)) {
    const released = actOf(ctx, `its identity went to join ${id}`)
    return request.dryRun || !holdsClaims(await advance(ctx, earlier, TRANSITIONS.supersede(released)))
  }
  if (await displace(ctx, request, earlier)) return true
  if (earlier.status.state === 'joined' && earlier.spec.nodeName === spec.nodeName) throw nodeExists(spec.nodeName)
  return false
}

/** Refuses, unless the proof is too new to be a copy of the earlier join's, and that join can be ended. */
async function makeWay(ctx: Context, request: Request, { subject, validFrom }: ProvedMachine, lease: Lease) {
  const earlier = await ctx.cluster.joins.get(joinIdOf(lease))
  // An evicted machine does not get back in under another name.
  if (earlier) request.refuseEvicted(earlier.spec.nodeName)
  const isFresh = earlier && validFrom && validFrom > lastInUse(earlier, ctx.now())
  if (isFresh && (await supersede(ctx, request, earlier))) return
  const fix =
    earlier && validFrom
      ? `If this is that machine, run: kubejoin node remove ${earlier.spec.nodeName}, and join with a new token`
      : 'Launch a new machine'
  throw new Problem(
    'invalid_proof',
    `${subject} has been used for another join, and one proof joins one machine. ${fix}.`,
  )
}

export const proof: Claim = {
  async check(ctx, request) {
    for (const identity of request.machine.identities) {
      const lease = await ctx.cluster.claims.get(leaseNameOf(identity))
      if (lease && joinIdOf(lease) !== request.machine.id) await makeWay(ctx, request, identity, lease)
    }
  },

  async acquire(ctx, request, join) {
    for (const identity of request.machine.identities) {
      const { metadata, spec } = claimFor('proof', leaseNameOf(identity), join)
      const annotations = identity.validUntil ? { [VALID_UNTIL]: identity.validUntil } : undefined
      await acquireLease(
        ctx,
        { metadata: { ...metadata, annotations }, spec },
        {
          isOwn: (lease) => joinIdOf(lease) === join.metadata.name,
          makeWay: (lease) => makeWay(ctx, request, identity, lease),
        },
      )
    }
  },
}
