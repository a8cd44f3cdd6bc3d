import pLimit from 'p-limit'
import { judgePass, refuseIfHalted } from '../auth/working-pass.ts'
import type { Context } from '../cluster/context.ts'
import { readState, type State } from '../cluster/state.ts'
import type { GrantSpec } from '../distributions/grant-spec.ts'
import { freeClaims, holderOf } from '../joins/claims/leases.ts'
import { closeJoin, removeToken } from '../joins/close.ts'
import { isDead } from '../joins/dead-nodes.ts'
import { dropRecords, type Pool, poolOf, prune } from '../joins/limits.ts'
import { needsReconciling, reconcile } from '../joins/reconcile.ts'
import { lastActive } from '../joins/record.ts'
import { mayHaveReturned, recoverJoin } from '../joins/recover.ts'
import type { Lease } from '../kube/objects.ts'
import { isProblem, type Problem } from '../lib/problems.ts'
import { DAY, HOUR, MINUTE, parseDuration } from '../lib/time.ts'
import { hasCapability } from '../manifests/capabilities.ts'
import type { StoredGrant } from '../model/grant.ts'
import { hasToken, holdsClaims, holdsPlace, isOpen, isStalled, isTrusted, type Join } from '../model/join.ts'
import { trackCertificates } from './certificates.ts'
import { sweepDeadNodes } from './dead-nodes.ts'
import { machineCount } from './machines.ts'
import type { Run } from './run.ts'
import type { Surroundings } from './surroundings.ts'
import { readSurroundings } from './surroundings.ts'

export const RETENTION = 30 * DAY
const RECHECK_WINDOW = 10 * MINUTE

/** A waiting machine's retries leave no trace. So its join expires only an hour after the machine would have given up. */
const patienceOf = (spec: GrantSpec | undefined) => HOUR + parseDuration(spec?.waitFor ?? '0')

/** Why an open join's pass no longer works, if it does not. */
function lapseOf({ spec }: Join, grant: StoredGrant | undefined, state: State, now: number): Problem | undefined {
  const pass = {
    id: spec.passId,
    keyId: spec.keyId,
    clusterId: state.clusterId,
    grant: spec.grant,
    grantUid: spec.grantUid,
  }
  try {
    refuseIfHalted(judgePass(pass, grant, state, now))
    return undefined
  } catch (error) {
    if (isProblem(error)) return error
    throw error
  }
}

/** Finishes what a revocation left undone, or what deleting a grant with kubectl never started. */
async function endIfLapsed(ctx: Context, found: Join): Promise<boolean> {
  const { cluster } = ctx
  // The sweep's listings are older than the join may be, so the verdict comes from fresh reads.
  const [grant, state, node] = await Promise.all([
    cluster.grants.get(found.spec.grant),
    readState(cluster),
    cluster.nodes.get(found.spec.nodeName),
  ])
  const lapse = lapseOf(found, grant, state, ctx.now())
  if (!lapse) return false
  const join = await reconcile(ctx, found, node)
  await closeJoin(ctx, join, {
    state: lapse.code === 'grant_revoked' ? 'revoked' : 'expired',
    event: `token withdrawn: ${lapse.code}`,
  })
  return true
}

/** Starts the work that one join needs, if any, and calls `see` with the join as it then stands. */
async function sweepJoin(
  { ctx, act }: Run,
  join: Join,
  around: Surroundings & { mayReturn(join: Join): boolean },
  see: (join: Join) => void,
) {
  const { cluster } = ctx
  const { nodeName, grant, grantUid } = join.spec
  const now = ctx.now()
  const idle = now - lastActive(join)
  const node = around.nodes.get(nodeName)
  // Keep an evicted machine's record: nothing else links its proof to the evicted name.
  const keepsOut = join.spec.identity !== undefined && Object.hasOwn(around.evicted, nodeName)
  const hasLapsed = isOpen(join) && lapseOf(join, around.grants.get(grantUid), around.state, now)
  // A join that has the cluster's keys always needs reconciling, so the reasons to end it are looked at first.
  if (isOpen(join) && join.status.token?.controlPlane) {
    if (hasLapsed) return act('joinsSettled', () => endIfLapsed(ctx, join))
    if (!(await hasCapability(cluster, 'control-plane-joins')))
      return act('joinsSettled', () =>
        closeJoin(ctx, join, { state: 'expired', event: 'token withdrawn: control-plane-joins is off' }),
      )
  }
  if (needsReconciling(join, node, now))
    return act('joinsSettled', async () => {
      const reconciled = await reconcile(ctx, join, await cluster.nodes.get(nodeName))
      // If the join's ending was cut short, its token has only now been deleted, and its claims are still there.
      if (hasToken(join) && !isOpen(join)) await freeClaims(ctx, reconciled)
      if (isStalled(reconciled)) see(reconciled)
      return reconciled !== join
    })
  if (hasLapsed) return act('joinsSettled', () => endIfLapsed(ctx, join))
  if (join.status.state === 'waiting' && idle > patienceOf(around.valid.get(grant)?.spec))
    return act('joinsSettled', () => closeJoin(ctx, join, { state: 'expired', event: 'the machine stopped waiting' }))
  // A revocation has to name every machine that can still get in.
  if (holdsClaims(join) || keepsOut || around.mayReturn(join) || idle <= RETENTION) return
  await act('recordsDropped', async () => {
    // Its machine may be back, and then the record is needed again.
    if (node && mayHaveReturned(join, node.uid) && (await recoverJoin(ctx, nodeName))) return false
    return (await dropRecords(ctx, [join])).length > 0
  })
}

/** Brings every join up to date. Gives who held claims when listed, and the ids of all joins and grants. */
export async function sweepJoins(
  run: Run,
  claims: Lease[],
): Promise<{ holders: Set<string>; ids: Set<string>; grantUids: Set<string>; recheck(): Promise<void> }> {
  const { ctx, act } = run
  const around = await readSurroundings(ctx)
  const machines = machineCount(run, around, claims)
  const certificates = await trackCertificates(run)
  const holders = new Set<string>()
  const ids = new Set<string>()
  const counts = new Map<string, Map<Pool, number>>()
  const withDeadNodes = new Set<string>()
  const withdrawn: NonNullable<Join['status']['token']>[] = []
  for await (const join of ctx.cluster.joins.each()) {
    const { token, state } = join.status
    ids.add(join.metadata.name)
    if (holdsPlace(join)) holders.add(holderOf(join))
    const pool = poolOf(join)
    const ofGrant = counts.get(join.spec.grantUid) ?? new Map<Pool, number>()
    if (pool) counts.set(join.spec.grantUid, ofGrant.set(pool, (ofGrant.get(pool) ?? 0) + 1))
    if (
      token &&
      !hasToken(join) &&
      state !== 'joined' &&
      ctx.now() - Date.parse(token.deletedAt ?? '') < RECHECK_WINDOW
    )
      withdrawn.push(token)
    const remover = isTrusted(join) && around.remover(join.spec.grant)
    if (remover && isDead(remover, around.nodes.get(join.spec.nodeName)?.notReadySince, ctx.now()))
      withDeadNodes.add(join.spec.grant)
    machines.see(join)
    await certificates.see(join)
    await sweepJoin(run, join, { ...around, mayReturn: certificates.mayReturn }, machines.see)
  }
  await run.drain()
  await certificates.finish()
  await sweepDeadNodes(run, around, withDeadNodes)
  await machines.finish()
  for (const [grantUid, pools] of counts)
    for (const [pool, count] of pools)
      if (count > pool.keep + pool.slack)
        await act(undefined, async () => {
          run.report.recordsDropped += (await prune(ctx, grantUid, pool)).length
        })

  // A mint that crashed just after a revocation may have written its token again. Deleting once more is cheap.
  const recheck = async () =>
    void (await pLimit(8).map(withdrawn.slice(0, ctx.batchSize), (token) => removeToken(ctx, token)))
  return { holders, ids, grantUids: new Set(around.grants.keys()), recheck }
}
