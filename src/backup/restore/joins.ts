// The records of joins. In the same cluster their machines are trusted as before. In another they are only history.
import type { Context } from '../../cluster/context.ts'
import { lastActive } from '../../joins/record.ts'
import { claimedGrantOf, recoverJoin, tally } from '../../joins/recover.ts'
import { TRANSITIONS } from '../../joins/state.ts'
import type { Act } from '../../lib/fields.ts'
import { holdsClaims, holdsPlace, isOpen, isTrusted, type Join } from '../../model/join.ts'
import { deletedAt } from '../../model/token.ts'
import { byName, draftOf } from '../contents.ts'
import { eachWithProgress, type Progress } from '../progress.ts'
import type { Situation } from './situation.ts'

function release(join: Join, act: Act, reason: string): Join {
  return TRANSITIONS.release({ ...act, reason })(join, Date.parse(act.at)) ?? join
}

/** A join of a cluster that is gone. Its token and its certificates are worth nothing here, whichever Node has its name. */
function asHistory(saved: Join, act: Act): Join {
  const join = release(saved, act, 'it joined another cluster, before a restore')
  const { trustedAt, nodeUid, csr, certificateSerial, certificates, renewals, tookName, clash, ...kept } = join.status
  const status = {
    ...kept,
    state: isOpen(join) ? ('expired' as const) : kept.state,
    token: kept.token && deletedAt(kept.token, Date.parse(act.at)),
    reserved: undefined,
    controlPlane: kept.controlPlane && ('left' as const),
  }
  return { ...join, status }
}

/** A sweep that finds a Node with no record makes one from the Node's label. That record knows only the grant. */
const standsInFor = (join: Join, { spec, status }: Join) =>
  !join.spec.passId &&
  !join.status.adopted &&
  Boolean(spec.passId || status.adopted) &&
  join.spec.grant === spec.grant &&
  join.status.nodeUid === (status.nodeUid ?? join.status.nodeUid)

function holdersByName(joins: Join[]): Map<string, Join[]> {
  const holders = new Map<string, Join[]>()
  for (const join of joins.filter(holdsClaims))
    if (!holders.get(join.spec.nodeName)?.push(join)) holders.set(join.spec.nodeName, [join])
  return holders
}

/** A grant that is made again counts its generations from 1, so this keeps a join older than any change to its cap. */
const olderThanGrant = (join: Join): Join => ({ ...join, status: { ...join.status, grantGeneration: 0 } })

/** A record to create, or with `over` to write over the cluster's. */
export interface JoinWrite {
  join: Join
  over?: Join
}

/** `madeAgain` are the grants whose objects are not those that the backup saved. */
export function planJoins({ backup, present, sameCluster }: Situation, madeAgain: Set<string>, act: Act): JoinWrite[] {
  const [records, holders] = [byName(present.joins), holdersByName(present.joins)]
  function carried(saved: Join): Join {
    if (!sameCluster) return asHistory(saved, act)
    const isRival = (other: Join) => other.metadata.name !== saved.metadata.name && !standsInFor(other, saved)
    const isReplaced = holders.get(saved.spec.nodeName)?.some(isRival)
    return olderThanGrant(isReplaced ? release(saved, act, 'another machine took its name after the backup') : saved)
  }
  const writes = new Map<string, JoinWrite>()
  for (const over of present.joins)
    if (madeAgain.has(over.spec.grant) && holdsPlace(over) && over.status.grantGeneration)
      writes.set(over.metadata.name, { join: olderThanGrant(over), over })
  for (const saved of backup.joins) {
    const over = records.get(saved.metadata.name)
    // Another tool may have put an earlier state of the record back, or carried it into this cluster as it was.
    const isForeign = over && !sameCluster && isTrusted(over) && over.status.trustedAt === saved.status.trustedAt
    if (!over || isForeign || lastActive(saved) > lastActive(over))
      writes.set(saved.metadata.name, { join: carried(saved), over })
  }
  return [...writes.values()]
}

export async function restoreJoins({ cluster }: Context, writes: JoinWrite[], progress: Progress): Promise<void> {
  await eachWithProgress(writes, 'Restoring joins', progress, async ({ join, over }) => {
    const found = over && (await cluster.joins.get(over.metadata.name))
    if (!over || !found) return cluster.joins.create(draftOf(join))
    // A record that has moved on since the plan was made knows better.
    return cluster.joins.update(found, (current) =>
      lastActive(current) > lastActive(over) ? undefined : { ...current, spec: join.spec, status: join.status },
    )
  })
  const standIns = [...holdersByName(await cluster.joins.list()).values()].flatMap((holders) =>
    holders.filter((join) => holders.some((other) => isTrusted(other) && standsInFor(join, other))),
  )
  await eachWithProgress(standIns, 'Dropping stand-in records', progress, ({ metadata: { name, uid } }) =>
    cluster.joins.delete(name, { uid }),
  )
}

/** Machines that joined after the backup have a Node and no record. They count too, and have spent a single-use grant. */
export async function countLaterMachines(ctx: Context, progress: Progress): Promise<void> {
  const { joins, nodes, grants } = ctx.cluster
  const seen = tally()
  const trusted: Join[] = []
  for await (const join of joins.each()) {
    seen.add(join)
    if (isTrusted(join) && !join.spec.passId && !join.status.adopted) trusted.push(join)
  }
  const unaccounted = (await nodes.list({ metadataOnly: true })).filter((node) =>
    seen.isUnaccounted(node.metadata.name, node.metadata.uid, claimedGrantOf(node) !== undefined),
  )
  await eachWithProgress(unaccounted, 'Recording later machines', progress, async ({ metadata }) => {
    const join = await recoverJoin(ctx, metadata.name)
    if (join) trusted.push(join)
  })
  const users = new Map(trusted.map((join) => [join.spec.grant, join]))
  for (const grant of await grants.list()) {
    const join = users.get(grant.metadata.name)
    if (!join || !Object(grant.spec).singleUse || !grant.status?.passes) continue
    const spent = { at: join.status.trustedAt ?? '', join: join.metadata.name, nodeName: join.spec.nodeName }
    const spend = (current: typeof grant) =>
      current.status?.spent ? undefined : { ...current, status: { ...current.status, spent } }
    await grants.update(grant, spend, 'status')
  }
}
