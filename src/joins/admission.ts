// A machine that needs its grant's secrets, or its inventory entry, is admitted before it prepares itself. It passes
// every check that a token needs, but gets no token, and holds no name or place while it installs.

import type { Pass } from '../auth/passes.ts'
import { checkPassToJoin } from '../auth/working-pass.ts'
import type { Context } from '../cluster/context.ts'
import { readSecrets } from '../cluster/secrets.ts'
import type { Grant } from '../model/grant.ts'
import { isOpen, isTrusted, type Join } from '../model/join.ts'
import { forAdmission, listReferences, nameOfReference, referencesIn } from '../model/secrets.ts'
import { refuseIfFull } from './claims/capacity.ts'
import { freeClaims } from './claims/leases.ts'
import { takeName } from './claims/name.ts'
import { spendGrant, spendIdentity } from './claims/single-use.ts'
import type { JoinRequest, Machine } from './identify.ts'
import type { Recorded, TokenRequest } from './issue.ts'
import { checkRequest, recordJoin, takeClaims, throwRefusal } from './issue.ts'
import { awaitApproval, needsApproval } from './manual-approval.ts'
import { joinRevoked } from './mint.ts'
import { limitPending } from './pending-limit.ts'
import { advance } from './record.ts'
import { takeNameBack } from './reimaged.ts'
import { TRANSITIONS } from './state.ts'

export type Admitted = { join: Join; machine: Machine } & (
  | { pending: string }
  | { grant: Grant; references: string[]; values: Map<string, Buffer> }
)

export async function admitMachine(ctx: Context, pass: Pass, asked: JoinRequest): Promise<Admitted> {
  const request = await checkRequest(ctx, pass, asked)
  const { machine } = request
  const { grant } = request.admission
  const recorded = await recordJoin(ctx, request, { wantsToken: false })
  if (needsApproval(grant, machine, recorded.join))
    return { ...(await awaitApproval(ctx, recorded.join, machine)), machine }
  if (recorded.isNew) await limitPending(ctx, pass.grantUid)

  // A Secret that another tool syncs may be on its way, so the machine waits for it.
  const { values, faults } = await readSecrets(ctx.cluster, forAdmission(grant.spec))
  if (faults.length > 0) return { join: recorded.join, machine, pending: faults.join(' ') }

  await checkClaims(ctx, request, recorded)
  // The record comes before the values, so that `inspect` finds every machine that got one.
  const references = referencesIn(forAdmission(grant.spec)).map(nameOfReference)
  const join = await advance(ctx, recorded.join, TRANSITIONS.passChecks(machine.spec, references))
  if (join.status.state === 'revoked' || join.status.released) throw joinRevoked()
  // A revocation, freeze or eviction that has returned by now stops the values too.
  const { refuseEvicted } = await checkPassToJoin(ctx, pass)
  refuseEvicted(machine.spec.nodeName)
  return { join, machine, grant, references: listReferences(grant.spec), values }
}

/** Spends what can be used only once, and makes sure that the join could have its name and a place now. */
async function checkClaims(ctx: Context, request: TokenRequest, recorded: Recorded): Promise<void> {
  const { grant, refuseEvicted } = request.admission
  const { join } = recorded
  if (isTrusted(join)) return
  // A join is open before it has its claims, so being open shows nothing.
  if (isOpen(join)) return void (await takeClaims(ctx, request, recorded))
  try {
    const node = await takeNameBack(ctx, join, request.machine.spec.tpmKey, recorded.node)
    for (const identity of request.machine.identities) await spendIdentity(ctx, identity, join, refuseEvicted)
    await takeName(ctx, request.admission, join, node)
    await freeClaims(ctx, join)
    await refuseIfFull(ctx, grant)
    await spendGrant(ctx, grant, join)
  } catch (error) {
    await throwRefusal(ctx, join, error)
  }
}
