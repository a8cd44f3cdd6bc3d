import pLimit from 'p-limit'
import * as z from 'zod'
import { type Context, describeAct } from '../cluster/context.ts'
import { readRemains } from '../distributions/target.ts'
import { PAGE_SIZE } from '../kube/collection.ts'
import { type Act, timeField } from '../lib/fields.ts'
import { isProblem, messageOf } from '../lib/problems.ts'
import { HOUR, SECOND, timestamp } from '../lib/time.ts'
import { hasToken, isOpen, isStalled, isTrusted, type Join, otherNamesOf } from '../model/join.ts'
import type { TokenRecord } from '../model/token.ts'
import { describeClash } from './clash.ts'
import { closeJoin } from './close.ts'
import { noteApprovals } from './csr/other-approver.ts'
import type { JoinSelection } from './find.ts'
import { reconcile } from './reconcile.ts'
import { recoverJoins, tally } from './recover.ts'
import type { Ending } from './state.ts'

/** The API server remembers a successful authentication for this long, so a deleted token works that much longer. */
const AUTHENTICATION_CACHE = 10 * SECOND
const AT_ONCE = 8
/** Gateways give up on an answer after about 30 s. */
export const WORKING_TIME = 20 * SECOND

export const Revocation = z
  .object({
    complete: z.boolean().describe('False if any token may be left. Repeat the call until it is true.'),
    deleted: z.array(z.string()).describe('The ids of the tokens that this call deleted.'),
    failed: z
      .array(z.object({ tokenId: z.string().optional(), detail: z.string() }))
      .describe('What could not be done.'),
    remaining: z.int().describe('How many tokens were left for the next call, to keep this one short.'),
    tokensValidUntil: timeField.describe('The last time at which one of the tokens may still authenticate.'),
    stillTrusted: z
      .array(z.object({ nodeName: z.string(), join: z.string(), registered: z.boolean() }))
      .describe('Machines that may hold a certificate. Revoking does not touch them; evicting does.'),
    clashes: z
      .array(z.object({ nodeName: z.string(), join: z.string(), detail: z.string() }))
      .optional()
      .describe("Certificates that count as another machine's Node, or are for another name than their join's."),
    unpinned: z.int().describe('How many joins had a token that could take a certificate under any name, unseen.'),
    remains: z.string().optional().describe('What else those tokens may have led to.'),
  })
  .meta({ id: 'Revocation' })
export type Revocation = z.infer<typeof Revocation>

export const emptyRevocation = (ctx: Context): Revocation => ({
  complete: true,
  deleted: [],
  failed: [],
  remaining: 0,
  tokensValidUntil: timestamp(ctx.now() + AUTHENTICATION_CACHE + SECOND),
  stillTrusted: [],
  unpinned: 0,
})

/** Adds what the distribution says that an unpinned token can lead to. */
export const withRemains = async <T extends Revocation>({ cluster }: Context, result: T): Promise<T> =>
  result.unpinned > 0 ? { ...result, remains: await readRemains(cluster) } : result

function workableUntil(result: Revocation, time: number): void {
  const until = timestamp(time + AUTHENTICATION_CACHE + SECOND)
  if (until > result.tokensValidUntil) result.tokensValidUntil = until
}

export function noteDeleted(ctx: Context, result: Revocation, token: TokenRecord): void {
  result.deleted.push(token.id)
  workableUntil(result, ctx.now())
}

/** Records a token that is still there: because of `error`, or without one because the call's batch or time is used up. */
export function noteLeft(ctx: Context, result: Revocation, token: TokenRecord | undefined, error?: unknown): void {
  if (error && !isProblem(error)) throw error
  result.complete = false
  if (error) result.failed.push({ tokenId: token?.id, detail: messageOf(error) })
  else result.remaining++
  // Without the record, assume the longest that a join's token can live.
  workableUntil(result, token ? Date.parse(token.expiresAt) : ctx.now() + HOUR)
}

function noteStanding(result: Revocation, join: Join): void {
  const { nodeUid, pinned, clash } = join.status
  const { nodeName } = join.spec
  const id = join.metadata.name
  const clashes = otherNamesOf(join).map((name) => ({
    nodeName: name,
    join: id,
    detail: `The token of "${nodeName}" got a certificate for "${name}" from another approver.`,
  }))
  if (isTrusted(join)) result.stillTrusted.push({ nodeName, join: id, registered: Boolean(nodeUid) })
  if (isTrusted(join) && clash) clashes.push({ nodeName, join: id, detail: describeClash(join, clash) })
  if (clashes.length > 0) result.clashes = [...(result.clashes ?? []), ...clashes]
  if (pinned === false) result.unpinned++
}

/** `revoked` ends a join for good. After `expired`, its machine may ask again if its pass allows. */
export interface Cause {
  state: 'revoked' | 'expired'
  act: Act
}

/** Ends one join and adds what happened to `result`. */
export async function revokeJoin(ctx: Context, found: Join, { state, act }: Cause, result: Revocation): Promise<void> {
  const ending: Ending = {
    state,
    event: describeAct('token withdrawn', act),
    ...(state === 'revoked' && { revoked: act }),
  }
  let join = found
  try {
    // A machine may have registered unseen, and must be listed as it is.
    if (!join.status.pinned || isTrusted(join))
      join = await reconcile(ctx, join, await ctx.cluster.nodes.get(join.spec.nodeName))
    join = await closeJoin(ctx, join, { ...ending, quiet: true })
    if (hasToken(join)) noteLeft(ctx, result, join.status.token)
    else if (hasToken(found) && found.status.token) noteDeleted(ctx, result, found.status.token)
  } catch (error) {
    noteLeft(ctx, result, join.status.token, error)
  }
  noteStanding(result, join)
}

/**
 * Deletes the tokens of some joins and lists their trusted machines. The caller has already stopped new mints. Names
 * and places are left to be reclaimed, and a fault makes the answer partial instead of an error.
 */
export async function revokeJoins(
  ctx: Context,
  { labels, grant, where = () => true }: JoinSelection & { grant?: string },
  cause: Cause,
): Promise<Revocation> {
  const result = emptyRevocation(ctx)
  const waiting: Join[] = []
  const seen = tally()
  const noteFault = (error: unknown) => noteLeft(ctx, result, undefined, error)
  const stalled: Join[] = []
  let room = ctx.revocationSize
  let deadline: number | undefined
  const endWaiting = () =>
    pLimit(AT_ONCE).map(waiting.splice(0), (join) => {
      // Counted from the first token, so that a call gets through some however slow its listing is.
      deadline ??= ctx.now() + WORKING_TIME
      // Once the cluster is plainly down, the admin needs the partial answer more than a timeout for each token.
      const down = result.failed.length >= AT_ONCE
      if (!down && room-- > 0 && ctx.now() < deadline) return revokeJoin(ctx, join, cause, result)
      noteLeft(ctx, result, join.status.token)
      return noteStanding(result, join)
    })
  // Another approver may have given out certificates that no record shows yet.
  await noteApprovals(ctx).catch(noteFault)
  try {
    for await (const join of ctx.cluster.joins.each({ labels })) {
      seen.add(join)
      if (!where(join)) continue
      if (hasToken(join) || isOpen(join)) waiting.push(join)
      else if (isStalled(join)) stalled.push(join)
      else noteStanding(result, join)
      if (waiting.length >= PAGE_SIZE) await endWaiting()
    }
  } catch (error) {
    noteFault(error)
  }
  await endWaiting()
  // A Node may have appeared under a stalled join's name since the last sweep.
  await pLimit(AT_ONCE).map(stalled, async (join, index) => {
    const look = async () => reconcile(ctx, join, await ctx.cluster.nodes.get(join.spec.nodeName))
    noteStanding(result, (result.complete && index < ctx.batchSize && (await look().catch(noteFault))) || join)
  })
  // This reads Nodes, so it is left to the call that has deleted the last token.
  const returned = result.complete ? await recoverJoins(ctx, seen, grant).catch(noteFault) : []
  for (const join of returned ?? []) if (where(join)) noteStanding(result, join)
  result.stillTrusted.sort((a, b) => a.nodeName.localeCompare(b.nodeName))
  return withRemains(ctx, result)
}
