// The list of the names that kubejoin has joined as workers. The limits on kubelets apply to no other name.
// A name is added as a key of the Secret, because any number of instances can do that at once. But admission copies every key
// for each write of a Node, so the keys are soon packed into one annotation, which it copies as a single string.
import type { Cluster } from '../cluster/cluster.ts'
import { changeList } from '../cluster/lists.ts'
import type { Secret } from '../kube/objects.ts'
import type { Join } from '../model/join.ts'
import { PACKED_NAMES, WORKERS_SECRET } from '../model/names.ts'

export const MOST_KEYS = 100
/** An object's annotations may have 256 KiB together. The names that do not fit stay keys. */
const MOST_PACKED = 250_000

const keysOf = (list: Secret) => Object.keys(list.data ?? {})
const packedIn = (list: Secret) => list.metadata.annotations?.[PACKED_NAMES] ?? ''

export const workersIn = (list: Secret) => new Set([...packedIn(list).split(' ').filter(Boolean), ...keysOf(list)])

/** Makes the list hold just these names. It does nothing if the list has been written since it was read. */
export async function packWorkers(cluster: Cluster, list: Secret, names: Iterable<string>): Promise<void> {
  const data = new Map<string, string | null>(keysOf(list).map((key) => [key, null]))
  let packed = ' '
  for (const name of names)
    if (packed.length < MOST_PACKED) packed += `${name} `
    else data.set(name, '')
  const metadata = { resourceVersion: list.metadata.resourceVersion, annotations: { [PACKED_NAMES]: packed } }
  await cluster.secrets.patch(WORKERS_SECRET, { metadata, data: Object.fromEntries(data) })
}

export async function addWorkers(cluster: Cluster, names: string[]): Promise<void> {
  const list = await changeList(cluster, WORKERS_SECRET, new Map(names.map((name) => [name, ''])))
  if (keysOf(list).length > MOST_KEYS && packedIn(list).length < MOST_PACKED)
    await packWorkers(cluster, list, workersIn(list))
}

const unsaved = new WeakMap<Cluster, string[]>()

/** Lists a worker's name, before it can have a certificate. Joins that arrive during a write share the next one. */
export async function listWorker(cluster: Cluster, join: Join): Promise<void> {
  if (join.status.controlPlane) return
  unsaved.set(cluster, [...(unsaved.get(cluster) ?? []), join.spec.nodeName])
  await cluster.shared('list workers', () => {
    const names = unsaved.get(cluster) ?? []
    unsaved.delete(cluster)
    return addWorkers(cluster, names)
  })
}
