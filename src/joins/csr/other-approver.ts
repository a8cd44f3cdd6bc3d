// kubejoin labels each CSR as it approves it. So an approved CSR of a join token that has no label was approved by someone else.

import type { Context } from '../../cluster/context.ts'
import { recordEvent } from '../../cluster/events.ts'
import { STATE, updateState } from '../../cluster/state.ts'
import type { Csr } from '../../kube/objects.ts'
import { oneLine } from '../../lib/text.ts'
import { timestamp } from '../../lib/time.ts'
import type { Join } from '../../model/join.ts'
import { KUBELET_CLIENT_SIGNER } from '../../model/names.ts'
import { closeJoin } from '../close.ts'
import { joinWithToken } from '../find.ts'
import { advance, auditFieldsOf, tokenIdOf } from '../record.ts'
import { TRANSITIONS } from '../state.ts'
import { isApproved, joinTokenOf, markSeen, UNHANDLED } from './decisions.ts'
import { MAX_CERTIFICATES } from './one-key.ts'

const NAMES_KEPT = 100
/** Stands for the name in a request that kubejoin cannot read, or that is not for a node. */
const UNKNOWN_NAME = '?'

/** From here on every answer says `pinned: false`, and the doctor fails, until an admin has dealt with it. */
async function raiseAlarm(ctx: Context, name: string, csr: Csr, join: Join | undefined): Promise<void> {
  const seen = { name, grant: join?.spec.grant }
  await updateState(ctx.cluster, ({ otherApprover, ...state }) => {
    const others = (otherApprover?.names ?? []).filter((one) => one.name !== name || one.grant !== seen.grant)
    const at = otherApprover?.at ?? timestamp(ctx.now())
    return { ...state, otherApprover: { at, names: [...others, seen].slice(-NAMES_KEPT) } }
  })
  const detail = `Another approver gave token ${joinTokenOf(csr)} a certificate for node "${name}" (CSR ${csr.metadata.name})`
  ctx.audit('csr.other-approver', 'refused', { ...(join && auditFieldsOf(join)), detail })
  await recordEvent(ctx, { ...STATE, pool: 'other-approver' }, 'OtherApprover', detail, 'Warning')
}

/** The certificate that someone else approved, and whether it raises the alarm. It only reads. */
export async function readApproval(found: Join | undefined, csr: Csr) {
  const { readRequest } = await import('./request.ts')
  const own = found?.spec.nodeName ?? ''
  const { key, names } = readRequest(csr, own)
  const other = names.length > 0 ? names.find((name) => name !== own) : UNKNOWN_NAME
  const nodeName = other === undefined ? undefined : oneLine(other).slice(0, 253)
  const certificate = {
    csr: csr.metadata.name,
    key,
    tokenId: joinTokenOf(csr),
    nodeName,
    at: csr.metadata.creationTimestamp,
  }
  // An unpinned token is already known to get certificates under any name, so it raises no alarm.
  return { certificate, strayName: found?.status.pinned === false ? undefined : nodeName }
}

/** Records a certificate that someone else approved. One for another name than the join's also ends the join. */
export async function noteApproval<Found extends Join | undefined>(ctx: Context, found: Found, csr: Csr) {
  const { certificate, strayName } = await readApproval(found, csr)
  const { nodeName } = certificate
  if (strayName !== undefined) await raiseAlarm(ctx, strayName, csr, found)
  let join = found && (await advance(ctx, found, TRANSITIONS.noteCertificate(certificate)))
  if (join && nodeName !== undefined) {
    const failure = `Another approver gave this join's token a certificate for node "${nodeName}". Run: kubejoin doctor`
    join = await closeJoin(ctx, join, {
      state: 'failed',
      failure,
      event: `its token got a certificate for "${nodeName}"`,
    })
  }
  // The service may write to the CSRs of one signer only.
  await (csr.spec.signerName === KUBELET_CLIENT_SIGNER
    ? markSeen(ctx, csr)
    : ctx.cluster.csrs.delete(csr.metadata.name))
  return join as Found
}

/** Records the certificates that another approver gave to this join's token, among these CSRs. */
export async function noteApprovalsOf(ctx: Context, found: Join, csrs: Csr[]): Promise<Join> {
  let join = found
  const approved = csrs.filter((csr) => isApproved(csr) && joinTokenOf(csr) === tokenIdOf(found))
  for (const csr of approved.slice(0, MAX_CERTIFICATES)) join = await noteApproval(ctx, join, csr)
  return join
}

/** Records every certificate that another approver gave to a join token, from a fresh listing. True if there was any. */
export async function noteApprovals(ctx: Context): Promise<boolean> {
  let any = false
  for await (const csr of ctx.cluster.csrs.each({
    fields: `spec.signerName=${KUBELET_CLIENT_SIGNER}`,
    labels: UNHANDLED,
  })) {
    const tokenId = joinTokenOf(csr)
    if (!tokenId || !isApproved(csr)) continue
    await noteApproval(ctx, await joinWithToken(ctx, tokenId), csr)
    any = true
  }
  return any
}
