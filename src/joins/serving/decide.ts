// Kubelets' serving certificates, for nodes whose grant asks for them. Other nodes' requests are never touched.
import type { Cluster } from '../../cluster/cluster.ts'
import type { Context } from '../../cluster/context.ts'
import { recordEvent, subjectOf } from '../../cluster/events.ts'
import type { Csr } from '../../kube/objects.ts'
import { requireCapability } from '../../manifests/capabilities.ts'
import { isTrusted, type Join } from '../../model/join.ts'
import { KUBELET_SERVING_SIGNER } from '../../model/names.ts'
import { decide, verdictOf } from '../csr/decisions.ts'
import { joinsNamed } from '../find.ts'
import { NOTES } from '../notes.ts'
import { advance } from '../record.ts'
import { type Owners, readOwners } from './hosts.ts'
import { type Judgement, judgeServingCsr } from './judge.ts'

const NODE_USER = 'system:node:'

/** Each node's latest request, by its name. A kubelet that is not answered files another, and waits for that one only. */
export const latestServingCsrs = (cluster: Cluster): Promise<Map<string, Csr>> =>
  cluster.shared('serving-csrs', async () => {
    const all = await cluster.csrs.list({ fields: `spec.signerName=${KUBELET_SERVING_SIGNER}`, cached: true })
    // Times are in whole seconds. Of two requests from the same second, the one that still waits is the later.
    const orderOf = (csr: Csr) => `${csr.metadata.creationTimestamp} ${verdictOf(csr) ? 0 : 1}`
    return new Map(
      all
        .filter(({ spec }) => spec.username.startsWith(NODE_USER))
        .sort((a, b) => orderOf(a).localeCompare(orderOf(b)))
        .map((csr) => [csr.spec.username.slice(NODE_USER.length), csr]),
    )
  })

/** The join whose machine this node is, if it joined through kubejoin. */
export async function joinOfNode(ctx: Context, nodeName: string): Promise<Join | undefined> {
  const [joins, node] = await Promise.all([joinsNamed(ctx, nodeName), ctx.cluster.nodes.get(nodeName)])
  return node && joins.find((join) => isTrusted(join) && join.status.nodeUid === node.metadata.uid)
}

/** Approves or denies a pending request from the join's node, or leaves it. */
export async function decideServingCsr(
  ctx: Context,
  csr: Csr,
  join: Join,
  owners: Owners,
): Promise<Judgement | undefined> {
  const judgement = await judgeServingCsr(ctx.cluster, csr, join, owners)
  if (judgement?.outcome === 'approved') {
    await decide(ctx, csr, join)
    await advance(ctx, join, NOTES.noteServingCertificate(csr.metadata.name, judgement.hosts))
  } else if (judgement?.outcome === 'denied') {
    await decide(ctx, csr, join, judgement.reason)
    const subject = { ...subjectOf('NodeJoin', join), pool: join.spec.grantUid }
    await recordEvent(ctx, subject, 'ServingCertificateDenied', `${join.spec.nodeName}: ${judgement.reason}`, 'Warning')
  }
  return judgement
}

export interface ServingProgress {
  servingCertificate: 'issued' | 'pending'
  detail?: string
}

/** For a machine that has joined, and polls until its kubelet has its first serving certificate. */
export async function advanceServing(ctx: Context, join: Join): Promise<ServingProgress> {
  const { cluster } = ctx
  const pending = (detail: string): ServingProgress => ({ servingCertificate: 'pending', detail })
  if (!(await joinOfNode(ctx, join.spec.nodeName).then((holder) => holder?.metadata.uid === join.metadata.uid)))
    return pending('The machine has no Node.')
  await requireCapability(cluster, 'serving-certificates')
  const latest = (await latestServingCsrs(cluster)).get(join.spec.nodeName)
  // An older request is from an earlier machine with this name.
  const csr = latest && latest.metadata.creationTimestamp >= join.metadata.creationTimestamp ? latest : undefined
  if (csr ? csr.status?.certificate : join.status.serving) return { servingCertificate: 'issued' }
  if (!csr) return pending('The kubelet has not asked for a serving certificate yet.')
  if (verdictOf(csr) === 'Approved') return pending('The request is approved, and the cluster has not signed it yet.')
  if (verdictOf(csr)) return pending(csr.status?.conditions?.at(-1)?.message ?? 'The request was denied.')
  const judgement = await decideServingCsr(ctx, csr, join, await readOwners(cluster))
  if (!judgement) return pending('The grant no longer asks for serving certificates.')
  return pending(
    judgement.outcome === 'approved'
      ? 'The request is approved.'
      : `The request is ${judgement.outcome}: ${judgement.reason}. ${judgement.fix}`,
  )
}
