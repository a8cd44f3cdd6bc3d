// A certificate is for a name, and so counts as whichever Node has that name. If that Node is another machine's, kubejoin
// cannot take the certificate back. It leaves the Node alone, and tells the admin.
import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import type { Csr, KubeNode } from '../kube/objects.ts'
import { MINUTE, timestamp } from '../lib/time.ts'
import type { Clash, Join } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { closeJoin } from './close.ts'
import { isApproved, joinTokenOf, unhandledCsrs } from './csr/decisions.ts'
import { NOTES } from './notes.ts'
import { auditFieldsOf, tryAdvance } from './record.ts'

/** A Node that registers this soon after the join's token ended counts as the join's, even if its machine never calls. */
const GRACE = 5 * MINUTE

export interface Evidence {
  /** The request is from the join's own machine, which is taken as a sign that the Node is that machine's. */
  byMachine?: boolean
  /** That machine reports a failure. */
  failed?: boolean
  /** The result of `unhandledCsrs`, if the caller has it. */
  csrs?: Csr[]
}

/** Who else has had a certificate for the name since the join got its own. Kubernetes keeps such a CSR for an hour. */
async function otherRequester(ctx: Context, { spec, status }: Join, known?: Csr[]): Promise<string | undefined> {
  if (!status.trustedAt) return undefined
  const since = Date.parse(status.trustedAt)
  const others = (known ?? (await unhandledCsrs(ctx.cluster))).filter(
    (csr) =>
      isApproved(csr) &&
      !joinTokenOf(csr) &&
      !csr.spec.username.startsWith('system:node:') &&
      Date.parse(csr.metadata.creationTimestamp) >= since,
  )
  if (others.length === 0) return undefined
  const { readRequest } = await import('./csr/request.ts')
  return others.find((csr) => readRequest(csr, spec.nodeName).names.includes(spec.nodeName))?.spec.username
}

function isLate({ spec, status: { token, nodeUid } }: Join, { metadata }: KubeNode): boolean {
  if (!token || nodeUid || metadata.labels?.[LABEL.grant] === spec.grant) return false
  return Date.parse(metadata.creationTimestamp) > Date.parse(token.deletedAt ?? token.expiresAt) + GRACE
}

/** Why this Node is not the join's own, or undefined if nothing says so. */
export async function findClash(
  ctx: Context,
  join: Join,
  node: KubeNode,
  evidence: Evidence,
): Promise<Clash | undefined> {
  const { clash } = join.status
  const found = { at: timestamp(ctx.now()), nodeUid: node.metadata.uid }
  if (join.status.controlPlane) return undefined
  if (clash?.nodeUid === found.nodeUid && !clash.doubtful) return clash
  if (await isControlPlane(ctx.cluster, node)) return { ...found, detail: 'it belongs to the control plane' }
  const requester = await otherRequester(ctx, join, evidence.csrs)
  if (requester) return { ...found, detail: `it got its certificate as ${requester}` }
  if (evidence.byMachine || !isLate(join, node)) return undefined
  return { ...found, detail: 'it appeared long after the join had ended', doubtful: true }
}

export const describeClash = ({ spec: { nodeName, grant } }: Join, { detail, doubtful }: Clash) =>
  `A machine of grant "${grant}" has a certificate that counts as Node "${nodeName}", which ${doubtful ? 'may not be' : 'is not'} that machine's: ${detail}.`

export async function recordClash(ctx: Context, found: Join, clash: Clash): Promise<Join> {
  const { join, applied } = await tryAdvance(ctx, found, NOTES.noteClash(clash))
  const detail = describeClash(join, clash)
  if (applied && !join.status.released) {
    ctx.audit('join.clash', 'refused', { ...auditFieldsOf(join), detail })
    await recordEvent(ctx, subjectOf('NodeJoin', join), 'NameClash', detail, 'Warning')
  }
  const { state } = join.status
  if (state !== 'issued' && state !== 'approved') return join
  return closeJoin(ctx, join, { state: 'failed', failure: detail, event: 'another machine took its name' })
}
