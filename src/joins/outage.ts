// Nodes that stop reporting together have more likely lost the network than died, and a running kubelet whose Node is
// deleted stays out until it restarts. So in such an outage a dead Node goes only as a new machine takes over from it.
// Everything here follows from the cluster's objects, so every sweep and every instance comes to the same verdict.
import type { Cluster } from '../cluster/cluster.ts'
import type { Context } from '../cluster/context.ts'
import { heartbeatsOf, isBeating } from '../cluster/heartbeats.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import { isSilent } from '../distributions/members.ts'
import { DAY, MINUTE, parseDuration } from '../lib/time.ts'
import { type Grant, grantIdOf } from '../model/grant.ts'
import { isTrusted, type Join } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { isDead, isSpared, notReadySince, removeIfDead, removesDeadNodes } from './dead-nodes.ts'

/** Nodes that stop being ready within this time of each other have gone together. */
const TOGETHER = 5 * MINUTE
/** This many Nodes that go together are an outage in a cluster of any size, as when a rack loses its switch. */
const MANY = 5
/** The share of unready Nodes at which Kubernetes's node lifecycle controller holds back its evictions. */
const UNHEALTHY_SHARE = 0.55
/** Kubelets come back one by one when a network heals, and the last of them get this long. */
const HEALING = 2 * MINUTE
/** A Node that nothing has replaced is removed this long after it first counted as dead. */
const LONGEST_HOLD = DAY

interface Worker {
  name: string
  createdAt: number
  downSince?: number
  /** When its Ready condition last changed. Absent if its kubelet has never reported. */
  changedAt?: number
  isSilent: boolean
}
type Dead = Worker & { downSince: number }

/** By uid. Control-plane Nodes are left out, because they are on the API server's side of any partition. */
const readWorkers = (cluster: Cluster) =>
  cluster.shared('workers', async () => {
    const workers = new Map<string, Worker>()
    for await (const node of cluster.nodes.each()) {
      const ready = node.status?.conditions?.find(({ type }) => type === 'Ready')
      const hasReported = ready && ready.reason !== 'NodeStatusNeverUpdated'
      if (!(await isControlPlane(cluster, node)))
        workers.set(node.metadata.uid, {
          name: node.metadata.name,
          createdAt: Date.parse(node.metadata.creationTimestamp),
          downSince: notReadySince(node),
          changedAt: hasReported ? Date.parse(ready.lastTransitionTime ?? '') || 0 : undefined,
          isSilent: isSilent(node),
        })
    }
    return workers
  })

/** As in Kubernetes: all of a group, or more than two and most of it. One Node alone is never an outage. */
const isMost = (down: number, up: number) => (up === 0 ? down > 1 : down > 2 && down / (down + up) >= UNHEALTHY_SHARE)

/** Whether a Node that went down at `since` is part of an outage. `removed` has that time for Nodes that are deleted. */
function isOutage(since: number, pool: Worker[], cluster: Worker[], removed: number[], now: number): boolean {
  const wentWithIt = (time: number | undefined) => time !== undefined && Math.abs(time - since) <= TOGETHER
  const isJustBack = ({ downSince, createdAt, changedAt = 0 }: Worker) =>
    downSince === undefined && createdAt <= since && changedAt >= since + MINUTE && now - changedAt < HEALING
  const count = (group: Worker[], isDown: (worker: Worker) => boolean) => ({
    down: group.filter((one) => isDown(one) || isJustBack(one)).length + removed.filter(wentWithIt).length,
    up: group.filter((one) => one.downSince === undefined && !isJustBack(one)).length,
  })
  const inPool = count(pool, ({ downSince }) => downSince !== undefined)
  // Another pool's Nodes that died long ago, or never worked, say nothing about the network.
  const inCluster = count(cluster, ({ downSince, changedAt }) => changedAt !== undefined && wentWithIt(downSince))
  return isMost(inPool.down, inPool.up) || isMost(inCluster.down, inCluster.up) || inCluster.down >= MANY
}

/** The names of a grant's dead Nodes, the longest dead first. */
export interface DeadNodes {
  /** These may be removed now. */
  removable: string[]
  /** These are kept, because of an outage. */
  held: string[]
  /** The first of `held`, if it may go for a new machine that finds no free place. */
  spare?: string
}

/** Finds the grant's dead Nodes, and which of them an outage holds back. It changes nothing. */
export async function surveyDeadNodes(ctx: Context, grant: Grant): Promise<DeadNodes> {
  const { cluster } = ctx
  // The Nodes are read before the joins, so that a removal in between is counted, and cannot be allowed twice.
  const workers = await readWorkers(cluster)
  const now = ctx.now()
  if (![...workers.values()].some(({ downSince }) => isDead(grant, downSince, now))) return { removable: [], held: [] }
  const [joins, heartbeats] = await Promise.all([
    cluster.joins.list({ labels: `${LABEL.grant}=${grant.metadata.name}` }),
    heartbeatsOf(cluster).list(),
  ])
  const after = parseDuration(grant.spec.deadNodes?.after ?? '')
  const running = new Set(heartbeats.filter((one) => isBeating(one, now, after)).map(({ metadata }) => metadata.name))
  const workerOf = (join: Join) => workers.get(join.status.nodeUid ?? '')
  const members = joins.filter((join) => isTrusted(join) && !join.status.clash)
  const pool = members.flatMap((join) => workerOf(join) ?? [])
  const dead = members
    .flatMap((join) => (isSpared(join) ? [] : (workerOf(join) ?? [])))
    .filter((one): one is Dead => isDead(grant, one.downSince, now) && !running.has(one.name))
    .sort((a, b) => a.downSince - b.downSince || a.name.localeCompare(b.name))
  const names = dead.map(({ name }) => name)
  const start = dead[0]?.downSince ?? now

  const removed = joins.flatMap((join) => {
    const { deadSince, released } = join.status
    const isRecent = released ? Date.parse(released.at) >= start : !workerOf(join)
    return deadSince && isRecent ? Date.parse(deadSince) : []
  })
  const all = [...workers.values()]
  if (!dead.some(({ downSince }) => isOutage(downSince, pool, all, removed, now))) return { removable: names, held: [] }

  const arrived = members.filter((join) => {
    const worker = workerOf(join)
    const hasGoneToo = worker?.isSilent && worker.changedAt !== undefined
    return worker && !hasGoneToo && !join.status.adopted && Date.parse(join.status.trustedAt ?? '') > start
  }).length
  const overdue = dead.filter(({ downSince }) => now - downSince >= after + LONGEST_HOLD).length
  const allowed = Math.max(overdue, arrived - removed.length)
  // One machine may try for a place at first, and each that registers lets two more try.
  const mayTry = removed.length + allowed <= 2 * arrived
  return { removable: names.slice(0, allowed), held: names.slice(allowed), spare: mayTry ? names[allowed] : undefined }
}

/** The name of a dead Node that may go for a new machine that finds its grant full, if there is one. It only reads. */
export async function findSpare(ctx: Context, grant: Grant): Promise<string | undefined> {
  if (!removesDeadNodes(grant)) return undefined
  // Refused machines ask every few seconds. Once a look has found no dead Node, they skip it until the cache expires.
  const look = await ctx.cluster.cache.get(`dead-nodes/${grantIdOf(grant)}`, async () => ({ foundNone: false }))
  if (look.foundNone) return undefined
  const { removable, held, spare } = await surveyDeadNodes(ctx, grant)
  look.foundNone = removable.length + held.length === 0
  return removable[0] ?? spare
}

/** Removes that Node. True if it did. */
export async function makeRoom(ctx: Context, grant: Grant): Promise<boolean> {
  const name = await findSpare(ctx, grant)
  const node = name && (await ctx.cluster.nodes.get(name))
  return node ? removeIfDead(ctx, grant, node) : false
}

export const describeHold = (grant: string, count: number) =>
  `Grant "${grant}" holds back the removal of ${count} dead ${count === 1 ? 'Node' : 'Nodes'}, because many Nodes stopped reporting together, as in a network fault. Each goes when a new machine takes over, or after a day.`

export const HOLD_ADVICE = 'Check the network. For a machine that is really gone, run: kubejoin node remove NAME'
