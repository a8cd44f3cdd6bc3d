// Keeps count of the machines that have a certificate: those that came back, and those that never came.
import pLimit from 'p-limit'
import type { Context } from '../cluster/context.ts'
import { predates, requestRecount } from '../joins/claims/capacity.ts'
import { holderOf } from '../joins/claims/leases.ts'
import { rememberControlPlane } from '../joins/claims/reserved-names.ts'
import { areRemovalsStopped, hasVanished } from '../joins/dead-nodes.ts'
import { dropRecords, LIMITS } from '../joins/limits.ts'
import { lastActive } from '../joins/record.ts'
import { recoverJoin, tally } from '../joins/recover.ts'
import type { Lease } from '../kube/objects.ts'
import { Problem } from '../lib/problems.ts'
import { type Grant, grantIdOf } from '../model/grant.ts'
import { isTrusted, type Join } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { evictNames, requireAdmissionPolicies } from '../nodes/evict.ts'
import type { Run } from './run.ts'
import type { Surroundings } from './surroundings.ts'

/** About half of the evicted list. The rest is kept for admins. */
const MOST_EVICTED = 2500

interface Vanished {
  join: Join
  grant: Grant
}

/** The sweep's listings may be minutes old. The machine may have registered since, or its name have passed to another. */
async function isStillGone(ctx: Context, { join, grant }: Vanished): Promise<boolean> {
  const [node, current] = await Promise.all([
    ctx.cluster.nodes.get(join.spec.nodeName),
    ctx.cluster.joins.refresh(join),
  ])
  return (
    !node && current !== undefined && hasVanished(grant, current, ctx.now()) && !(await areRemovalsStopped(ctx, grant))
  )
}

async function evictVanished({ ctx, report }: Run, vanished: Vanished[], { evicted }: Surroundings): Promise<void> {
  await requireAdmissionPolicies(ctx)
  if (Object.keys(evicted).length >= MOST_EVICTED)
    throw new Problem(
      'conflict',
      'Vanished machines are not evicted, because the list of evicted names is half full. Drop names whose certificates have expired with: kubejoin node readmit NAME',
    )
  const isGone = await pLimit(8).map(vanished, (one) => isStillGone(ctx, one))
  const gone = vanished
    .filter((_, index) => isGone[index])
    .map(({ join }) => ({ name: join.spec.nodeName, joins: [join] }))
  if (gone.length === 0) return
  const { nodes, failed } = await evictNames(ctx, gone, 'it took a certificate and never registered')
  report.nodesRemoved += nodes.length
  if (failed[0]) throw new Problem('conflict', failed[0].detail)
}

/** Call `see` with every join as it now stands, and then `finish`. */
export function machineCount(run: Run, around: Surroundings, claims: Lease[]) {
  const { ctx, act } = run
  const seen = tally()
  const placed = new Set(
    claims
      .filter(({ metadata }) => metadata.labels?.[LABEL.claim] === 'place')
      .map(({ metadata, spec }) => `${metadata.labels?.[LABEL.grantUid]}/${spec.holderIdentity}`),
  )
  const miscounted = new Set<string>()
  const vanished = new Map<string, Vanished>()
  /** By grant: the records of machines that never registered and were released. */
  const history = new Map<string, Join[]>()
  const holders = new Set<string>()

  function see(join: Join): void {
    const { grant: name, nodeName } = join.spec
    const { released, trustedAt, nodeUid } = join.status
    seen.add(join)
    if (released && trustedAt && !nodeUid && !history.get(name)?.push(join)) history.set(name, [join])
    const grant = around.valid.get(name)
    if (!grant || !isTrusted(join)) return
    holders.add(nodeName)
    const lacksPlace = grant.spec.maxNodes !== undefined && !placed.has(`${grantIdOf(grant)}/${holderOf(join)}`)
    if (lacksPlace && predates(join, grant)) miscounted.add(name)
    if (around.remover(name) && !around.nodes.has(nodeName) && hasVanished(grant, join, ctx.now()))
      vanished.set(nodeName, { join, grant })
  }

  /** An old record is needed only to evict its name. It can go once that is done, or another record has the name too. */
  async function pruneHistory(): Promise<void> {
    for (const joins of history.values())
      for (const [index, join] of joins.sort((a, b) => lastActive(b) - lastActive(a)).entries()) {
        const { nodeName, identity } = join.spec
        const isSpare = Object.hasOwn(around.evicted, nodeName) ? !identity : holders.has(nodeName)
        holders.add(nodeName)
        if (index >= LIMITS.failures && isSpare)
          await act('recordsDropped', async () => (await dropRecords(ctx, [join])).length > 0)
      }
  }

  async function finish(): Promise<void> {
    for (const [name, { uid, claimedGrant, controlPlane }] of around.nodes)
      if (seen.isUnaccounted(name, uid, claimedGrant !== undefined && !controlPlane))
        await act('joinsSettled', async () => (await recoverJoin(ctx, name)) !== undefined)
    for (const name of miscounted) await act(undefined, () => requestRecount(ctx, name))
    const batch = [...vanished.values()].slice(0, Math.min(ctx.batchSize, LIMITS.stalledLately))
    if (batch.length > 0) await act(undefined, () => evictVanished(run, batch, around))
    await pruneHistory()
    const controlPlane = [...around.nodes].filter(([, node]) => node.controlPlane).map(([name]) => name)
    await rememberControlPlane(ctx.cluster, controlPlane, ctx.now())
  }

  return { see, finish }
}
