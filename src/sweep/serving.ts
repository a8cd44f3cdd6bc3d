import { verdictOf } from '../joins/csr/decisions.ts'
import { decideServingCsr, joinOfNode, latestServingCsrs } from '../joins/serving/decide.ts'
import { readOwners } from '../joins/serving/hosts.ts'
import { hasCapability } from '../manifests/capabilities.ts'
import type { Run } from './run.ts'

/** Decides the requests by which kubelets renew their serving certificates. */
export async function sweepServingCsrs({ ctx, act }: Run): Promise<void> {
  const { cluster } = ctx
  if (!(await hasCapability(cluster, 'serving-certificates'))) return
  const pending = [...(await latestServingCsrs(cluster))].filter(([, csr]) => !verdictOf(csr))
  if (pending.length === 0) return
  const owners = await readOwners(cluster)
  // Requests that stay pending come up in every sweep. In a random order, they cannot crowd the same others out each time.
  const ours = pending.filter(([nodeName]) => owners.joins.has(nodeName)).sort(() => Math.random() - 0.5)
  for (const [nodeName, csr] of ours)
    await act('servingCsrsDecided', async () => {
      const join = await joinOfNode(ctx, nodeName)
      const judgement = join && (await decideServingCsr(ctx, csr, join, owners))
      return judgement !== undefined && judgement.outcome !== 'held'
    })
}
