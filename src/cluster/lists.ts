// The Secrets that admission policies read as lists. A key is a node's name or a certificate's hash.
import { METADATA, UNTRACKED } from '../kube/collection.ts'
import { Problem } from '../lib/problems.ts'
import { OURS } from '../model/names.ts'
import type { Cluster } from './cluster.ts'

export type List = Map<string, string>

/** Always fresh. Undefined if the Secret is absent. */
export const readList = (cluster: Cluster, name: string): Promise<List | undefined> =>
  cluster.shared(`list ${name}`, async () => {
    const secret = await cluster.secrets.get(name)
    return secret && new Map(Object.entries(secret.data ?? {}).map(([key, value]) => [key, atob(value)]))
  })

/** Undefined if the list is there already. */
export const createList = (cluster: Cluster, name: string, data?: Record<string, string>) =>
  cluster.secrets.create({ metadata: { name, labels: OURS, ...UNTRACKED }, data })

const patch = (cluster: Cluster, name: string, type: string, body: object, tolerate: number[]) =>
  cluster.call({
    method: 'PATCH',
    path: `${cluster.secrets.path}/${name}`,
    headers: { 'content-type': `application/${type}-patch+json`, accept: METADATA },
    body,
    tolerate,
  })

/** Sets some keys and drops others, in one write that leaves the rest alone. It creates the list if need be. */
export async function changeList(cluster: Cluster, name: string, set: List, drop: string[] = []): Promise<void> {
  const added = Object.fromEntries([...set].map(([key, value]) => [key, btoa(value)]))
  const data = { ...Object.fromEntries(drop.map((key) => [key, null])), ...added }
  const merge = async () => (await patch(cluster, name, 'merge', { data }, [404])).ok
  if ((await merge()) || (await createList(cluster, name, added)) || (await merge())) return
  throw new Problem('cluster_unavailable', `Secret kubejoin/${name} was deleted meanwhile. Try again.`)
}

/** Drops these keys if they all still have these values. Otherwise it does nothing. */
export async function dropUnchanged(cluster: Cluster, name: string, seen: List): Promise<void> {
  const steps = [...seen].flatMap(([key, value]) => [
    { op: 'test', path: `/data/${key}`, value: btoa(value) },
    { op: 'remove', path: `/data/${key}` },
  ])
  if (steps.length > 0) await patch(cluster, name, 'json', steps, [404, 422])
}
