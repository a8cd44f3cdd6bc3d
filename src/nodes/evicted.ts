// The list of evicted names, and the way to tell whether admission is acting on it.
import type { Cluster } from '../cluster/cluster.ts'
import type { EventSubject } from '../cluster/events.ts'
import { createList } from '../cluster/lists.ts'
import { readEvicted, stampEvictions } from '../cluster/state.ts'
import { selectionOf } from '../joins/find.ts'
import { Act } from '../lib/fields.ts'
import { doubling, poll } from '../lib/poll.ts'
import { isProblem, Problem } from '../lib/problems.ts'
import { SECOND } from '../lib/time.ts'
import { PROBES, REFUSALS } from '../manifests/eviction.ts'
import type { Within } from '../model/grant.ts'
import type { Join } from '../model/join.ts'
import { EVICTED_SECRET } from '../model/names.ts'

export const EVICTED_LIST: EventSubject = { apiVersion: 'v1', kind: 'Secret', name: EVICTED_SECRET }

// A Secret holds 1 MiB.
const LIST_LIMIT = 1_000_000
const ADMISSION_WAIT = { within: 10 * SECOND, pause: doubling(20, 2 * SECOND) }

type List = Record<string, string>

async function updateEvicted(cluster: Cluster, change: (list: List) => List | undefined): Promise<void> {
  const { secrets } = cluster
  const found =
    (await secrets.get(EVICTED_SECRET)) ??
    (await createList(cluster, EVICTED_SECRET)) ??
    (await secrets.get(EVICTED_SECRET))
  const saved =
    found &&
    (await secrets.update(found, (current) => {
      const data = change(current.data ?? {})
      return data && { ...current, data }
    }))
  if (!saved) throw new Problem('conflict', `Secret kubejoin/${EVICTED_SECRET} was deleted meanwhile. Try again.`)
  // Also when the list was right already: an earlier try may have stopped just here.
  await stampEvictions(cluster)
}

/** A name that is there already keeps the record of its first eviction. */
export const addEvicted = (cluster: Cluster, names: string[], act: Act) =>
  updateEvicted(cluster, (list) => {
    const added = names.filter((name) => !Object.hasOwn(list, name))
    if (added.length === 0) return undefined
    const record = Buffer.from(JSON.stringify(act)).toString('base64')
    const longer = { ...list, ...Object.fromEntries(added.map((name) => [name, record])) }
    if (JSON.stringify(longer).length > LIST_LIMIT)
      throw new Problem(
        'conflict',
        'The list of evicted names is full. Give a shorter reason, or drop names whose certificates have expired with: kubejoin node readmit NAME',
      )
    return longer
  })

export const dropEvicted = (cluster: Cluster, name: string) =>
  updateEvicted(cluster, (list) =>
    Object.hasOwn(list, name) ? Object.fromEntries(Object.entries(list).filter(([key]) => key !== name)) : undefined,
  )

function actIn(text: string): Act | undefined {
  try {
    return Act.parse(JSON.parse(Buffer.from(text, 'base64').toString()))
  } catch {
    // A name that was added with kubectl is evicted all the same.
    return undefined
  }
}

/** The join whose machine had a name when it was evicted. */
export const holderWhenEvicted = (joins: Join[], name: string, at: string | undefined) =>
  joins.find(
    ({ spec, status: { trustedAt, released } }) =>
      spec.nodeName === name && trustedAt && (!released || (at && released.at >= at)),
  )

/** With `within`, the names that a machine of those grants held when they were evicted. */
export async function listEvicted(cluster: Cluster, within?: Within) {
  const all = Object.entries(await readEvicted(cluster)).map(([name, text]) => ({ name, evicted: actIn(text) }))
  if (!within || all.length === 0) return all
  const { labels, where = () => true } = selectionOf({ within })
  const joins = (await cluster.joins.list({ labels, cached: true })).filter(where)
  return all.filter(({ name, evicted }) => holderWhenEvicted(joins, name, evicted?.at))
}

/** Whether the policy that this probe is for now refuses all of these names, or all of these hashes. */
async function isKeptOut(cluster: Cluster, probe: string, keys: string[]): Promise<boolean> {
  try {
    await cluster.claims.dryRun().create({ metadata: { name: probe }, spec: { holderIdentity: keys.join(',') } })
    return false
  } catch (error) {
    if (isProblem(error) && Object.values(REFUSALS).some((refusal) => error.message.includes(refusal))) return true
    throw error
  }
}

/** Admission reads the lists from a cache. False if it has not caught up by the deadline. */
export async function admissionAgrees(cluster: Cluster, keys: string[], keptOut: boolean): Promise<boolean> {
  const ask = () => Promise.all(Object.values(PROBES).map((probe) => isKeptOut(cluster, probe, keys)))
  return Boolean(await poll(async () => !(await ask()).includes(!keptOut), ADMISSION_WAIT))
}
