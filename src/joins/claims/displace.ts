// When a new machine may take a name from the join that holds it.
import type { Context } from '../../cluster/context.ts'
import { recordEvent, subjectOf } from '../../cluster/events.ts'
import type { KubeNode } from '../../kube/objects.ts'
import type { Join } from '../../model/join.ts'
import { releaseJoin } from '../close.ts'
import { goesAway, hasVanished, isDeadMember, isGivenUp, removeDead } from '../dead-nodes.ts'
import type { Request } from './claim.ts'

/** What shows that the machine is the holder's own. A cloned VM has the same, so that is not enough while the holder runs. */
function sameMachine({ machine: { id, spec } }: Request, holder: Join): string | undefined {
  if (spec.tpmKey && spec.tpmKey === holder.spec.tpmKey) return `its TPM came back as join ${id}`
  return spec.replaces === holder.metadata.name ? `its certificate expired, and it came back as join ${id}` : undefined
}

async function replaceHolder(ctx: Context, holder: Join, node: KubeNode | undefined, reason: string) {
  const { nodeName } = holder.spec
  if (node) await ctx.cluster.nodes.delete(nodeName, { uid: node.metadata.uid })
  // If a finalizer keeps the Node, the machine waits for its name and asks again.
  if (node && !(await goesAway(ctx.cluster, node))) return false
  await releaseJoin(ctx, holder, reason)
  await recordEvent(ctx, subjectOf('NodeJoin', holder), 'Reimaged', `${nodeName} was replaced: ${reason}`)
  return true
}

/**
 * Releases the join that holds this machine's name, and deletes its Node, if the machine is that join's own, re-imaged or
 * with an expired certificate, or if the grant's `deadNodes` gives that join up. False if the holder stays.
 */
export async function displace(ctx: Context, request: Request, holder: Join): Promise<boolean> {
  const { grant, machine, dryRun } = request
  if (holder.spec.nodeName !== machine.spec.nodeName) return false
  const node = await ctx.cluster.nodes.get(holder.spec.nodeName)
  const same = sameMachine(request, holder)
  if (same && (!node || (await isGivenUp(ctx, holder, node)))) return dryRun || replaceHolder(ctx, holder, node, same)
  if (node) return (await isDeadMember(ctx, grant, holder, node)) && (dryRun || removeDead(ctx, grant, holder, node))
  if (!hasVanished(grant, holder, ctx.now()) || holder.status.clash) return false
  const reason = `it did not register within ${grant.spec.deadNodes?.after}, and a new machine took its name`
  if (!dryRun) await releaseJoin(ctx, holder, reason)
  return true
}
