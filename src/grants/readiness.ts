// A grant's status as kubectl, Flux and Argo CD read it. It is a report only: no decision of kubejoin's depends on it.

import * as z from 'zod'
import { stateOf } from '../auth/grants.ts'
import type { Cluster } from '../cluster/cluster.ts'
import { type Context, describeAct } from '../cluster/context.ts'
import { missingSecrets } from '../cluster/secrets.ts'
import { readState } from '../cluster/state.ts'
import { GrantSpec } from '../distributions/grant-spec.ts'
import { readTarget } from '../distributions/target.ts'
import { ignoreProblem, isProblem } from '../lib/problems.ts'
import { timestamp } from '../lib/time.ts'
import { grantIdOf, type StoredGrant } from '../model/grant.ts'
import { revocationOf, withMark } from '../model/grant-copy.ts'
import { HOLDS_PLACE } from '../model/join.ts'
import { LABEL } from '../model/names.ts'

interface Verdict {
  reason: string
  message: string
}

/** How many grants one call brings up to date, as a function may make only so many requests. */
const AT_ONCE = 10

const READY = 'Active'

/** Why a grant that is active in itself cannot join a machine to this cluster. */
async function obstacleOf({ cluster }: Context, spec: GrantSpec): Promise<Verdict | undefined> {
  try {
    if (spec.nodeSoftware) await readTarget(cluster, spec.nodeSoftware)
  } catch (error) {
    if (!isProblem(error, 'unsupported_cluster')) throw error
    return { reason: 'Unsupported', message: error.message }
  }
  const [message] = await missingSecrets(cluster, spec)
  return message ? { reason: 'SecretMissing', message } : undefined
}

async function verdictOf(ctx: Context, grant: StoredGrant): Promise<Verdict> {
  const { state, problem } = stateOf(grant, ctx.now())
  const { paused, spent } = grant.status ?? {}
  const revoked = revocationOf(grant)
  if (state === 'revoked') return { reason: 'Revoked', message: revoked ? describeAct('Revoked', revoked) : 'Deleted' }
  if (state === 'copied') return { reason: 'Copied', message: problem ?? '' }
  if (state === 'invalid') return { reason: 'Invalid', message: problem ?? '' }
  const spec = GrantSpec.parse(grant.spec)
  if (state === 'expired') return { reason: 'Expired', message: `Expired at ${spec.expiresAt}` }
  if (spent) return { reason: 'Spent', message: `Used by ${spent.nodeName}` }
  if (paused) return { reason: 'Paused', message: describeAct('Paused', paused) }
  return (await obstacleOf(ctx, spec)) ?? { reason: READY, message: 'Machines can join' }
}

/** Brings the annotation by which a copy of the grant is known up to date. If that fails, the next sweep does it. */
export const markAsOriginal = async (cluster: Cluster, grant: StoredGrant) =>
  (await cluster.grants.update(grant, withMark).catch(ignoreProblem)) ?? grant

/**
 * Writes a grant's state and `Ready` condition if they have changed, and gives the grant as it then stands. It never
 * fails its caller, who may be an admin with the right only to read.
 */
export async function refreshStatus(ctx: Context, found: StoredGrant): Promise<StoredGrant> {
  const grant = await markAsOriginal(ctx.cluster, found)
  const verdict = await verdictOf(ctx, grant).catch(ignoreProblem)
  const before = grant.status?.conditions?.[0]
  if (!verdict || (!isStatusBehind(grant, ctx.now()) && before?.message === verdict.message)) return grant
  const status = verdict.reason === READY ? ('True' as const) : ('False' as const)
  const observedGeneration = grant.metadata.generation
  const lastTransitionTime = before?.status === status ? before.lastTransitionTime : timestamp(ctx.now())
  const conditions = [{ type: 'Ready' as const, status, ...verdict, observedGeneration, lastTransitionTime }]
  const { state } = stateOf(grant, ctx.now())
  const reported = { ...grant, status: { ...grant.status, state, observedGeneration, conditions } }
  // If the grant has changed meanwhile, this verdict is old, and the next read makes a new one.
  return (await ctx.cluster.grants.replace(reported, 'status').catch(ignoreProblem)) ?? grant
}

const isStatusBehind = (grant: StoredGrant, now: number) =>
  grant.status?.observedGeneration !== grant.metadata.generation || grant.status?.state !== stateOf(grant, now).state

/** Whether `refreshStatus` has anything to write. Telling that takes no call to the cluster. */
export const isOutdated = (grant: StoredGrant, now: number) => isStatusBehind(grant, now) || Boolean(withMark(grant))

const waitsForCluster = ({ status }: StoredGrant) =>
  status?.state === 'active' && status.conditions?.[0]?.reason !== READY

/** Refreshes the first few grants that need it, and gives all of them, in order. */
export function refreshSome(ctx: Context, grants: StoredGrant[]): Promise<StoredGrant[]> {
  const due = [...grants.filter((grant) => isOutdated(grant, ctx.now())), ...grants.filter(waitsForCluster)]
  const chosen = new Set(due.slice(0, AT_ONCE))
  return Promise.all(grants.map((grant) => (chosen.has(grant) ? refreshStatus(ctx, grant) : grant)))
}

export const Readiness = z
  .object({
    ready: z.boolean(),
    reason: z.string().describe('That of the `Ready` condition, or `Frozen`, `Full`, `Stalled` or `Unknown`.'),
    message: z.string(),
  })
  .meta({ id: 'GrantReadiness', description: 'On request: whether a new machine could join at this moment.' })

const maxNodesOf = ({ spec }: StoredGrant): number | undefined => Object(spec).maxNodes

/** How many places each of these grants has given out, by its id. */
async function placesTaken({ joins }: Cluster, grants: StoredGrant[]): Promise<Map<string | undefined, number>> {
  const taken = new Map<string | undefined, number>()
  if (!grants.some(maxNodesOf)) return taken
  const own = grants.length === 1 ? grants.map((grant) => `${LABEL.grantUid}=${grantIdOf(grant)}`) : []
  const labels = [HOLDS_PLACE, ...own].join()
  for (const { metadata } of await joins.list({ labels, cached: true, metadataOnly: true })) {
    const id = metadata.labels?.[LABEL.grantUid]
    taken.set(id, (taken.get(id) ?? 0) + 1)
  }
  return taken
}

/** Checks each grant afresh, whatever its status says, and also for what is too passing to be in its status. It only reads. */
export function checkReadiness(ctx: Context, grants: StoredGrant[]): Promise<z.infer<typeof Readiness>[]> {
  let surroundings: ReturnType<typeof readSurroundings> | undefined
  const readSurroundings = () => Promise.all([readState(ctx.cluster), placesTaken(ctx.cluster, grants)])
  async function check(grant: StoredGrant): Promise<Verdict> {
    const verdict = await verdictOf(ctx, grant)
    if (verdict.reason !== READY) return verdict
    surroundings ??= readSurroundings()
    const [{ frozen }, taken] = await surroundings
    const most = maxNodesOf(grant)
    if (frozen) return { reason: 'Frozen', message: describeAct('All joins were frozen', frozen) }
    if (grant.status?.stalled)
      return { reason: 'Stalled', message: 'Too many machines took a certificate and never registered' }
    if (most && (taken.get(grantIdOf(grant)) ?? 0) >= most)
      return { reason: 'Full', message: `No place is free: maxNodes is ${most}` }
    return verdict
  }
  const unknown = (error: unknown) =>
    isProblem(error) ? { reason: 'Unknown', message: error.message } : Promise.reject(error)
  return Promise.all(
    grants.map(async (grant) => {
      const verdict = await check(grant).catch(unknown)
      return { ready: verdict.reason === READY, ...verdict }
    }),
  )
}
