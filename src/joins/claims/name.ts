import type { Context } from '../../cluster/context.ts'
import { isControlPlane } from '../../distributions/control-plane.ts'
import type { Lease } from '../../kube/objects.ts'
import { Problem } from '../../lib/problems.ts'
import { holdsClaims, isTrusted, type Join } from '../../model/join.ts'
import { liveHolder } from '../reconcile.ts'
import { changedMeanwhile } from '../record.ts'
import type { Claim, Request } from './claim.ts'
import { displace } from './displace.ts'
import { acquireLease, claimFor, isHeldBy, nameClaim } from './leases.ts'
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

/** Refuses, unless the join that the name's Lease was for has left, or this request may displace it. */
async function makeWay(ctx: Context, lease: Lease, request?: Request): Promise<void> {
  const holder = await liveHolder(ctx, lease, request)
  // Another request of the same machine has begun a later attempt.
  if (holder && holder.metadata.name === request?.machine.id) throw changedMeanwhile()
  if (!holder || (request && (await displace(ctx, request, holder)))) return
  throw request?.node ? nodeExists(holder.spec.nodeName) : heldBy(holder)
}

/** Creates the Lease of the join's name. Without a `request`, it displaces nobody. */
export const claimName = (ctx: Context, join: Join, request?: Request) =>
  acquireLease(ctx, claimFor('name', nameClaim(join.spec.nodeName), join), {
    isOwn: (lease) => isHeldBy(lease, join),
    makeWay: (lease) => makeWay(ctx, lease, request),
  })

async function refuseReserved(ctx: Context, { grant, state, machine, node, dryRun }: Request): Promise<void> {
  const { nodeName } = machine.spec
  if (grant.spec.role !== 'control-plane') await refuseReservedName(ctx.cluster, state, nodeName, ctx.now())
  if (!node || !(await isControlPlane(ctx.cluster, node))) return
  if (!dryRun) await rememberControlPlane(ctx.cluster, [nodeName], ctx.now())
  throw controlPlaneName(nodeName)
}

/** A machine that has had the cluster's keys keeps its name, and any Node of that name is its own. */
const hasHadKeys = (join: Join | undefined) => join?.status.controlPlane && isTrusted(join)

async function check(ctx: Context, request: Request, join: Join | undefined): Promise<void> {
  if (hasHadKeys(join)) return
  const { nodeName } = request.machine.spec
  await refuseReserved(ctx, request)
  const lease = await ctx.cluster.claims.get(nameClaim(nodeName))
  const isOthers = lease && !(join && isHeldBy(lease, join))
  if (isOthers) await makeWay(ctx, lease, request)
  // Displacing a holder deletes its Node, except in a dry run.
  if (request.node && !(isOthers && request.dryRun) && (await ctx.cluster.nodes.get(nodeName)))
    throw nodeExists(nodeName)
}

/** A join takes its name with its token. Until then it only checks, so a machine that is reinstalled never waits for itself. */
export const name: Claim = {
  check,
  async acquire(ctx, request, join) {
    if (hasHadKeys(join)) return
    await (request.node || !holdsClaims(join) ? check(ctx, request, join) : refuseReserved(ctx, request))
    if (holdsClaims(join)) await claimName(ctx, join, request)
  },
}
