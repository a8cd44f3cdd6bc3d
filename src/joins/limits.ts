// How many records a grant keeps of machines that have not joined. Whoever has a pass can make such records at will, so each
// kind has a bound. The kinds are counted apart, so that failures never take the room of a machine at work.
import pLimit from 'p-limit'
import type { Cluster } from '../cluster/cluster.ts'
import type { Context } from '../cluster/context.ts'
import { Problem } from '../lib/problems.ts'
import { DAY, HOUR, MINUTE, timestamp } from '../lib/time.ts'
import { grantIdOf, type StoredGrant } from '../model/grant.ts'
import { isStalled, isTrusted, type Join, type Phase, phaseOf, STANDING } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { auditFieldsOf, lastActive } from './record.ts'
import { isSilentWithPlace } from './state.ts'

export const LIMITS = {
  /** Machines that prepare or wait, and failed ones that were given Secrets' values. */
  atWork: 5000,
  /** Other failures. The same number of released machines that never registered is kept. */
  failures: 200,
  /** Of the failures, those of machines whose pass no longer works. */
  refusedPasses: 64,
  /** Joins that ended with a certificate and no Node. They cannot be dropped, so at this many the grant refuses machines. */
  stalled: 5000,
  /** It also refuses them while this many have stalled within an hour. */
  stalledLately: 200,
}

/** Records that are counted together. Past `keep` + `slack`, all but `keep` are dropped. */
export interface Pool {
  phases: Phase[]
  keep: number
  slack: number
}

export const POOLS: Pool[] = [
  { phases: ['waiting', 'reserved', 'endedWithSecrets'], keep: LIMITS.atWork, slack: 100 },
  { phases: ['ended'], keep: LIMITS.failures, slack: 0 },
]

export const poolOf = (join: Join) => POOLS.find(({ phases }) => phases.includes(phaseOf(join)))

/** Whether a machine at work would lose its approval code, its approval or its place with this record. */
function isNeededAt(now: number, join: Join): boolean {
  const { state, code, admitted, reserved } = join.status
  return state === 'waiting' && Boolean(code ?? admitted ?? (reserved && !isSilentWithPlace(join, now)))
}

/** A pause or an outage may have cost an approved machine its token. Only admins make such records, so no pool counts them. */
const mayResume = (now: number, join: Join) =>
  join.status.state === 'expired' && join.status.admitted !== undefined && now - lastActive(join) < DAY

/** The order in which records are kept: the needed ones, first come first; then the rest, latest activity first. */
const byWorth = (now: number) => (a: Join, b: Join) => {
  const isNeeded = (join: Join) => isNeededAt(now, join)
  const createdAt = ({ metadata }: Join) => Date.parse(metadata.creationTimestamp)
  const age = isNeeded(a) ? createdAt(a) - createdAt(b) : lastActive(b) - lastActive(a)
  // Times are whole seconds. Within one, a machine that has the secrets came before one that is still asking for them.
  const progress = Number(!a.status.secrets) - Number(!b.status.secrets)
  return Number(isNeeded(b)) - Number(isNeeded(a)) || age || progress || a.metadata.name.localeCompare(b.metadata.name)
}

async function changeStatus({ cluster }: Context, { spec }: Join, change: (grant: StoredGrant) => object) {
  const grant = await cluster.grants.get(spec.grant)
  if (grant && grantIdOf(grant) === spec.grantUid)
    await cluster.grants.update(grant, (now) => ({ ...now, status: { ...now.status, ...change(now) } }), 'status')
}

/**
 * Deletes some records of one grant, unless they have changed, and gives the ids of those deleted. Machines that were given
 * Secrets' values are first named in the audit log and counted on the grant, where `inspect` finds the count.
 */
export async function dropRecords(ctx: Context, joins: Join[]): Promise<string[]> {
  const given = joins.filter(({ status }) => status.secrets)
  if (given[0])
    await changeStatus(ctx, given[0], ({ status }) => ({
      forgotten: { machines: (status?.forgotten?.machines ?? 0) + given.length, at: timestamp(ctx.now()) },
    }))
  for (const join of given) {
    const detail = `the machine at ${join.spec.source ?? 'an unknown address'} was given ${join.status.secrets?.join(', ')}`
    ctx.audit('join.forget', 'allowed', { ...auditFieldsOf(join), detail })
  }
  const isDeleted = await pLimit(8).map(joins, ({ metadata: { name, resourceVersion } }) =>
    ctx.cluster.joins.delete(name, { resourceVersion }),
  )
  return joins.filter((_, index) => isDeleted[index]).map(({ metadata }) => metadata.name)
}

/** How many more records this instance may add to each pool of each grant before it counts them again. */
const rooms = new WeakMap<Cluster, Map<string, { left: number; until: number }>>()
/** Other instances use up the same room, so a count is not trusted for long. */
const COUNT_LASTS = 10 * MINUTE

const selectorOf = (grantUid: string, { phases }: Pool) =>
  `${LABEL.grantUid}=${grantUid},${LABEL.standing} in (${phases.map((phase) => STANDING[phase])})`

/** Counts one pool of a grant, and drops its surplus. Gives the ids of the records dropped. */
export function prune(ctx: Context, grantUid: string, pool: Pool): Promise<string[]> {
  const { cluster } = ctx
  const labels = selectorOf(grantUid, pool)
  return cluster.shared(labels, async () => {
    const joins = (await cluster.joins.list({ labels })).filter((join) => !mayResume(ctx.now(), join))
    const most = pool.keep + pool.slack
    const surplus = joins.length > most ? joins.sort(byWorth(ctx.now())).slice(pool.keep).slice(-ctx.batchSize) : []
    const dropped = await dropRecords(ctx, surplus)
    const current = [...(rooms.get(cluster) ?? [])].filter(([, { until }]) => until > ctx.now())
    const room = { left: most - joins.length + dropped.length, until: ctx.now() + COUNT_LASTS }
    rooms.set(cluster, new Map(current).set(labels, room))
    return dropped
  })
}

/** Call this when a machine has made or changed its record. False if the grant has no room, and the record was dropped. */
export async function keepWithinLimits(ctx: Context, join: Join, before: Join | undefined): Promise<boolean> {
  const pool = poolOf(join)
  if (!pool || (before && poolOf(before) === pool)) return true
  const { grantUid } = join.spec
  const room = rooms.get(ctx.cluster)?.get(selectorOf(grantUid, pool))
  if (room && room.until > ctx.now() && room.left-- > 0) return true
  return !(await prune(ctx, grantUid, pool)).includes(join.metadata.name)
}

export const tooManyAtWork = ({ spec: { grant } }: Join) =>
  new Problem(
    'grant_full',
    `${LIMITS.atWork} machines of grant "${grant}" are already preparing, or waiting for approval. See them with: kubejoin join list --grant ${grant} --state waiting`,
  )

/** How many of a grant's joins have stalled, if that is too many. Otherwise zero. */
const tooManyStalled = (ctx: Context, grantUid: string) =>
  ctx.cluster.shared(`stalled/${grantUid}`, async () => {
    const labels = `${LABEL.grantUid}=${grantUid},${LABEL.standing}=${STANDING.trusted},${LABEL.state}!=joined`
    const stalled = (await ctx.cluster.joins.list({ labels })).filter(isStalled)
    const lately = stalled.filter((join) => ctx.now() - lastActive(join) < HOUR)
    return stalled.length >= LIMITS.stalled || lately.length >= LIMITS.stalledLately ? stalled.length : 0
  })

/** Call this when a join has just stalled. It flags the grant at the limit, so that other requests need not count. */
export async function countStalled(ctx: Context, join: Join): Promise<void> {
  if (await tooManyStalled(ctx, join.spec.grantUid)) await changeStatus(ctx, join, () => ({ stalled: true }))
}

/** Refuses a machine that has no certificate yet while too many of its grant's joins have stalled. */
export async function refuseIfStalled(ctx: Context, grant: StoredGrant, join: Join | undefined): Promise<void> {
  if (!grant.status?.stalled || (join && isTrusted(join))) return
  const { name } = grant.metadata
  const count = await tooManyStalled(ctx, grantIdOf(grant))
  if (count)
    throw new Problem(
      'grant_full',
      `${count} machines of grant "${name}" took a certificate and never registered. See why with: kubejoin join list --grant ${name} --failed. Then evict them, or have that done with: kubejoin grant edit ${name} --dead-nodes remove --dead-after 1h`,
    )
  if (join) await changeStatus(ctx, join, () => ({ stalled: undefined }))
}
