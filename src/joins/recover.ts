// A machine keeps its certificate when its Node is deleted, and when etcd is restored from before its join. If it registers
// again, it is trusted again, so that it counts against its grant and a revocation finds it.

import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import type { Stored } from '../kube/collection.ts'
import type { KubeNode } from '../kube/objects.ts'
import { sha256Hex } from '../lib/certificates.ts'
import { nameField } from '../lib/fields.ts'
import { isRefusal } from '../lib/problems.ts'
import { grantIdOf } from '../model/grant.ts'
import { holdsClaims, isTrusted, type Join } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { requestRecount } from './claims/capacity.ts'
import { claimName } from './claims/name.ts'
import { findClash, recordClash } from './clash.ts'
import { joinsNamed } from './find.ts'
import { NOTES } from './notes.ts'
import { advance, auditFieldsOf, createJoin } from './record.ts'
import { TRANSITIONS } from './state.ts'

/**
 * The grant that a Node says it joined under. Its kubelet writes the label, so it is used only if no record has
 * the name, and only to count or evict the Node.
 */
export function claimedGrantOf({ metadata: { name, labels } }: Stored): string | undefined {
  return nameField.safeParse(name).success ? nameField.safeParse(labels?.[LABEL.grant]).data : undefined
}

/** Whether this released join's machine may be behind the Node with this uid. */
export const mayHaveReturned = ({ status }: Join, nodeUid: string) =>
  Boolean(status.released && status.trustedAt) && status.clash?.nodeUid !== nodeUid

/** The id of a record that is made for a Node which is already there. Two writers of such a record meet at it. */
export const joinIdFor = ({ metadata }: KubeNode) => sha256Hex(metadata.uid).slice(0, 32)

/** The blank record of a Node that has none, under the grant that its label names. */
async function draftFor(ctx: Context, node: KubeNode): Promise<Join | undefined> {
  const { name: nodeName, creationTimestamp } = node.metadata
  const grant = claimedGrantOf(node)
  if (!grant || (await isControlPlane(ctx.cluster, node))) return undefined
  const stored = await ctx.cluster.grants.get(grant)
  return {
    metadata: { name: joinIdFor(node), uid: '', resourceVersion: '', creationTimestamp },
    spec: { grant, grantUid: stored ? grantIdOf(stored) : '', nodeName, passId: '', keyId: '' },
    status: { state: 'waiting', attempt: 0, timeline: [] },
  }
}

/**
 * The join behind a Node that no join holds: as it is, and as recovery would leave it. Undefined if the Node has a holder,
 * or shows no sign of being kubejoin's. It only reads.
 */
export async function findReturn(ctx: Context, name: string) {
  // The Node is read first. Its join was recorded before it, and so cannot be missing from the listing.
  const node = await ctx.cluster.nodes.get(name)
  const joins = node && !node.metadata.deletionTimestamp ? await joinsNamed(ctx, name) : undefined
  if (!node || !joins || joins.some(holdsClaims)) return undefined
  const releasedAt = ({ status }: Join) => status.released?.at ?? ''
  const [latest] = joins
    .filter(({ status }) => status.trustedAt)
    .sort((a, b) => releasedAt(b).localeCompare(releasedAt(a)))
  const before = latest ?? (await draftFor(ctx, node))
  if (!before) return undefined
  const clash = latest && (await findClash(ctx, latest, node, { byMachine: true }))
  const change = clash ? NOTES.noteClash(clash) : TRANSITIONS.comeBack(node.metadata.uid)
  return { before, after: change(before, ctx.now()) ?? before, isStored: Boolean(latest), clash, change }
}

/** Restores the record of a Node that no join holds. Undefined if there is nothing to restore. */
export async function recoverJoin(ctx: Context, name: string): Promise<Join | undefined> {
  const found = await findReturn(ctx, name)
  if (!found) return undefined
  const { before, isStored, clash, change } = found
  if (clash) return recordClash(ctx, before, clash).then(() => undefined)
  const join = await (isStored
    ? advance(ctx, before, change)
    : createJoin(ctx, before.metadata.name, before.spec, change))
  if (!join || !isTrusted(join)) return undefined
  // A machine may be joining under the name at this moment. This one is trusted all the same.
  await claimName(ctx, join).catch((error) => isRefusal(error) || Promise.reject(error))
  await requestRecount(ctx, join.spec.grant)
  ctx.audit('join.recover', 'allowed', auditFieldsOf(join))
  const message = `Node ${name} has registered again, and counts as a machine of grant ${join.spec.grant}`
  await recordEvent(ctx, subjectOf('NodeJoin', join), 'Recovered', message, 'Warning')
  return join
}

/** What a listing of joins has shown, as far as recovery needs it. */
export function tally() {
  const held = new Set<string>()
  const released = new Map<string, Join>()
  return {
    add(join: Join): void {
      const { nodeName } = join.spec
      const at = join.status.trustedAt && join.status.released?.at
      if (holdsClaims(join)) held.add(nodeName)
      else if (at && at >= (released.get(nodeName)?.status.released?.at ?? '')) released.set(nodeName, join)
    },
    /** Whether `recoverJoin` may have anything to do for a Node. `isClaimed` is for one that names a wanted grant. */
    isUnaccounted(name: string, uid: string, isClaimed: boolean): boolean {
      const former = released.get(name)
      return !held.has(name) && (former ? mayHaveReturned(former, uid) : isClaimed)
    },
  }
}
