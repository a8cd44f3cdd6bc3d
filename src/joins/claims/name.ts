import type { WorkingPass } from '../../auth/working-pass.ts'
import type { Context } from '../../cluster/context.ts'
import { isControlPlane } from '../../distributions/control-plane.ts'
import type { KubeNode } from '../../kube/objects.ts'
import { Problem } from '../../lib/problems.ts'
import { isTrusted, type Join } from '../../model/join.ts'
import { releaseJoin } from '../close.ts'
import { hasVanished, removeIfDead } from '../dead-nodes.ts'
import { reclaim } from '../reconcile.ts'
import { changedMeanwhile } from '../record.ts'
import { claimFor, isHeldBy, nameClaim } from './leases.ts'
import { controlPlaneName, refuseReservedName, rememberControlPlane } from './reserved-names.ts'

export const nodeExists = (name: string) =>
  new Problem(
    'name_taken',
    `Node "${name}" already exists. If this machine replaces it, run: kubejoin node replace ${name}`,
  )

function heldBy(holder: Join): Problem {
  const name = holder.spec.nodeName
  const until = isTrusted(holder) ? 'and has its certificate' : `until ${holder.status.token?.expiresAt}`
  return new Problem(
    'name_taken',
    `Another machine is joining as "${name}" ${until}. Give each machine a name of its own, or run: kubejoin node remove ${name}`,
  )
}

/** Claims the join's name. If another join holds it, gives that one. */
export async function claimName(ctx: Context, join: Join): Promise<Join | undefined> {
  const name = nameClaim(join.spec.nodeName)
  for (let tries = 0; tries < 3; tries++) {
    if (await ctx.cluster.claims.create(claimFor('name', name, join))) return undefined
    const claim = await ctx.cluster.claims.get(name)
    if (isHeldBy(claim, join)) return undefined
    const holder = claim && (await reclaim(ctx, claim))
    if (holder?.metadata.uid === join.metadata.uid) break
    if (holder) return holder
  }
  throw changedMeanwhile()
}

/** Gives the join its node name, unless it is reserved, or a Node or another join has it. */
export async function takeName(
  ctx: Context,
  { grant, state }: WorkingPass,
  join: Join,
  node: KubeNode | undefined,
): Promise<void> {
  const { nodeName } = join.spec
  // A machine that has had the cluster's keys holds its name still, and any Node of that name is its own.
  if (join.status.controlPlane && isTrusted(join)) return
  if (grant.spec.role !== 'control-plane') await refuseReservedName(ctx.cluster, state, nodeName, ctx.now())
  if (node && (await isControlPlane(ctx.cluster, node))) {
    await rememberControlPlane(ctx.cluster, [nodeName], ctx.now())
    throw controlPlaneName(nodeName)
  }
  if (node && !(await removeIfDead(ctx, grant, node))) throw nodeExists(nodeName)
  let holder = await claimName(ctx, join)
  if (holder && hasVanished(grant, holder, ctx.now()) && !holder.status.clash) {
    await releaseJoin(
      ctx,
      holder,
      `it did not register within ${grant.spec.deadNodes?.after}, and a new machine took its name`,
    )
    holder = await claimName(ctx, join)
  }
  if (holder) throw heldBy(holder)
}
