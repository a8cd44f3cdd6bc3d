import { allPages } from '../../api/client.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { SECOND } from '../../lib/time.ts'
import { listNodes } from '../../nodes/list.ts'

type Counts = Map<string, number>

const latest = new WeakMap<Cluster, { counts: Counts; until: number }>()

async function count(cluster: Cluster): Promise<Counts> {
  const started = Date.now()
  const counts: Counts = new Map()
  for (const { grant, drift } of await allPages((page) => listNodes({ cluster }, page)))
    if (grant && drift) counts.set(grant, (counts.get(grant) ?? 0) + Number(drift.length > 0))
  latest.set(cluster, { counts, until: started + Math.max(30 * SECOND, 60 * (Date.now() - started)) })
  return counts
}

/** How many of each grant's Nodes have drifted. It reads every Node, so the longer that takes, the longer the answer is kept. */
export async function readDriftCounts(cluster: Cluster): Promise<Counts> {
  const known = latest.get(cluster)
  return known && known.until > Date.now() ? known.counts : cluster.shared('drift counts', () => count(cluster))
}
