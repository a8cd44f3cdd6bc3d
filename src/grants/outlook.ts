// How long each grant has left, and how much room.
import { isRevoked } from '../auth/grants.ts'
import type { Cluster } from '../cluster/cluster.ts'
import { GrantSpec } from '../distributions/grant-spec.ts'
import { DAY } from '../lib/time.ts'
import { grantIdOf, type StoredGrant } from '../model/grant.ts'
import { HOLDS_PLACE } from '../model/join.ts'

/** How long before a grant expires the doctor and the webhook speak up. */
export const EXPIRY_NOTICE = 7 * DAY

/** The spec of a grant that machines may still need. One that has expired counts, as its user-data is still in use. */
export const specInUse = (grant: StoredGrant) =>
  isRevoked(grant) || grant.status?.spent ? undefined : GrantSpec.safeParse(grant.spec).data

/** In milliseconds since the epoch. Undefined for a grant whose expiry does not matter, or that has none. */
export const expiryOf = (grant: StoredGrant) => Date.parse(specInUse(grant)?.expiresAt ?? '') || undefined

export interface Outlook {
  name: string
  expiry?: number
  /** Only for a grant with `maxNodes`. */
  freePlaces?: number
}

export async function readOutlooks(cluster: Cluster): Promise<Outlook[]> {
  const grants = await cluster.grants.list()
  const free = new Map(grants.map((grant) => [grantIdOf(grant), specInUse(grant)?.maxNodes]))
  // Joins are counted, and not their Leases, which lag behind a change of maxNodes.
  if ([...free.values()].some(Boolean))
    for await (const { spec } of cluster.joins.each({ labels: HOLDS_PLACE })) {
      const places = free.get(spec.grantUid)
      if (places) free.set(spec.grantUid, places - 1)
    }
  return grants.map((grant) => ({
    name: grant.metadata.name,
    expiry: expiryOf(grant),
    freePlaces: free.get(grantIdOf(grant)),
  }))
}
