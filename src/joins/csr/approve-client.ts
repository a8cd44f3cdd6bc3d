import type { Pass } from '../../auth/passes.ts'
import { checkPassToJoin } from '../../auth/working-pass.ts'
import type { Context } from '../../cluster/context.ts'
import type { Csr, KubeNode } from '../../kube/objects.ts'
import { ignoreProblem, isRefusal, type Problem } from '../../lib/problems.ts'
import { isOpen, isTrusted, type Join } from '../../model/join.ts'
import { closeJoin } from '../close.ts'
import { NOTES } from '../notes.ts'
import { advance, tokenIdOf, tryAdvance } from '../record.ts'
import { TRANSITIONS } from '../state.ts'
import { isOpenWith } from '../transition.ts'
import { listWorker } from '../worker-list.ts'
import { byJoinToken, decide, verdictOf } from './decisions.ts'
import { endFlood, isFlood, stopOthersFlood } from './leftovers.ts'
import { isKeyOverdue, whyNotCertify } from './one-key.ts'

const CSRS_PER_CALL = 8

async function deny(ctx: Context, join: Join, csr: Csr, fault: string, otherKey?: boolean): Promise<Join> {
  const tokenId = tokenIdOf(join)
  return (await decide(ctx, csr, join, fault)) ? advance(ctx, join, NOTES.denyCsr(tokenId, fault, otherKey)) : join
}

/**
 * Takes back the record of a join's first certificate, which will not be approved, as when kubectl has deleted the grant. The CSR is denied first,
 * so that no other poll can still approve it. If a revocation has ended the join, it has listed the machine, and that stands.
 */
async function takeBack(ctx: Context, recorded: Join, csr: Csr, refusal: Problem): Promise<void> {
  const join = await ctx.cluster.joins.refresh(recorded)
  if (join && isOpen(join) && (await decide(ctx, csr, join, refusal.code)))
    await advance(ctx, join, TRANSITIONS.dropCertificate(csr.metadata.name))
}

async function decideCsr(ctx: Context, pass: Pass, open: Join, csr: Csr, node: KubeNode | undefined): Promise<Join> {
  const { nodeName } = open.spec
  const tokenId = tokenIdOf(open)
  // The parser is large, and most processes never need it.
  const { readRequest } = await import('./request.ts')
  const { key, fault = node && `Node "${nodeName}" exists` } = readRequest(csr, nodeName)
  if (fault) return deny(ctx, open, csr, fault)

  // Record the certificate before approving it. A revocation then either lists the machine, or is seen by the read below.
  const wanted = { csr: csr.metadata.name, key, tokenId }
  const { join, applied } = await tryAdvance(ctx, open, TRANSITIONS.approveCsr(wanted))
  if (!applied) {
    const refusal = isOpenWith(join, tokenId) && whyNotCertify(join, wanted)
    return refusal ? deny(ctx, join, csr, refusal, true) : join
  }
  try {
    const [{ refuseEvicted }] = await Promise.all([checkPassToJoin(ctx, pass), listWorker(ctx.cluster, join)])
    refuseEvicted(nodeName)
  } catch (error) {
    if (isRefusal(error) && !isTrusted(open)) await takeBack(ctx, join, csr, error).catch(ignoreProblem)
    throw error
  }
  await decide(ctx, csr, join)
  return join
}

/** Approves one key of an open join's token, for the join's own name, and denies that token's other CSRs. */
export async function decideCsrs(
  ctx: Context,
  pass: Pass,
  open: Join,
  { node, csrs }: { node: KubeNode | undefined; csrs: Csr[] },
): Promise<Join> {
  const tokenId = tokenIdOf(open)
  const byToken = byJoinToken(csrs)
  const pending = (byToken.get(tokenId ?? '') ?? []).filter((csr) => !verdictOf(csr))
  let join = open
  if (isFlood(pending, join)) return endFlood(ctx, join)
  for (const csr of pending.slice(0, CSRS_PER_CALL))
    if (isOpenWith(join, tokenId)) join = await decideCsr(ctx, pass, join, csr, node)
  await stopOthersFlood(ctx, byToken)

  if (!isOpenWith(join, tokenId) || !isKeyOverdue(join, ctx.now())) return join
  return closeJoin(ctx, join, {
    quiet: true,
    state: 'expired',
    event: 'the machine has a new key, which needs a new token',
  })
}
