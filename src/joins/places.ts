// A grant with maxNodes N has places 0 to N-1, each a create-if-absent claim, so the cap is exact across instances.
// Spreading joins over the places avoids the contention of a shared counter.
import { randomInt } from 'node:crypto'
import { sha256Hex } from '../cluster/certificates.ts'
import { LABEL } from '../cluster/names.ts'
import type { Lease } from '../cluster/objects.ts'
import type { Grant } from '../cluster/resources/grant.ts'
import type { Join } from '../cluster/resources/join.ts'
import type { Context } from '../context.ts'
import { Problem } from '../problems.ts'
import { claimFor, deleteClaim, isHeldBy } from './claims.ts'
import { reclaim } from './reclaim.ts'

const BLIND_TRIES = 3
const LISTINGS = 8
const TRIES_PER_LISTING = 4
const RECLAIMS = 10

export type CappedGrant = Grant & { spec: { maxNodes: number } }
export const isCapped = (grant: Grant): grant is CappedGrant => grant.spec.maxNodes !== undefined

export const grantFull = ({ metadata: { name }, spec }: CappedGrant) =>
  new Problem(
    'grant_full',
    `All ${spec.maxNodes} places of grant "${name}" are taken. Free one with: kubejoin node remove NAME, or add more with: kubejoin grant edit ${name} --max-nodes N`,
  )

const numberOf = ({ metadata: { name } }: Lease) => Number(name.slice(name.lastIndexOf('-') + 1))

const within = (grant: CappedGrant) => (place: Lease) => numberOf(place) < grant.spec.maxNodes

export async function takenPlaces(ctx: Context, grant: CappedGrant): Promise<Lease[]> {
  const labels = `${LABEL.claim}=place,${LABEL.grantUid}=${grant.metadata.uid}`
  return (await ctx.cluster.shared(labels, () => ctx.cluster.claims.list({ labels }))).filter(within(grant))
}

/** The numbers of the free places. When there are none, it looks at a few taken ones for a holder that has left. */
export async function freePlaces(ctx: Context, grant: CappedGrant): Promise<number[]> {
  const places = await takenPlaces(ctx, grant)
  const taken = new Set(places.map(numberOf))
  const free = Array.from({ length: grant.spec.maxNodes }, (_, number) => number).filter((number) => !taken.has(number))
  if (free.length > 0) return free
  return ctx.cluster.shared(`reclaim/${grant.metadata.uid}/${grant.spec.maxNodes}`, async () => {
    const start = randomInt(places.length)
    const sample = [...places.slice(start), ...places.slice(0, start)].slice(0, RECLAIMS)
    const holders = await Promise.all(sample.map((place) => reclaim(ctx, place)))
    return sample.filter((_, index) => !holders[index]).map(numberOf)
  })
}

/** Whether the join has a place. Simultaneous retries or a lowered cap may leave it several: only the lowest is kept. */
async function keepOnePlace(ctx: Context, grant: CappedGrant, join: Join): Promise<boolean> {
  const claims = await ctx.cluster.claims.list({ labels: `${LABEL.claim}=place,${LABEL.join}=${join.metadata.name}` })
  const [kept, ...extra] = claims.filter((place) => isHeldBy(place, join)).sort((a, b) => numberOf(a) - numberOf(b))
  await Promise.all(extra.map((place) => deleteClaim(ctx, place)))
  return kept !== undefined && within(grant)(kept)
}

/** Gives the join a place, or returns false if the grant is full. `isNew` says that it cannot have one already. */
export async function seat(ctx: Context, grant: CappedGrant, join: Join, isNew: boolean): Promise<boolean> {
  if (!isNew && (await keepOnePlace(ctx, grant, join))) return true
  const { claims } = ctx.cluster
  // The order of tries follows from the join's id, so that simultaneous retries meet at the same place.
  const pick = (turn: number, among: number) =>
    Number.parseInt(sha256Hex(`${join.metadata.name}/${turn}`).slice(0, 8), 16) % among
  const take = async (number: number) => {
    const name = `place-${grant.metadata.uid}-${number}`
    return Boolean(await claims.create(claimFor('place', name, join))) || isHeldBy(await claims.get(name), join)
  }

  for (let turn = 0; turn < Math.min(BLIND_TRIES, grant.spec.maxNodes); turn++)
    if (await take(pick(turn, grant.spec.maxNodes))) return isNew || keepOnePlace(ctx, grant, join)

  for (let listing = 0; listing < LISTINGS; listing++) {
    const free = [...(await freePlaces(ctx, grant))]
    if (free.length === 0) return keepOnePlace(ctx, grant, join)
    for (let turn = 0; turn < TRIES_PER_LISTING && free.length > 0; turn++) {
      const [number = 0] = free.splice(pick(turn, free.length), 1)
      if (await take(number)) return keepOnePlace(ctx, grant, join)
    }
  }
  throw new Problem(
    'overloaded',
    `Too many machines are competing for the last places of grant "${grant.metadata.name}". Try again.`,
  )
}
