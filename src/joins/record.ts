import type { Pass } from '../auth/passes.ts'
import type { AuditFields, Context } from '../cluster/context.ts'
import { readOrigin } from '../cluster/origin.ts'
import type { Draft } from '../kube/collection.ts'
import { sha256Hex } from '../lib/certificates.ts'
import { Problem } from '../lib/problems.ts'
import type { Join, JoinSpec } from '../model/join.ts'
import { OURS } from '../model/names.ts'
import type { Transition } from './transition.ts'

/** A retry finds its join by this id. Only the machine knows its key, so no other caller can reach the join. */
export const joinId = (pass: Pass, machineKey: string, nodeName: string) =>
  sha256Hex(`${pass.grantUid}\n${machineKey.toLowerCase()}\n${nodeName}`).slice(0, 32)

/** A record keeps its id when an admin moves its node to another grant, so the earlier grant's pass still leads to it. */
export function refuseIfMoved({ spec, status }: Join, pass: Pass): void {
  if (status.adopted && spec.grantUid !== pass.grantUid)
    throw new Problem(
      'join_revoked',
      `Node "${spec.nodeName}" has been given to another grant. Use that grant's user-data.`,
    )
}

export const specOf = async (ctx: Context, pass: Pass, nodeName: string): Promise<JoinSpec> => ({
  grant: pass.grant,
  grantUid: pass.grantUid,
  nodeName,
  passId: pass.id,
  keyId: pass.keyId,
  source: ctx.source,
  userData: await readOrigin(ctx),
})

/** Stores a new join, with `first` applied to it. Undefined if the id is taken. */
export function createJoin(ctx: Context, id: string, spec: JoinSpec, first?: Transition): Promise<Join | undefined> {
  const draft: Draft<Join> = {
    metadata: { name: id, labels: OURS },
    spec,
    status: { state: 'waiting', attempt: 0, timeline: [] },
  }
  return ctx.cluster.joins.create(first?.(draft, ctx.now()) ?? draft)
}

/** Saves a transition. If the record has changed since it was read, the guard is checked against the newest one. */
export async function tryAdvance(ctx: Context, join: Join, transition: Transition) {
  let applied = false
  const saved = await ctx.cluster.joins.update(join, (current) => {
    const next = transition(current, ctx.now())
    applied = next !== undefined
    return next
  })
  if (!saved) throw changedMeanwhile()
  return { join: saved, applied }
}

/** As `tryAdvance`, and gives only the join as it now stands. */
export const advance = async (ctx: Context, join: Join, transition: Transition) =>
  (await tryAdvance(ctx, join, transition)).join

export const changedMeanwhile = () =>
  new Problem('cluster_unavailable', 'The join changed while this call was handled. Try again.')

export const tokenIdOf = (join: Join) => join.status.token?.id

/** A restore makes the record again, so its own age may be less than the join's. */
export const startedAt = ({ status, metadata }: Join) => status.timeline[0]?.at ?? metadata.creationTimestamp

export const lastActive = ({ status, metadata }: Join) =>
  Date.parse(status.timeline.at(-1)?.at ?? metadata.creationTimestamp)

export const auditFieldsOf = ({ metadata, spec, status }: Join): AuditFields => ({
  grant: spec.grant,
  node: spec.nodeName,
  join: metadata.name,
  passId: spec.passId,
  tokenId: status.token?.id,
  state: status.state,
})
