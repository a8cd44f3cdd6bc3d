import { deriveTokenSecret, newTokenId } from '../auth/token-secrets.ts'
import { checkPassAgain } from '../auth/working-pass.ts'
import type { NewToken } from '../cluster/bootstrap-tokens.ts'
import type { Context } from '../cluster/context.ts'
import { setupRecord } from '../distributions/setup-fields.ts'
import type { Credential } from '../distributions/types.ts'
import { ignoreProblem, isProblem, isRefusal, Problem } from '../lib/problems.ts'
import { parseDuration, parseExpiry, timestamp } from '../lib/time.ts'
import { requireCapability } from '../manifests/capabilities.ts'
import { hasToken, isOpen, type Join } from '../model/join.ts'
import { layOver, splitLabels } from '../model/labels.ts'
import { LABEL, PINNED_GROUP } from '../model/names.ts'
import type { TokenRecord } from '../model/token.ts'
import type { Request } from './claims/claim.ts'
import { closeJoin, removeToken } from './close.ts'
import { NOTES } from './notes.ts'
import { advance, changedMeanwhile } from './record.ts'
import type { Attempt } from './state.ts'
import { TRANSITIONS } from './state.ts'
import { isOpenWith } from './transition.ts'
import { listWorker } from './worker-list.ts'

export type Minted = { join: Join; token: TokenRecord; credential: Credential } | { join: Join; pending: string }

/** What the join is to record. The record comes before the token, so that a revocation can find every token. */
export function planAttempt(
  ctx: Context,
  { machine: { spec, entry, setup }, grant, record, target }: Request,
): Attempt {
  const { distribution, software, pinned, controlPlane } = target
  const { tokenTtl, expiresAt } = grant.spec
  const { labels = {}, taints } = layOver(grant.spec, entry)
  // A token outlives neither its grant nor its pass.
  const until = Math.min(
    ctx.now() + parseDuration(tokenTtl),
    parseExpiry(expiresAt),
    parseExpiry(record.notAfter ?? expiresAt),
  )
  const nodeLabels = software.configuredByService ? labels : splitLabels(labels).byService
  return {
    spec,
    token: {
      id: newTokenId(),
      distribution: distribution.name,
      expiresAt: timestamp(until),
      controlPlane: controlPlane && true,
    },
    pinned,
    setup: setupRecord(grant.spec, entry, target.facts.kubernetesVersion, setup),
    grantGeneration: grant.metadata.generation,
    nodeLabels: Object.keys(nodeLabels).length > 0 ? nodeLabels : undefined,
    nodeTaints: software.configuredByService ? taints : undefined,
  }
}

async function isOthersId(ctx: Context, join: Join, id: string): Promise<boolean> {
  const [joins, classic] = await Promise.all([
    ctx.cluster.joins.list({ labels: `${LABEL.token}=${id}` }),
    ctx.cluster.tokens.get(id),
  ])
  return [...joins, ...(classic ? [classic] : [])].some(
    ({ metadata, status }) => metadata.uid !== join.metadata.uid && !status.token?.deletedAt,
  )
}

/** Reads everything that could have ended the join while its token was written, and withdraws the token if any did. */
async function confirm(ctx: Context, request: Request, join: Join, token: TokenRecord): Promise<Join> {
  const [again, read] = await Promise.allSettled([
    checkPassAgain(ctx, request, join.spec.nodeName),
    ctx.cluster.joins.refresh(join),
  ])
  try {
    if (again.status === 'rejected') throw again.reason
    if (token.controlPlane) await requireCapability(ctx.cluster, 'control-plane-joins')
  } catch (error) {
    // When the cluster could not be asked, the token is not handed out, and its record stays for a retry or the sweep.
    if (!isRefusal(error)) throw error
    await removeToken(ctx, token)
    await closeJoin(ctx, join, {
      quiet: true,
      state: error.code === 'grant_revoked' ? 'revoked' : 'expired',
      event: `token withdrawn: ${error.code}`,
    })
    throw error
  }
  if (read.status === 'rejected') throw read.reason
  const current = read.value
  if (current && isOpenWith(current, token.id) && hasToken(current)) return current
  await removeToken(ctx, token)
  throw current?.status.state === 'revoked' ? joinRevoked() : changedMeanwhile()
}

export const joinRevoked = () =>
  new Problem(
    'join_revoked',
    "This machine's join was denied or revoked, or its Node was removed. To join as a new machine, run kubejoin-reset on it, and then the stub.",
  )

/** Writes the token that an open join's record names. Repeating it gives the same token. */
export async function writeToken(ctx: Context, { key, grant, target }: Request, join: Join) {
  const store = (target.controlPlane ?? target.distribution).tokens
  const { token } = join.status
  if (!token || !isOpen(join)) throw changedMeanwhile()
  const value: NewToken = {
    id: token.id,
    secret: deriveTokenSecret(key, join.metadata.uid, token.id, store.secretLength),
    expiresAt: token.expiresAt,
    groups: [PINNED_GROUP],
    signing: false,
    description: `kubejoin: node ${join.spec.nodeName}, grant ${join.spec.grant}`,
  }
  const put = await store.put(ctx.cluster, value, grant.spec).catch(async (error) => {
    // A refusal will not pass by itself, so the admin must see it on the join.
    if (isProblem(error, 'service_misconfigured'))
      await advance(ctx, join, NOTES.noteTokenWrite(error.message)).catch(ignoreProblem)
    throw error
  })
  return { token, value, put }
}

/** Gives a join that holds its claims a working token. `writing` is the token's write, if that has begun already. */
export async function mint(
  ctx: Context,
  request: Request,
  opened: Join,
  writing?: ReturnType<typeof writeToken>,
): Promise<Minted> {
  const { grant, target } = request
  let join = opened
  for (let tries = 0; tries < 3; tries++) {
    const { token, value, put } = await ((tries === 0 && writing) || writeToken(ctx, request, join))
    if (put.outcome === 'foreign' || (put.outcome === 'exists' && (await isOthersId(ctx, join, token.id)))) {
      join = await advance(ctx, join, TRANSITIONS.replaceTokenId(token, newTokenId()))
      continue
    }
    // Recorded before the last check, so that a revocation either stops the keys or lists the machine that has them.
    if (target.controlPlane && put.outcome !== 'pending')
      join = await advance(ctx, join, TRANSITIONS.handKeys(token.id))
    // An unpinned token gets its certificate without kubejoin's approval, which is where other names are listed.
    if (!join.status.pinned) await listWorker(ctx.cluster, join)
    join = await confirm(ctx, request, join, token)
    join = await advance(ctx, join, NOTES.noteTokenWrite(put.outcome === 'pending' ? put.reason : undefined))
    if (put.outcome === 'pending') return { join, pending: put.reason }
    return {
      join,
      token,
      credential: target.software.credential(value, target.facts, put.details ?? {}, grant.spec),
    }
  }
  throw changedMeanwhile()
}
