// What evicting, replacing and removing have in common: the Node goes, and then its joins give up the name.

import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { type EventSubject, recordEvent, subjectOf } from '../cluster/events.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import { freeClaims } from '../joins/claims/leases.ts'
import { closeJoin, releaseJoin } from '../joins/close.ts'
import { cleanUpSteps, isHalfMember, leavingSteps } from '../joins/control-plane/member.ts'
import { goesAway } from '../joins/dead-nodes.ts'
import { joinsNamed } from '../joins/find.ts'
import type { KubeNode } from '../kube/objects.ts'
import { Problem } from '../lib/problems.ts'
import { isTrusted, phaseOf } from '../model/join.ts'
import type { Occupancy } from './outcome.ts'

/** Throws the steps for taking a control-plane node out, if kubejoin joined one under this name. */
export async function refuseMember(ctx: Context, name: string): Promise<void> {
  const join = (await joinsNamed(ctx, name)).find((one) => isTrusted(one) && one.status.controlPlane !== undefined)
  if (!join || join.status.controlPlane === 'left') return
  throw new Problem(
    'conflict',
    `"${name}" belongs to the control plane, so nothing was changed. To take it out: ${isHalfMember(join) ? cleanUpSteps(join) : leavingSteps(join)}`,
  )
}

export async function readWorker(ctx: Context, name: string): Promise<KubeNode | undefined> {
  const node = await ctx.cluster.nodes.get(name)
  if (node && (await isControlPlane(ctx.cluster, node))) {
    await refuseMember(ctx, name)
    throw new Problem(
      'conflict',
      `Node "${name}" belongs to the control plane, which kubejoin never touches. Remove it with your distribution's own tools.`,
    )
  }
  return node
}

async function deleteNode({ cluster }: Context, node: KubeNode): Promise<void> {
  const { name, uid } = node.metadata
  await cluster.nodes.delete(name, { uid })
  if (!(await goesAway(cluster, node)))
    throw new Problem(
      'conflict',
      `Node "${name}" is held by a finalizer. Wait for its controller and run this again, or clear it with: kubectl patch node ${name} --type merge -p '{"metadata":{"finalizers":null}}'`,
    )
}

export const leaseOfName = (name: string): EventSubject => ({
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  name: `name-${name}`,
})

/** The joins go last: until they have, a call that was cut short finds the machine again. */
export async function vacate(ctx: Context, { name, node, joins }: Occupancy, deed: string, reason?: string) {
  if (node) await deleteNode(ctx, node)
  const event = `Node ${deed.toLowerCase()}${reason ? `: ${reason}` : ''}`
  for (const join of joins)
    if (phaseOf(join) !== 'reserved') await releaseJoin(ctx, join, event)
    // Its machine may be alive. It then takes a place again with its token, if it may have the name.
    else await freeClaims(ctx, await closeJoin(ctx, join, { state: 'expired', event, quiet: true }))
  if (!node && joins.length === 0) return
  // An Event about a Node would have to be written outside kubejoin's namespace.
  const subject = joins[0] ? subjectOf('NodeJoin', joins[0]) : leaseOfName(name)
  await recordEvent(ctx, subject, deed, describeAct(`Node ${name} ${deed.toLowerCase()}`, actOf(ctx, reason)))
}
