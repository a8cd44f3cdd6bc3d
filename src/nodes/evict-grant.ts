import { grantNotFound } from '../auth/grants.ts'
import type { Context } from '../cluster/context.ts'
import { readEvicted, readState } from '../cluster/state.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import { findClash } from '../joins/clash.ts'
import { noteApprovals } from '../joins/csr/other-approver.ts'
import { type JoinFilter, selectionOf } from '../joins/find.ts'
import { recoverJoins, tally } from '../joins/recover.ts'
import type { KubeNode } from '../kube/objects.ts'
import { DNS_NAME } from '../lib/fields.ts'
import { certificatesOf, holdsClaims, isTrusted, type Join, otherNamesOf } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { type EvictOptions, evictionNotes, evictNames, requireAdmissionPolicies } from './evict.ts'
import { affected, type NodeOutcome, type Occupancy, outcomeOf } from './outcome.ts'

export interface GrantEvictOptions extends EvictOptions {
  /** Also machines that have given up their name, as their certificates may still work. */
  includeReleased?: boolean
}

/** The joins of this grant, and of deleted grants of its name, once everything that the cluster shows has been recorded. */
async function joinsOfGrant(ctx: Context, name: string): Promise<Join[]> {
  const { joins, grants } = ctx.cluster
  const labels = `${LABEL.grant}=${name}`
  await noteApprovals(ctx)
  const listed = await joins.list({ labels })
  const seen = tally()
  for (const join of listed) seen.add(join)
  const all = (await recoverJoins(ctx, seen, name)).length > 0 ? await joins.list({ labels }) : listed
  if (all.length === 0 && !(await grants.get(name))) throw grantNotFound(name)
  return all
}

/** The joins that got a certificate for each name, their own or another. */
function byCertifiedName(joins: Join[]): Map<string, Join[]> {
  const byName = new Map<string, Join[]>()
  for (const join of joins.filter(({ status }) => status.trustedAt))
    for (const name of [join.spec.nodeName, ...otherNamesOf(join)])
      byName.set(name, [...(byName.get(name) ?? []), join])
  return byName
}

async function readSurroundings({ cluster }: Context, wanted: Map<string, unknown>) {
  const nodes = new Map<string, KubeNode>()
  for await (const node of cluster.nodes.each()) if (wanted.has(node.metadata.name)) nodes.set(node.metadata.name, node)
  const holders = new Map<string, Join>()
  for await (const join of cluster.joins.each({ labels: `${LABEL.standing} in (token,trusted)` }))
    if (wanted.has(join.spec.nodeName)) holders.set(join.spec.nodeName, join)
  const [evicted, { otherApprover }] = await Promise.all([readEvicted(cluster), readState(cluster)])
  return { nodes, holders, evicted, strays: otherApprover?.names ?? [] }
}

/** Why the Node is known to be another machine's, if it is. A doubt does not keep a machine in. */
async function whyOthers(ctx: Context, node: KubeNode, trusted: Join | undefined): Promise<string | undefined> {
  if (!trusted || trusted.status.nodeUid === node.metadata.uid) return undefined
  return (await findClash(ctx, trusted, node, { byMachine: true }))?.detail
}

/** Whether one of the joins got a certificate for this other name from another approver, before any Node had it. */
const tookFreeName = (joins: Join[], { name, node }: Occupancy) =>
  joins
    .flatMap(certificatesOf)
    .some(
      ({ nodeName, at }) =>
        nodeName === name && (!node || Date.parse(node.metadata.creationTimestamp) >= Date.parse(at)),
    )

async function whySkipped(
  ctx: Context,
  occupancy: Occupancy,
  certified: Join[],
  holder: Join | undefined,
  includeReleased?: boolean,
) {
  const { name, node, joins } = occupancy
  const byHand = `kubejoin node evict ${name}`
  if (name.length > 253 || !DNS_NAME.test(name))
    return 'Another approver gave a certificate that is not for a valid node name. See the runbook.'
  if (node && (await isControlPlane(ctx.cluster, node))) return 'It belongs to the control plane.'
  const trusted = joins.find(isTrusted)
  if (trusted?.status.controlPlane && trusted.status.controlPlane !== 'left')
    return `It has the cluster's keys, which no eviction takes back. For the steps, run: kubejoin node retire ${name}`
  const others = node && (await whyOthers(ctx, node, trusted))
  if (others)
    return `The Node is another machine's (${others}), and the certificate counts as that node. Evict both with: ${byHand}`
  if (trusted) return undefined
  if (holder)
    return `Another machine has the name now (join ${holder.metadata.name}), and the old certificate can still read as that node, and write too unless it is refused (see: kubejoin doctor). Evict both with: ${byHand}`
  if (includeReleased && joins.length > 0) return undefined
  if (tookFreeName(certified, occupancy)) return undefined
  if (joins.length === 0)
    return `Another approver gave one of these machines a certificate for this older Node. Evict both with: ${byHand}`
  const since = node ? 'a Node has that name again' : 'its certificate can register it again'
  return `It gave up its name, but ${since}. Add --include-released, or run: ${byHand}`
}

/** Evicts a grant's trusted machines, registered or not. It does not revoke the grant. */
export async function evictGrantNodes(
  ctx: Context,
  grant: string,
  filter: JoinFilter,
  { reason, dryRun, includeReleased }: GrantEvictOptions,
): Promise<NodeOutcome> {
  await requireAdmissionPolicies(ctx)
  const { where = () => true } = selectionOf(filter)
  const selected = (await joinsOfGrant(ctx, grant)).filter(where)
  const byName = byCertifiedName(selected)
  const { nodes, holders, evicted, strays } = await readSurroundings(ctx, byName)
  const chosen: Occupancy[] = []
  const skipped: NodeOutcome['skipped'] = []
  for (const [name, certified] of [...byName].sort(([a], [b]) => a.localeCompare(b))) {
    const joins = certified.filter(({ spec }) => spec.nodeName === name)
    const occupancy = { name, node: nodes.get(name), joins }
    const listed = Object.hasOwn(evicted, name)
    if (listed && !occupancy.node && !joins.some(holdsClaims)) continue
    const detail = await whySkipped(ctx, occupancy, certified, holders.get(name), includeReleased || listed)
    if (detail) skipped.push({ name, detail })
    else chosen.push({ ...occupancy, joins: joins.some(holdsClaims) ? joins.filter(holdsClaims) : joins })
  }
  // A token that its join has since replaced cannot be traced to a grant.
  for (const { name, grant: known = grant } of strays)
    if (known === grant && !byName.has(name) && !Object.hasOwn(evicted, name))
      skipped.push({
        name,
        detail: `Another approver gave a join token a certificate for this name. Run: kubejoin node evict ${name}`,
      })

  const unpinned = selected.filter(({ status }) => status.pinned === false).length
  const unseen = `${unpinned} of these joins had an unpinned token, which could take a certificate under any name. Look for Nodes that you do not know, and evict them by name.`
  const told = {
    skipped,
    notes: chosen.length > 0 ? await evictionNotes(ctx) : [],
    warnings: unpinned > 0 ? [unseen] : [],
  }
  if (dryRun || chosen.length === 0) return outcomeOf({ ...told, dryRun: Boolean(dryRun), nodes: chosen.map(affected) })
  const batch = chosen.slice(0, ctx.batchSize).map(({ name }) => name)
  const done = await evictNames(ctx, batch, reason)
  return outcomeOf({ ...told, ...done, remaining: chosen.length - done.nodes.length - done.failed.length })
}
