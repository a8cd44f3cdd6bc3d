import { newTokenId, randomText } from '../auth/token-secrets.ts'
import { refuseIfFrozen } from '../auth/working-pass.ts'
import type { NewToken } from '../cluster/bootstrap-tokens.ts'
import { actOf, type Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { readState } from '../cluster/state.ts'
import { readTarget } from '../distributions/target.ts'
import type { Distribution } from '../distributions/types.ts'
import { doubling, poll, tries } from '../lib/poll.ts'
import { ignoreProblem, Problem } from '../lib/problems.ts'
import { SECOND, timestamp } from '../lib/time.ts'
import { OURS } from '../model/names.ts'
import type { ClassicToken } from '../model/token.ts'
import { clearClassicToken } from './classic.ts'

const SIGNING = { within: 10 * SECOND, pause: doubling(20, SECOND) }
const STORING = { within: 45 * SECOND, pause: () => SECOND }

/** Token discovery fails until the controller manager has signed `cluster-info` with the token. */
async function awaitSignature(ctx: Context, id: string): Promise<void> {
  const signature = async () =>
    (await ctx.cluster.configMaps('kube-public').get('cluster-info'))?.data?.[`jws-kubeconfig-${id}`]
  if (await poll(signature, SIGNING)) return
  throw new Problem(
    'unsupported_cluster',
    "The bootstrap signer did not sign cluster-info, so token discovery would fail; the token was removed. Add bootstrapsigner to kube-controller-manager's --controllers, or use a grant, which needs no signer.",
  )
}

/** Gives the store's details, or undefined if the id is in use. */
async function store(ctx: Context, distribution: Distribution, token: NewToken) {
  let pending: string | undefined
  for await (const _ of tries(STORING)) {
    const put = await distribution.tokens.put(ctx.cluster, token)
    // After a pending try, the token that exists is this one.
    if (put.outcome === 'foreign' || (put.outcome === 'exists' && pending === undefined)) return undefined
    if (put.outcome !== 'pending') return put.details ?? {}
    pending = put.reason
  }
  throw new Problem('cluster_unavailable', pending ?? '')
}

async function confirm(ctx: Context, { metadata }: ClassicToken): Promise<void> {
  const [state, record] = await Promise.all([readState(ctx.cluster), ctx.cluster.tokens.get(metadata.name)])
  refuseIfFrozen(state)
  if (!record || record.status.revoked)
    throw new Problem('conflict', 'The token was revoked as it was made. Try again.')
}

/** Mints a token for pasting by hand. It is not pinned: until it expires it joins any number of machines, by any name. */
export async function createClassicToken(ctx: Context, ttlMs: number, description?: string) {
  const [state, target] = await Promise.all([readState(ctx.cluster), readTarget(ctx.cluster)])
  refuseIfFrozen(state)
  const { distribution, software, facts } = target
  const { groups, signing, command } = distribution.classic
  for (let attempt = 0; attempt < 3; attempt++) {
    const id = newTokenId()
    const expiresAt = timestamp(ctx.now() + ttlMs)
    const record = await ctx.cluster.tokens.create({
      metadata: { name: id, labels: OURS },
      spec: { created: actOf(ctx), description },
      status: { token: { id, distribution: distribution.name, expiresAt } },
    })
    if (!record) continue
    ctx.note({ tokenId: id })
    const secret = randomText(distribution.tokens.secretLength)
    const token = { id, secret, expiresAt, groups, signing, description: `kubejoin: made by ${ctx.actor}` }
    try {
      const details = await store(ctx, distribution, token)
      if (!details) {
        await ctx.cluster.tokens.delete(id)
        continue
      }
      if (signing) await awaitSignature(ctx, id)
      await confirm(ctx, record)
      await recordEvent(
        ctx,
        subjectOf('JoinToken', record),
        'Created',
        `Classic token created by ${ctx.actor}, until ${expiresAt}`,
      )
      const credential = software.credential(token, facts, details)
      return { id, expiresAt, credential, command: command(credential, facts), target }
    } catch (error) {
      // Nobody has seen the token, and if this fails too, its record lets the sweep find it.
      await clearClassicToken(ctx, record, actOf(ctx, 'it could not be handed out')).catch(ignoreProblem)
      throw error
    }
  }
  throw new Problem('cluster_unavailable', 'No free token id was found. Try again.')
}
