import type { KubeNode } from '../cluster/objects.ts'
import type { Grant } from '../cluster/resources/grant.ts'
import { isTrusted, type Join } from '../cluster/resources/join.ts'
import type { Context } from '../context.ts'
import { removeIfDead } from '../nodes/dead.ts'
import { Problem } from '../problems.ts'
import { claimFor, isHeldBy, nameClaim } from './claims.ts'
import { reclaim } from './reclaim.ts'
import { changedMeanwhile } from './record.ts'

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

/** Gives the join its node name, unless a Node or another join has it. */
export async function takeName(ctx: Context, grant: Grant, join: Join, node: KubeNode | undefined): Promise<void> {
  const { nodeName } = join.spec
  if (node && !(await removeIfDead(ctx, grant, node))) throw nodeExists(nodeName)
  for (let tries = 0; tries < 3; tries++) {
    if (await ctx.cluster.claims.create(claimFor('name', nameClaim(nodeName), join))) return
    const claim = await ctx.cluster.claims.get(nameClaim(nodeName))
    if (isHeldBy(claim, join)) return
    const holder = claim && (await reclaim(ctx, claim))
    if (holder) throw holder.metadata.uid === join.metadata.uid ? changedMeanwhile() : heldBy(holder)
  }
  throw changedMeanwhile()
}
