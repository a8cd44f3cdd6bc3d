// The Secrets that admission policies read as lists. A key is a node's name or a certificate's hash.
import { randomUUID } from 'node:crypto'
import { UNTRACKED } from '../kube/collection.ts'
import type { Secret } from '../kube/objects.ts'
import { Problem } from '../lib/problems.ts'
import { GROUP, OURS } from '../model/names.ts'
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

/** Sets some keys and drops others, in one write that leaves the rest alone. It creates the list if need be. */
export async function changeList(cluster: Cluster, name: string, set: List, drop: string[] = []): Promise<Secret> {
  const added = Object.fromEntries([...set].map(([key, value]) => [key, btoa(value)]))
  const data = { ...Object.fromEntries(drop.map((key) => [key, null])), ...added }
  // The annotation changes the Secret even if it has these keys already, so that a writer who meant to drop them fails.
  const metadata = { annotations: { [`${GROUP}/change`]: randomUUID() } }
  const merge = () => cluster.secrets.patch(name, { metadata, data })
  const saved = (await merge()) ?? (await createList(cluster, name, added)) ?? (await merge())
  if (saved) return saved
  throw new Problem('cluster_unavailable', `Secret kubejoin/${name} was deleted meanwhile. Try again.`)
}
