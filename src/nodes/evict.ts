import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent } from '../cluster/events.ts'
import { minorOf, readVersion } from '../cluster/facts.ts'
import { readEvicted } from '../cluster/state.ts'
import { readRemains } from '../distributions/target.ts'
import { joinsNamed } from '../joins/find.ts'
import { OutOfCalls, workThrough } from '../lib/call-limit.ts'
import { Problem } from '../lib/problems.ts'
import { FIRST_WITH_POLICIES } from '../manifests/builders.ts'
import { holdsClaims, holdsPlace, type Join } from '../model/join.ts'
import { addEvicted, admissionAgrees, dropEvicted, EVICTED_LIST } from './evicted.ts'
import { holdersAmong } from './holder.ts'
import { reuseNote, unknownCertificate } from './old-certificates.ts'
import { type AffectedNode, affected, type NodeOutcome, type Occupancy, outcomeOf, POD_NOTE } from './outcome.ts'
import { readWorker, refuseMember, vacate } from './vacate.ts'

const AT_ONCE = 8

export const evictionNotes = async (ctx: Context) => [
  POD_NOTE,
  "A certificate cannot be revoked. An evicted machine is refused every write, so it cannot register or renew. Until its certificate expires (a year at most, by default) it can still list Services, and read its pods' Secrets while those pods exist. Change those Secrets if it was hostile.",
  await reuseNote(ctx),
  ...[await readRemains(ctx.cluster)].filter((note) => note !== undefined),
]

export interface EvictOptions {
  reason?: string
  dryRun?: boolean
}

export async function requireAdmissionPolicies({ cluster }: Context): Promise<void> {
  const version = await readVersion(cluster)
  if (minorOf(version) < FIRST_WITH_POLICIES)
    throw new Problem(
      'unsupported_cluster',
      `Kubernetes ${version} has no admission policies, so nothing can keep a node out. Nothing was done. Upgrade to 1.30 or later; until then, revoke without --evict-nodes, switch the machine off and run: kubejoin node remove NAME`,
    )
}

/** What has the name now, and those of the planned joins that have a place without it. */
async function readOccupancy(ctx: Context, { name, joins: planned }: Occupancy): Promise<Occupancy> {
  const [node, joins] = await Promise.all([readWorker(ctx, name), joinsNamed(ctx, name)])
  const isPlanned = (join: Join) => planned.some(({ metadata }) => metadata.name === join.metadata.name)
  return { name, node, joins: joins.filter((join) => holdsClaims(join) || (holdsPlace(join) && isPlanned(join))) }
}

/** Evicts names that the caller has found to be workers'. Every step can be repeated. */
export async function evictNames(ctx: Context, planned: Occupancy[], reason?: string) {
  const names = planned.map(({ name }) => name)
  const act = actOf(ctx, reason)
  await addEvicted(ctx.cluster, names, act)
  // A Node that went first would leave its kubelet free to register again.
  if (!(await admissionAgrees(ctx.cluster, names, true)))
    throw new Problem(
      'service_misconfigured',
      'The admission policy kubejoin-evicted or kubejoin-evicted-writes is not in force, so no Node was deleted. The names are listed and get no token. Mend what "kubejoin doctor" finds, and run this again.',
    )
  await recordEvent(ctx, EVICTED_LIST, 'KeptOut', `${describeAct('Listed as evicted', act)} (${names.join(', ')})`)

  const nodes: AffectedNode[] = []
  const failed: NodeOutcome['failed'] = []
  const evict = async ({ name, joins }: Occupancy) => {
    // Once the cluster is plainly down, the admin needs the partial answer more than a timeout for each node.
    if (failed.length >= AT_ONCE) return
    // Read only now, when nothing more can arrive under the name.
    const occupancy = await readOccupancy(ctx, { name, joins })
    await vacate(ctx, occupancy, 'Evicted', reason)
    // A machine that gave up its name earlier has no join to end, and is shown with the one that it had.
    const shown = affected(occupancy.joins.length > 0 ? occupancy : { ...occupancy, joins })
    ctx.audit('node.evict', 'allowed', { node: name, grant: shown.joins[0]?.grant, reason })
    nodes.push(shown)
  }
  let outOfCalls: OutOfCalls | undefined
  await workThrough(planned, AT_ONCE, evict, (fault, { name }) => {
    if (fault instanceof OutOfCalls) outOfCalls = fault
    else failed.push({ name, detail: fault.message })
  })
  if (outOfCalls && nodes.length === 0) throw outOfCalls
  return { nodes: nodes.sort((a, b) => a.name.localeCompare(b.name)), failed }
}

export const takenOver = (name: string) =>
  new Problem('conflict', `Another machine has the name "${name}" by now. Look at it before you run this again.`)

/** Removes a node so that it stays out. */
export async function evictNode(
  ctx: Context,
  name: string,
  { reason, dryRun, uid }: EvictOptions & { uid?: string },
): Promise<NodeOutcome> {
  await requireAdmissionPolicies(ctx)
  // It may have no Node, and barring its name would not keep out a machine that has the CA's key.
  await refuseMember(ctx, name)
  const [node, joins] = await Promise.all([readWorker(ctx, name), joinsNamed(ctx, name)])
  if (uid && node && node.metadata.uid !== uid) throw takenOver(name)
  const unknown = `No Node and no join has the name "${name}". Check the spelling; it is kept out all the same.`
  const foreign = node && joins.length === 0 ? [`Node "${name}" did not join through kubejoin.`] : []
  const notes = [...foreign, ...(await evictionNotes(ctx))]
  const told = { notes, warnings: node || joins.length > 0 ? [] : [unknown] }
  const occupancy = { name, node, joins: holdersAmong(joins, node) }
  if (dryRun) return outcomeOf({ ...told, dryRun, nodes: [affected(occupancy)] })
  return outcomeOf({ ...told, ...(await evictNames(ctx, [occupancy], reason)) })
}

const READMISSION_NOTE =
  'Until another machine has taken the name, whoever holds the old certificate can register under it and renew. Readmit only a name whose machine you trust or have wiped.'

/** Lets an evicted name in again. */
export async function readmitNode(ctx: Context, name: string, { reason, dryRun }: EvictOptions): Promise<NodeOutcome> {
  const { cluster } = ctx
  if (!Object.hasOwn(await readEvicted(cluster), name))
    return outcomeOf({
      dryRun: Boolean(dryRun),
      skipped: [{ name, detail: 'It is not evicted. See which names are with: kubejoin node evicted' }],
    })
  const nodes = [affected({ name, joins: [] })]
  const notes = [READMISSION_NOTE, await reuseNote(ctx)]
  const warnings = await unknownCertificate(ctx, name, await joinsNamed(ctx, name))
  if (dryRun) return outcomeOf({ dryRun, nodes, notes, warnings })
  await dropEvicted(cluster, name)
  await recordEvent(ctx, EVICTED_LIST, 'Readmitted', describeAct(`Node ${name} readmitted`, actOf(ctx, reason)))
  const stale = 'The API server still keeps the name out. If that lasts, run: kubejoin doctor'
  return outcomeOf({
    nodes,
    notes,
    warnings: (await admissionAgrees(cluster, [name], false)) ? warnings : [...warnings, stale],
  })
}
