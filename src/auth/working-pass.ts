import type { Context } from '../cluster/context.ts'
import { evictedAsOf, readState, type SigningKey, type State } from '../cluster/state.ts'
import { inRanges } from '../lib/addresses.ts'
import { Problem } from '../lib/problems.ts'
import { type Grant, grantIdOf, isRotatedOut, type PassRecord, type StoredGrant } from '../model/grant.ts'
import { grantIsCopy, grantRevoked, liveGrant, stateOf } from './grants.ts'
import { invalidPass, type Pass } from './passes.ts'

/** A pass that works at this moment, with its grant and the state as they were just read. */
export interface WorkingPass {
  pass: Pass
  record: PassRecord
  key: SigningKey
  grant: Grant
  state: State
}

/** Throws the reason why a verified pass does not work. */
export function judgePass(
  pass: Pass,
  stored: StoredGrant | undefined,
  state: State,
  now: number,
  usable = liveGrant,
): WorkingPass {
  const key = state.keys.find(({ kid }) => kid === pass.keyId)
  if (!key || state.clusterId !== pass.clusterId) throw invalidPass("The pass's key was retired")
  if (!stored || grantIdOf(stored) !== pass.grantUid)
    throw stored && stateOf(stored, now).state === 'copied' ? grantIsCopy(pass.grant) : grantRevoked(pass.grant)
  const grant = usable(stored, now)
  const record = grant.status?.passes?.find(({ id, kid }) => id === pass.id && kid === pass.keyId)
  if (!record || isRotatedOut(record, now)) throw invalidPass('The pass was replaced by a rotation')
  return { pass, record, key, grant, state }
}

/** Reads the grant and the keys afresh, and throws unless the pass works now and from this address. */
export async function checkPass(ctx: Context, pass: Pass, usable = liveGrant): Promise<WorkingPass> {
  const { cluster } = ctx
  const [stored, state] = await Promise.all([
    cluster.shared(`grant/${pass.grant}`, () => cluster.grants.get(pass.grant)),
    readState(cluster),
  ])
  const working = judgePass(pass, stored, state, ctx.now(), usable)
  const { allowedSources } = working.grant.spec
  if (allowedSources && !inRanges(ctx.source, allowedSources))
    throw new Problem(
      'source_not_allowed',
      `Grant "${pass.grant}" takes no machines from ${ctx.source ?? 'an unknown address'}. Add the range to its allowedSources, or tell the service which proxies to trust.`,
    )
  return working
}

export function refuseIfFrozen({ frozen }: State): void {
  if (frozen)
    throw new Problem('cluster_frozen', `Joins have been frozen since ${frozen.at}. Resume them with: kubejoin thaw`)
}

/** Refuses during a freeze, or a pause of this grant. */
export function refuseIfHalted({ state, grant: { metadata, status } }: Pick<WorkingPass, 'state' | 'grant'>): void {
  refuseIfFrozen(state)
  if (status?.paused)
    throw new Problem(
      'grant_paused',
      `Grant "${metadata.name}" has been paused since ${status.paused.at}. Resume it with: kubejoin grant resume ${metadata.name}`,
    )
}

export const nodeEvicted = (name: string) =>
  new Problem('node_evicted', `Node "${name}" was evicted. Let the name in again with: kubejoin node readmit ${name}`)

export interface PassToJoin extends WorkingPass {
  /** Call this with the node's name before anything is given to the machine. */
  refuseEvicted(nodeName: string): void
}

/** As `checkPass`, and also refuses during a freeze or a pause. */
export async function checkPassToJoin(ctx: Context, pass: Pass, usable = liveGrant): Promise<PassToJoin> {
  // The stamp has seldom changed, so names that are not cached are read in the same round as the state.
  const [working] = await Promise.all([checkPass(ctx, pass, usable), evictedAsOf(ctx.cluster)])
  refuseIfHalted(working)
  const evicted = await evictedAsOf(ctx.cluster, working.state.evictionStamp)
  const refuseEvicted = (nodeName: string) => {
    if (Object.hasOwn(evicted, nodeName)) throw nodeEvicted(nodeName)
  }
  return { ...working, refuseEvicted }
}

/** The last check before a token or a Secret's value leaves. It sees every revocation, freeze or eviction that has returned. */
export async function checkPassAgain(ctx: Context, before: WorkingPass, nodeName: string): Promise<void> {
  const { grant, refuseEvicted } = await checkPassToJoin(ctx, before.pass)
  refuseEvicted(nodeName)
  if (grant.spec.maxNodes !== before.grant.spec.maxNodes)
    throw new Problem('grant_full', "The grant's maxNodes has just changed. Try again.")
}
