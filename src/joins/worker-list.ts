// The list of the names that kubejoin has joined as workers. The limits on kubelets apply to no other name.
import type { Cluster } from '../cluster/cluster.ts'
import { changeList } from '../cluster/lists.ts'
import type { Join } from '../model/join.ts'
import { WORKERS_SECRET } from '../model/names.ts'

export const addWorkers = (cluster: Cluster, names: string[]) =>
  changeList(cluster, WORKERS_SECRET, new Map(names.map((name) => [name, ''])))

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
