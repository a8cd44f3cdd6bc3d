// Evicting the machines that a survey of a grant has found.
import { grantNotFound } from '../auth/grants.ts'
import type { Context } from '../cluster/context.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import { type JoinFilter, selectionOf } from '../joins/find.ts'
import { lastActive } from '../joins/record.ts'
import { DNS_NAME } from '../lib/fields.ts'
import { certificatesOf, holdsClaims, isTrusted, type Join } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { type EvictOptions, evictionNotes, evictNames, requireAdmissionPolicies } from '../nodes/evict.ts'
import { whyOthers } from '../nodes/holder.ts'
import { affected, type NodeOutcome, type Occupancy, outcomeOf } from '../nodes/outcome.ts'
import { recordBacklog } from './apply.ts'
import { byCertifiedName, type Survey, takeSurvey } from './survey.ts'

export interface GrantEvictOptions extends EvictOptions {
  filter: JoinFilter
  /** Also machines that have given up their name, as their certificates may still work. */
  includeReleased?: boolean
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
  // If we cannot tell whose Node it is, it is evicted.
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

/** When a machine last gained something by joining. Updates, serving certificates and what was done to its join do not count. */
function lastJoining(join: Join): number {
  const { registeredAt, trustedAt, certificates = [] } = join.status
  const times = [registeredAt, trustedAt, ...certificates.map(({ at }) => at)].flatMap((at) => at ?? [])
  return times.length > 0 ? Math.max(...times.map(Date.parse)) : lastActive(join)
}

/** The ids of the joins that a filter selects. */
export function selectJoins({ joins }: Survey, { since = 0, ...filter }: JoinFilter): Set<string> {
  const { where = () => true } = selectionOf(filter)
  const selected = [...joins.values()].filter((join) => where(join) && lastJoining(join) >= since)
  return new Set(selected.map(({ metadata }) => metadata.name))
}

async function chooseNames(ctx: Context, grant: string, survey: Survey, selected: Join[], includeReleased?: boolean) {
  const { nodes, evicted, strays } = survey
  const holders = new Map(survey.otherHolders)
  for (const join of survey.joins.values()) if (holdsClaims(join)) holders.set(join.spec.nodeName, join)
  const byName = byCertifiedName(selected)
  const chosen: Occupancy[] = []
  const skipped: NodeOutcome['skipped'] = []
  for (const [name, certified] of [...byName].sort(([a], [b]) => a.localeCompare(b))) {
    const joins = certified.filter(({ spec }) => spec.nodeName === name)
    const occupancy = { name, node: nodes?.get(name), joins }
    if (evicted.has(name) && !occupancy.node && !joins.some(holdsClaims)) continue
    const detail = await whySkipped(ctx, occupancy, certified, holders.get(name), includeReleased || evicted.has(name))
    if (detail) skipped.push({ name, detail })
    else chosen.push({ ...occupancy, joins: joins.some(holdsClaims) ? joins.filter(holdsClaims) : joins })
  }
  for (const name of new Set(strays.flatMap((stray) => ((stray.grant ?? grant) === grant ? stray.name : []))))
    if (!byName.has(name) && !evicted.has(name))
      skipped.push({
        name,
        detail: `Another approver gave a join token a certificate for this name. Run: kubejoin node evict ${name}`,
      })
  return { chosen, skipped }
}

/** Evicts the selected joins' machines, up to `room` of them. It throws if the survey is partial, as a name may then be another machine's. */
export async function evictSurveyed(
  ctx: Context,
  grant: string,
  survey: Survey,
  { ids, room, reason, dryRun, includeReleased }: GrantEvictOptions & { ids: Set<string>; room: number },
): Promise<NodeOutcome> {
  if (survey.faults[0]) throw survey.faults[0]
  const selected = [...survey.joins.values()].filter(({ metadata }) => ids.has(metadata.name))
  const { chosen, skipped } = await chooseNames(ctx, grant, survey, selected, includeReleased)
  const unpinned = selected.filter(({ status }) => status.pinned === false).length
  const unseen = `${unpinned} of these joins had an unpinned token, which could take a certificate under any name. Look for Nodes that you do not know, and evict them by name.`
  const told = {
    skipped,
    notes: chosen.length > 0 ? await evictionNotes(ctx) : [],
    warnings: unpinned > 0 ? [unseen] : [],
  }
  if (dryRun) return outcomeOf({ ...told, dryRun, nodes: chosen.map(affected) })
  const batch = chosen.slice(0, Math.max(0, room))
  const done = batch.length > 0 ? await evictNames(ctx, batch, reason) : { nodes: [], failed: [] }
  return outcomeOf({ ...told, ...done, remaining: chosen.length - done.nodes.length - done.failed.length })
}

/** Evicts a grant's trusted machines, registered or not, and leaves the grant as it is. It may have been deleted. */
export async function evictGrantNodes(ctx: Context, grant: string, options: GrantEvictOptions): Promise<NodeOutcome> {
  const { grants, joins } = ctx.cluster
  await requireAdmissionPolicies(ctx)
  const survey = await takeSurvey(ctx, { grant, forEviction: true })
  const hasHistory = async () =>
    (await joins.list({ labels: `${LABEL.grant}=${grant}`, metadataOnly: true })).length > 0
  if (survey.joins.size === 0 && !(await grants.get(grant)) && !(await hasHistory())) throw grantNotFound(grant)
  if (!options.dryRun) await recordBacklog(ctx, survey)
  return evictSurveyed(ctx, grant, survey, {
    ...options,
    ids: selectJoins(survey, options.filter),
    room: ctx.batchSize,
  })
}
