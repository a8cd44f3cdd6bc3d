import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import type { KubeNode } from '../kube/objects.ts'
import { ignoreProblem } from '../lib/problems.ts'
import { SECOND } from '../lib/time.ts'
import { hasToken, isOpen, type Join } from '../model/join.ts'
import { refuseEarlier } from './certificates/hand-over.ts'
import { readSigned } from './certificates/signed.ts'
import type { Evidence } from './clash.ts'
import { clearToken, removeToken } from './close.ts'
import { isHalfMember } from './control-plane/member.ts'
import { auditFieldsOf, changedMeanwhile, tryAdvance } from './record.ts'
import { TRANSITIONS } from './state.ts'

async function configureNode(ctx: Context, { status }: Join, node: KubeNode): Promise<void> {
  const { nodeLabels: labels, nodeTaints = [] } = status
  const annotations = status.setup?.annotations
  if (status.state === 'revoked' || !(labels || annotations || nodeTaints.length)) return
  const { name, uid, resourceVersion } = node.metadata
  const others = (node.spec?.taints ?? []).filter(
    (had) => !nodeTaints.some(({ key, effect }) => key === had.key && effect === had.effect),
  )
  // A patch replaces the whole list of taints, so it must fail if another writer has changed them.
  const patch = nodeTaints.length
    ? { metadata: { resourceVersion, labels, annotations }, spec: { taints: [...others, ...nodeTaints] } }
    : { metadata: { uid, labels, annotations } }
  if (!(await ctx.cluster.nodes.patch(name, patch))) throw changedMeanwhile()
}

/**
 * Whether the join's own machine made the Node. An earlier machine of that name may register again at any time, so this is
 * false if the Node came after the join had ended, or if the join's machine says that it failed.
 */
function isOwnNode(join: Join, node: KubeNode | undefined, { failed }: Evidence): boolean {
  if (isHalfMember(join)) return true
  const deadline = Date.parse(join.status.token?.expiresAt ?? '')
  return isOpen(join) && !failed && Date.parse(node?.metadata.creationTimestamp ?? '') <= deadline
}

/**
 * The join's Node has registered: label it, delete the token, refuse the name's earlier certificates, and record that.
 * A revoked join stays revoked.
 */
export async function finishJoin(
  ctx: Context,
  join: Join,
  node: KubeNode | undefined,
  evidence: Evidence = {},
): Promise<Join> {
  const { token } = join.status
  const adoption = { nodeUid: node?.metadata.uid, tookName: isOwnNode(join, node, evidence) || undefined }
  const adopted = TRANSITIONS.register(adoption)(join, ctx.now())
  const [signed, , , removed] = await Promise.all([
    readSigned(ctx.cluster, join),
    adopted && refuseEarlier(ctx, adopted),
    node && !join.status.controlPlane && configureNode(ctx, join, node),
    token && hasToken(join) && removeToken(ctx, token).then(() => true, ignoreProblem),
  ])
  const registration = { ...adoption, signed, deletedTokenId: removed ? token?.id : undefined }
  const { join: saved, applied } = await tryAdvance(ctx, join, TRANSITIONS.register(registration))
  if (applied) {
    const endedAt = node ? Date.parse(node.metadata.creationTimestamp) : ctx.now()
    const took = endedAt - Date.parse(join.metadata.creationTimestamp)
    ctx.audit('join.finish', 'allowed', { ...auditFieldsOf(saved), seconds: Math.max(0, took / SECOND) })
    await recordEvent(
      ctx,
      subjectOf('NodeJoin', saved),
      'Joined',
      `Node ${join.spec.nodeName} registered under grant ${join.spec.grant}`,
    )
  }
  return clearToken(ctx, saved)
}
