// What can be used only once: a single-use grant, and a machine's identity.
import { sha256Hex } from '../cluster/certificates.ts'
import { GROUP } from '../cluster/names.ts'
import type { Grant, StoredGrant } from '../cluster/resources/grant.ts'
import type { Join } from '../cluster/resources/join.ts'
import type { Context } from '../context.ts'
import { grantRevoked } from '../grants/read.ts'
import type { Identity } from '../identity/proofs/index.ts'
import { Problem } from '../problems.ts'
import { timestamp } from '../time.ts'
import { claimFor, joinIdOf } from './claims.ts'

/** On a proof's claim: until when the proof could be replayed, so that the claim must be kept. */
export const VALID_UNTIL = `${GROUP}/valid-until`

/** A spent grant stays spent, even if `singleUse` is later taken out of its spec. */
export function refuseIfSpent(grant: StoredGrant, joinId: string): void {
  const spent = grant.status?.spent
  if (!spent || spent.join === joinId) return
  const { name } = grant.metadata
  const detail = `Grant "${name}" is for one machine, and "${spent.nodeName}" used it at ${spent.at}. Make another with: kubejoin grant create NEW --like ${name}`
  throw new Problem('grant_full', detail, { final: true })
}

export async function spendGrant(ctx: Context, grant: Grant, join: Join): Promise<void> {
  if (!grant.spec.singleUse) return
  const spent = { at: timestamp(ctx.now()), join: join.metadata.name, nodeName: join.spec.nodeName }
  const saved = await ctx.cluster.grants.update(
    grant,
    (current) => (current.status?.spent ? undefined : { ...current, status: { ...current.status, spent } }),
    'status',
  )
  if (!saved) throw grantRevoked(grant.metadata.name)
  refuseIfSpent(saved, spent.join)
}

export async function spendIdentity(ctx: Context, { subject, validUntil }: Identity, join: Join): Promise<void> {
  const claim = claimFor('proof', `proof-${sha256Hex(subject).slice(0, 40)}`, join)
  const annotations = { [VALID_UNTIL]: validUntil }
  const held =
    (await ctx.cluster.claims.create({ ...claim, metadata: { ...claim.metadata, annotations } })) ??
    (await ctx.cluster.claims.get(claim.metadata.name))
  if (held && joinIdOf(held) === join.metadata.name) return
  throw new Problem(
    'invalid_proof',
    `${subject} has been used for another join, and one identity joins one machine. Launch a new machine.`,
  )
}
