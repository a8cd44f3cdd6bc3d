// The list of the names that kubejoin has joined as workers. The limits on kubelets apply to no other name.
import type { Cluster } from '../cluster/cluster.ts'
import { changeList, type List } from '../cluster/lists.ts'
import type { Join } from '../model/join.ts'
import { WORKERS_SECRET } from '../model/names.ts'

/** A name's value in the list. It differs for each attempt, so that a sweep never drops a name that was just listed again. */
export const workerTag = ({ metadata, status }: Join) => `${metadata.name.slice(0, 8)}/${status.attempt}`

const unsaved = new WeakMap<Cluster, List>()

/** Lists a worker's name, before it can have a certificate. Joins that arrive during a write share the next one. */
export async function listWorker(cluster: Cluster, join: Join): Promise<void> {
  if (join.status.controlPlane) return
  unsaved.set(cluster, (unsaved.get(cluster) ?? new Map()).set(join.spec.nodeName, workerTag(join)))
  await cluster.shared('list workers', () => {
    const names = unsaved.get(cluster) ?? new Map()
    unsaved.delete(cluster)
    return changeList(cluster, WORKERS_SECRET, names)
  })
}
