import type { Context } from '../cluster/context.ts'
import { findClash } from '../joins/clash.ts'
import { joinsNamed } from '../joins/find.ts'
import type { KubeNode } from '../kube/objects.ts'
import { holdsClaims, holdsPlace, isTrusted, type Join } from '../model/join.ts'

/** Why the Node is known to be another machine's than this trusted join's, if it is. */
export async function whyOthers(ctx: Context, node: KubeNode, trusted: Join | undefined): Promise<string | undefined> {
  if (!trusted || trusted.status.nodeUid === node.metadata.uid) return undefined
  return (await findClash(ctx, trusted, node, { byMachine: true }))?.detail
}

/** The joins that have a name's claims. If nothing has it, those of machines that prepare under it, and hold only a place. */
export const holdersAmong = (joins: Join[], node: KubeNode | undefined) =>
  joins.filter(node || joins.some(holdsClaims) ? holdsClaims : holdsPlace)

/** The grant whose machine has this name now. A Node's label does not count, because its kubelet can set that. */
export async function grantHolding(ctx: Context, name: string): Promise<string | undefined> {
  const [node, joins] = await Promise.all([ctx.cluster.nodes.get(name), joinsNamed(ctx, name)])
  const trusted = joins.find(isTrusted)
  if (node && (!trusted || (await whyOthers(ctx, node, trusted)))) return undefined
  // A join is marked `issued` before it takes the name, so two that race for one both hold claims for a moment.
  const [grant, ...rivals] = new Set((trusted ? [trusted] : holdersAmong(joins, node)).map(({ spec }) => spec.grant))
  return rivals.length === 0 ? grant : undefined
}
