import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { kubeletRuns } from '../cluster/heartbeats.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import { isSilent } from '../distributions/members.ts'
import type { KubeNode } from '../kube/objects.ts'
import { holdsClaims, type Join } from '../model/join.ts'
import { isHeldBy, joinIdOf, nameClaim } from './claims/leases.ts'
import { releaseJoin } from './close.ts'
import { goesAway } from './dead-nodes.ts'
import { reconcile } from './reconcile.ts'

/**
 * Frees a name that an earlier join of the same TPM holds, as after the machine was re-imaged. The caller has verified
 * `join.spec.tpmKey`, or passes none. Gives the Node that still has the name, if there is one.
 */
export async function takeNameBack(ctx: Context, join: Join, tpmKey: string | undefined, node: KubeNode | undefined) {
  const { cluster } = ctx
  const { nodeName } = join.spec
  const claim = tpmKey && (await cluster.claims.get(nameClaim(nodeName)))
  if (!claim || joinIdOf(claim) === join.metadata.name) return node
  const found = await cluster.joins.get(joinIdOf(claim))
  if (!found || found.spec.tpmKey !== tpmKey || !isHeldBy(claim, found)) return node
  const earlier = await reconcile(ctx, found, node)
  if (!holdsClaims(earlier)) return node
  if (node) {
    if (earlier.status.nodeUid !== node.metadata.uid || (await isControlPlane(cluster, node))) return node
    // A cloned VM has a copy of its original's virtual TPM, so the name passes only once the earlier kubelet has stopped.
    if (!isSilent(node) || (await kubeletRuns(cluster, nodeName, ctx.now()))) return node
    await cluster.nodes.delete(nodeName, { uid: node.metadata.uid })
    // If a finalizer keeps the Node, the machine waits for its name and asks again.
    if (!(await goesAway(cluster, node))) return node
  }
  const reason = `its TPM came back as join ${join.metadata.name}`
  await releaseJoin(ctx, earlier, reason)
  await recordEvent(ctx, subjectOf('NodeJoin', earlier), 'Reimaged', `${nodeName} was replaced: ${reason}`)
  return undefined
}
