import type { Cluster } from '../cluster/cluster.ts'
import { GrantSpec } from '../distributions/grant-spec.ts'
import { describeIssues, Problem } from '../lib/problems.ts'
import { hasPassed } from '../lib/time.ts'
import type { GRANT_STATES, Grant, StoredGrant } from '../model/grant.ts'
import { COPY_HAS_NO_PASSES, howToMendCopy, originalOf, revocationOf } from '../model/grant-copy.ts'
import { howToExtend } from '../model/lifetime.ts'

export const grantNotFound = (name: string) =>
  new Problem('not_found', `There is no grant "${name}". See them all with: kubejoin grant list`)

export async function findGrant(cluster: Cluster, name: string): Promise<StoredGrant> {
  const grant = await cluster.grants.get(name)
  if (!grant) throw grantNotFound(name)
  return grant
}

// Callers that share a read share its object, and so its validation.
const validated = new WeakMap<StoredGrant, Grant>()

/** A CRD's schema cannot say all that ours does, so a stored grant is checked again before it is used. */
export function validGrant(stored: StoredGrant): Grant {
  const known = validated.get(stored)
  if (known) return known
  const parsed = GrantSpec.safeParse(stored.spec)
  if (!parsed.success) {
    const { name } = stored.metadata
    throw new Problem(
      'grant_invalid',
      `Grant "${name}" is not valid: ${describeIssues(parsed.error.issues)}. Correct it and apply it again.`,
    )
  }
  const grant = { ...stored, spec: parsed.data }
  validated.set(stored, grant)
  return grant
}

export const isRevoked = (grant: StoredGrant) => Boolean(revocationOf(grant) || grant.metadata.deletionTimestamp)

export function stateOf(grant: StoredGrant, now: number): { state: (typeof GRANT_STATES)[number]; problem?: string } {
  if (isRevoked(grant)) return { state: 'revoked' }
  if (originalOf(grant)) return { state: 'copied', problem: grantIsCopy(grant.metadata.name).message }
  const parsed = GrantSpec.safeParse(grant.spec)
  if (!parsed.success) return { state: 'invalid', problem: describeIssues(parsed.error.issues) }
  if (hasPassed(parsed.data.expiresAt, now)) return { state: 'expired' }
  return { state: grant.status?.spent ? 'spent' : grant.status?.paused ? 'paused' : 'active' }
}

export const grantRevoked = (name: string) =>
  new Problem('grant_revoked', `Grant "${name}" was revoked or deleted. Use the user-data of a new grant.`)

export const grantIsCopy = (name: string) =>
  new Problem('grant_invalid', `Grant "${name}" ${COPY_HAS_NO_PASSES}. ${howToMendCopy(name)}`)

/** The grant, if it is valid and not revoked. Once it has expired it takes no more machines, but still updates its nodes. */
export function unrevokedGrant(stored: StoredGrant): Grant {
  if (isRevoked(stored)) throw grantRevoked(stored.metadata.name)
  if (originalOf(stored)) throw grantIsCopy(stored.metadata.name)
  return validGrant(stored)
}

/** The grant, if it is valid, not revoked and not expired. */
export function liveGrant(stored: StoredGrant, now: number): Grant {
  const { name } = stored.metadata
  const grant = unrevokedGrant(stored)
  if (hasPassed(grant.spec.expiresAt, now))
    throw new Problem(
      'grant_expired',
      `Grant "${name}" expired at ${grant.spec.expiresAt}. Extend it with: ${howToExtend(grant)}`,
    )
  return grant
}
