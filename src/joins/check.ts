import type { Pass } from '../auth/passes.ts'
import { checkPass } from '../auth/working-pass.ts'
import type { Context } from '../cluster/context.ts'
import type { KubeNode } from '../kube/objects.ts'
import { Problem } from '../lib/problems.ts'
import { noteReport } from './outcome.ts'
import { auditFieldsOf, joinId } from './record.ts'

/** Gives a machine its own Node, so that it can compare it with what it asked for, and records its warnings. */
export async function readOwnNode(
  ctx: Context,
  pass: Pass,
  name: string,
  { machineKey, warnings }: { machineKey: string; warnings?: string[] },
): Promise<KubeNode> {
  await checkPass(ctx, pass)
  const [join, node] = await Promise.all([
    ctx.cluster.joins.get(joinId(pass, machineKey, name)),
    ctx.cluster.nodes.get(name),
  ])
  // A later Node of the same name is another machine's.
  if (join?.status.state !== 'joined' || !node || node.metadata.uid !== join.status.nodeUid)
    throw new Problem(
      'not_found',
      `This machine has no Node "${name}": it has not registered, or it has been deleted. To join again, first run kubejoin-reset on the machine.`,
    )
  ctx.note(auditFieldsOf(join))
  await noteReport(ctx, join, { warnings })
  return node
}
