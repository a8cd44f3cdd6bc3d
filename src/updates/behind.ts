import type { Cluster } from '../cluster/cluster.ts'
import type { StoredGrant } from '../model/grant.ts'
import { isTrusted } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { driftOf, readWanted, VERSION } from './drift.ts'

/** How many Nodes do not have the grant's present set-up. Their Kubernetes version is no part of the grant. */
export async function countBehind(cluster: Cluster, grant: StoredGrant): Promise<number> {
  const wanted = await readWanted(cluster, grant)
  if (!wanted) return 0
  const behind = (await cluster.joins.list({ labels: `${LABEL.grantUid}=${wanted.grantUid}` })).filter(
    (join) => isTrusted(join) && join.status.nodeUid && driftOf(join, wanted).some((entry) => entry !== VERSION),
  )
  if (behind.length === 0) return 0
  const present = new Set((await cluster.nodes.list({ metadataOnly: true })).map(({ metadata }) => metadata.uid))
  return behind.filter(({ status }) => present.has(status.nodeUid ?? '')).length
}
