// A name's or a place's Lease holds its join's uid, which a restore changes. So these are made afresh from the joins.
import type { Cluster } from '../../cluster/cluster.ts'
import { claimFor, holderOf, nameClaim, placeClaim } from '../../joins/claims/leases.ts'
import type { Draft } from '../../kube/collection.ts'
import type { Lease } from '../../kube/objects.ts'
import { holdsPlace, isTrusted, type Join } from '../../model/join.ts'
import { LABEL } from '../../model/names.ts'
import { byName, draftOf, missingFrom, readPart } from '../contents.ts'
import { eachWithProgress, type Progress } from '../progress.ts'

export interface Cap {
  grant: string
  id: string
  maxNodes: number
}

/** Claims for those of a grant's machines that have no place, for as long as places are free. */
function placesFor({ id, maxNodes }: Cap, machines: Join[], holderAt: (claim: string) => string | undefined) {
  const places = Array.from({ length: maxNodes }, (_, number) => placeClaim(id, number))
  const placed = new Set(places.map(holderAt))
  const free = places.filter((place) => !holderAt(place))
  const unplaced = machines.filter((join) => !placed.has(holderOf(join)))
  return unplaced.flatMap((join, index) => (free[index] ? [claimFor('place', free[index], join, id)] : []))
}

export async function restoreNamesAndPlaces({ claims, joins }: Cluster, caps: Cap[], progress: Progress) {
  // Claims are listed first. Each was made after its join, so one whose holder the later listing lacks is stale.
  const found = byName(await claims.list({ labels: `${LABEL.claim} in (name,place)` }))
  const holders = (await joins.list()).filter(holdsPlace)
  const identities = new Set(holders.map(holderOf))
  const holderAt = (claim: string) => {
    const identity = found.get(claim)?.spec.holderIdentity
    return identity && identities.has(identity) ? identity : undefined
  }
  const machines = holders.filter(isTrusted)
  const wanted: Draft<Lease>[] = [
    ...machines.map((join) => claimFor('name', nameClaim(join.spec.nodeName), join)),
    ...caps.flatMap((cap) =>
      placesFor(
        cap,
        machines.filter(({ spec }) => spec.grant === cap.grant),
        holderAt,
      ),
    ),
  ].filter(({ metadata }) => !holderAt(metadata.name))
  await eachWithProgress(wanted, 'Restoring names and places', progress, async (claim) => {
    const stale = found.get(claim.metadata.name)
    if (stale) await claims.delete(stale.metadata.name, { uid: stale.metadata.uid })
    await claims.create(claim)
  })
}

/** A proof's Lease finds its join by name, so it is restored as it is. */
export async function restoreProofs(cluster: Cluster, saved: Lease[], progress: Progress): Promise<void> {
  const missing = missingFrom(await readPart(cluster, 'proofs', progress), saved)
  await eachWithProgress(missing, 'Restoring spent proofs', progress, (proof) => cluster.claims.create(draftOf(proof)))
}
