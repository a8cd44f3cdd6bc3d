// Control-plane machines join one after another, and only a healthy control plane. etcd changes one member at a time,
// and kubeadm has a single Secret for the cluster's keys.
import type { Context } from '../../cluster/context.ts'
import type { Lease } from '../../kube/objects.ts'
import { Problem } from '../../lib/problems.ts'
import { hasToken, type Join } from '../../model/join.ts'
import { LABEL } from '../../model/names.ts'
import { describeAbandoned, isAbandoned, isHalfMember, listControlPlaneJoins } from '../control-plane/member.ts'
import { upToDate } from '../reconcile.ts'
import { tokenIdOf } from '../record.ts'
import type { Claim, Request } from './claim.ts'
import { acquireLease, claimFor, joinIdOf } from './leases.ts'

const TURN = 'control-plane'

const busy = (detail: string) => new Problem('control_plane_busy', detail)

/** A turn belongs to one token, and ends when that token, with the keys that it could read, has been deleted. */
const isTurnOf = (lease: Lease, join: Join) =>
  joinIdOf(lease) === join.metadata.name && hasToken(join) && lease.metadata.labels?.[LABEL.token] === tokenIdOf(join)

/** Refuses while the turn is another join's. */
async function makeWay(ctx: Context, request: Request, lease: Lease): Promise<void> {
  const holder = await ctx.cluster.joins.get(joinIdOf(lease))
  if (holder && isTurnOf(lease, holder) && isTurnOf(lease, await upToDate(ctx, holder, request)))
    throw busy(`${holder.spec.nodeName} is joining the control plane, and machines do that one after another.`)
}

async function refuseIfUnhealthy(ctx: Context, request: Request, join: Join | undefined): Promise<void> {
  // A half-joined member may itself be why the control plane is unhealthy, so it may always finish.
  if (join && isHalfMember(join)) return
  for (const other of (await listControlPlaneJoins(ctx.cluster)).filter(isHalfMember))
    if (other.metadata.name !== request.machine.id && isAbandoned(await upToDate(ctx, other, request)))
      throw busy(describeAbandoned(other))
  const fault = await request.target.controlPlane?.faultOf(ctx.cluster, request.machine.spec.nodeName, ctx.now())
  if (fault) throw busy(`The control plane cannot take another node now: ${fault}.`)
}

/** Machines prepare side by side. Only the token needs the turn. */
const needsTurn = ({ target, wants }: Request) => target.controlPlane && wants === 'token'

export const turn: Claim = {
  async check(ctx, request, join) {
    if (!needsTurn(request)) return
    const lease = await ctx.cluster.claims.get(TURN)
    if (lease && join && isTurnOf(lease, join)) return
    if (lease) await makeWay(ctx, request, lease)
    await refuseIfUnhealthy(ctx, request, join)
  },

  async acquire(ctx, request, join) {
    if (!needsTurn(request)) return
    const { metadata, spec } = claimFor('turn', TURN, join)
    const labels = { ...metadata.labels, [LABEL.token]: tokenIdOf(join) ?? '' }
    await acquireLease(
      ctx,
      { metadata: { ...metadata, labels }, spec },
      { isOwn: (lease) => isTurnOf(lease, join), makeWay: (lease) => makeWay(ctx, request, lease) },
    )
    // The health is read with the turn in hand, so that no other join can change it afterwards.
    await refuseIfUnhealthy(ctx, request, join)
  },
}
