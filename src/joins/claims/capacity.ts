// A grant with maxNodes N has places 0 to N-1. Each is a claim that is created if it is absent, so the cap is exact across
// instances, with no shared counter to compete for. The search for a free number may guess wrong: then the create fails.

import { randomInt } from 'node:crypto'
import type { Context } from '../../cluster/context.ts'
import type { Lease } from '../../kube/objects.ts'
import { sha256Hex } from '../../lib/certificates.ts'
import { Problem } from '../../lib/problems.ts'
import { type Grant, grantIdOf, type StoredGrant } from '../../model/grant.ts'
import type { Join } from '../../model/join.ts'
import { HOLDS_PLACE, holdsPlace, isTrusted } from '../../model/join.ts'
import { LABEL } from '../../model/names.ts'
import { NOTES } from '../notes.ts'
import { findSpare, makeRoom } from '../outage.ts'
import { liveHolder, upToDate } from '../reconcile.ts'
import { advance } from '../record.ts'
import type { Claim } from './claim.ts'
import { claimFor, deleteClaim, holderOf, isHeldBy, nameClaim, placeClaim } from './leases.ts'

const GUESSES = 3
const LISTINGS = 8
const TRIES_PER_LISTING = 4
/** How many places of a full grant are checked for a holder that has left. */
const RECLAIMS = 10

type CappedGrant = Grant & { spec: { maxNodes: number } }
const isCapped = (grant: Grant): grant is CappedGrant => grant.spec.maxNodes !== undefined

const grantFull = ({ metadata: { name }, spec }: CappedGrant) =>
  new Problem(
    'grant_full',
    `All ${spec.maxNodes} places of grant "${name}" are taken. Free one with: kubejoin node remove NAME, or add more with: kubejoin grant edit ${name} --max-nodes N`,
  )

const numberOf = ({ metadata: { name } }: Lease) => Number(name.slice(name.lastIndexOf('-') + 1))

const isWithinCap = (grant: CappedGrant, place: Lease) => numberOf(place) < grant.spec.maxNodes

async function takenPlaces({ cluster }: Context, grant: CappedGrant): Promise<Lease[]> {
  const labels = `${LABEL.claim}=place,${LABEL.grantUid}=${grantIdOf(grant)}`
  return (await cluster.claims.list({ labels })).filter((place) => isWithinCap(grant, place))
}

function freeAmong(places: Lease[], grant: CappedGrant): number[] {
  const taken = new Set(places.map(numberOf))
  return Array.from({ length: grant.spec.maxNodes }, (_, number) => number).filter((one) => !taken.has(one))
}

/** Some of a full grant's places whose holders have left. */
async function leftAmong(ctx: Context, places: Lease[], options?: { dryRun?: boolean }): Promise<Lease[]> {
  const start = randomInt(places.length)
  const sample = [...places.slice(start), ...places.slice(0, start)].slice(0, RECLAIMS)
  const holders = await Promise.all(sample.map((place) => liveHolder(ctx, place, options)))
  return sample.filter((_, index) => !holders[index])
}

/** The numbers of the free places. When there are none, it frees some whose holders have left, or one whose Node is dead. */
const freePlaces = (ctx: Context, grant: CappedGrant): Promise<number[]> =>
  ctx.cluster.shared(`free/${grantIdOf(grant)}/${grant.spec.maxNodes}`, async () => {
    const places = await takenPlaces(ctx, grant)
    const free = freeAmong(places, grant)
    if (free.length > 0) return free
    const left = await leftAmong(ctx, places)
    await Promise.all(left.map((place) => deleteClaim(ctx, place)))
    if (left.length > 0) return left.map(numberOf)
    return (await makeRoom(ctx, grant)) ? freeAmong(await takenPlaces(ctx, grant), grant) : []
  })

/** Whether `freePlaces` would find a place, or a namesake that is displaced would leave one. It only reads. */
async function wouldFit(ctx: Context, grant: CappedGrant, nodeName: string): Promise<boolean> {
  const [places, namesake] = await Promise.all([takenPlaces(ctx, grant), ctx.cluster.claims.get(nameClaim(nodeName))])
  if (places.length < grant.spec.maxNodes) return true
  if (places.some(({ spec }) => spec.holderIdentity === namesake?.spec.holderIdentity)) return true
  return (await leftAmong(ctx, places, { dryRun: true })).length > 0 || (await findSpare(ctx, grant)) !== undefined
}

/** Whether the join has a place. Simultaneous retries or a lowered cap may leave it several, and only the lowest is kept. */
async function keepLowestPlace(ctx: Context, grant: CappedGrant, join: Join): Promise<boolean> {
  const claims = await ctx.cluster.claims.list({ labels: `${LABEL.claim}=place,${LABEL.join}=${join.metadata.name}` })
  const held = claims.filter((place) => isHeldBy(place, join)).sort((a, b) => numberOf(a) - numberOf(b))
  // The others may be places of an earlier grant of this name.
  const kept = held.find(({ metadata }) => metadata.labels?.[LABEL.grantUid] === grantIdOf(grant))
  await Promise.all(held.filter((place) => place !== kept).map((place) => deleteClaim(ctx, place)))
  return kept !== undefined && isWithinCap(grant, kept)
}

/** A listing of free places, and those of them that have not been tried since. */
interface Candidates {
  listing?: number[]
  untried: number[]
}

/** Near the cap most guesses miss, and a listing is costly. So the new joins of one instance share its last listing. */
async function sharedCandidates({ cluster }: Context, grant: CappedGrant): Promise<Candidates> {
  const all = await cluster.cache.get('free-places', async () => new Map<string, Candidates>())
  const key = `${grantIdOf(grant)}/${grant.spec.maxNodes}`
  const candidates = all.get(key) ?? { untried: [] }
  all.set(key, candidates)
  return candidates
}

/** Creates a claim on some free place. False if there is none. */
async function claimFreePlace(ctx: Context, grant: CappedGrant, join: Join, isNew: boolean): Promise<boolean> {
  const { claims } = ctx.cluster
  const { maxNodes } = grant.spec
  const candidates: Candidates = isNew ? await sharedCandidates(ctx, grant) : { untried: [] }
  // The order of tries follows from the join's id, so that simultaneous retries meet at the same place.
  const pick = (turn: number, among: number) =>
    Number.parseInt(sha256Hex(`${join.metadata.name}/${turn}`).slice(0, 8), 16) % among
  const draw = (turn: number) => candidates.untried.splice(pick(turn, candidates.untried.length), 1)[0]
  const take = async (number: number) => {
    const name = placeClaim(grantIdOf(grant), number)
    if (await claims.create(claimFor('place', name, join, grantIdOf(grant)))) return true
    return !isNew && isHeldBy(await claims.get(name), join)
  }

  for (let turn = 0; turn < Math.min(GUESSES, maxNodes); turn++)
    if (await take(draw(turn) ?? pick(turn, maxNodes))) return true

  for (let round = 0; round < LISTINGS; round++) {
    if (round > 0 || candidates.untried.length === 0) {
      const listing = await freePlaces(ctx, grant)
      if (listing.length === 0) return false
      if (candidates.listing !== listing) Object.assign(candidates, { listing, untried: [...listing] })
    }
    for (let turn = 0; turn < TRIES_PER_LISTING; turn++) {
      const number = draw(turn)
      if (number !== undefined && (await take(number))) return true
    }
  }
  throw new Problem(
    'overloaded',
    `Too many machines are competing for the last places of grant "${grant.metadata.name}". Try again.`,
  )
}

/**
 * Leaves the join with exactly one place, or returns false if the grant is full.
 *
 * Two requests for one join may each take a place. A retry first changes the join's record, then takes a place, and then
 * lists the join's places. The first request takes a place, and lists them only if the record has changed. So one of the
 * two sees both places, and a join with no retry needs no listing.
 */
async function holdOnePlace(ctx: Context, grant: CappedGrant, join: Join, isNew: boolean): Promise<boolean> {
  if (!isNew) {
    if (await keepLowestPlace(ctx, grant, join)) return true
    await advance(ctx, join, NOTES.lookForPlace())
  }
  if ((await claimFreePlace(ctx, grant, join, isNew)) && isNew) {
    const current = await ctx.cluster.joins.get(join.metadata.name)
    if (current?.metadata.resourceVersion === join.metadata.resourceVersion) return true
    // If the join has ended and lost its place, the mint finds that out and gives the real reason.
    await keepLowestPlace(ctx, grant, join)
    return true
  }
  return keepLowestPlace(ctx, grant, join)
}

/** Whether the join's attempt began before the grant's last edit, or under an earlier grant of the same name. */
export const predates = ({ spec, status }: Join, grant: Grant) =>
  spec.grantUid !== grantIdOf(grant) || (status.grantGeneration ?? 0) < (grant.metadata.generation ?? 1)

/** Makes the next mint count the grant's machines again. The mark is new each time, so a count in flight cannot clear it. */
export async function requestRecount({ cluster }: Context, name: string): Promise<void> {
  const grant = await cluster.grants.get(name)
  const mark = (current: StoredGrant) => ({
    ...current,
    status: { ...current.status, placesGeneration: -randomInt(1, 2 ** 31) },
  })
  if (grant) await cluster.grants.update(grant, mark, 'status')
}

/**
 * Earlier machines may have no place: after maxNodes is added or lowered, after the grant is deleted and applied again, or
 * after a Node comes back. They get theirs before any newcomer. False if they do not all fit.
 */
async function placeEarlierJoins(ctx: Context, grant: CappedGrant): Promise<boolean> {
  const { cluster } = ctx
  const placed = new Set((await takenPlaces(ctx, grant)).map((place) => place.spec.holderIdentity))
  let moves = 0
  for await (const found of cluster.joins.each({
    labels: `${LABEL.grant}=${grant.metadata.name},${HOLDS_PLACE}`,
  })) {
    // A deleted grant's tokens get no certificate any more.
    const counts = found.spec.grantUid === grantIdOf(grant) || isTrusted(found)
    if (!counts || !predates(found, grant) || placed.has(holderOf(found))) continue
    if (++moves > ctx.batchSize)
      throw new Problem(
        'overloaded',
        `Grant "${grant.metadata.name}" is being counted against its new maxNodes. Try again.`,
      )
    const join = await upToDate(ctx, found)
    if (holdsPlace(join) && !(await holdOnePlace(ctx, grant, join, false))) return false
  }
  const placesGeneration = grant.metadata.generation
  await cluster.grants.update(
    grant,
    (current) =>
      current.metadata.generation === placesGeneration &&
      current.status?.placesGeneration === grant.status?.placesGeneration
        ? { ...current, status: { ...current.status, placesGeneration } }
        : undefined,
    'status',
  )
  return true
}

/** Counts the join against the grant's maxNodes, if it has one. `isNew` says that this request began the attempt. */
export async function acquirePlace(ctx: Context, grant: Grant, join: Join, isNew: boolean): Promise<void> {
  if (!isCapped(grant)) return
  const { uid, generation } = grant.metadata
  const counted = grant.status?.placesGeneration
  const fits =
    counted === generation ||
    (await ctx.cluster.shared(`recount/${uid}/${generation}/${counted}`, () => placeEarlierJoins(ctx, grant)))
  // Lowering the cap turns away newcomers. It does not stop a machine that has its certificate.
  if (!fits && predates(join, grant) && join.status.trustedAt) return
  if (!(fits || predates(join, grant)) || !(await holdOnePlace(ctx, grant, join, isNew))) throw grantFull(grant)
}

const check: NonNullable<Claim['check']> = async (ctx, { grant, machine, dryRun }, join) => {
  if (!isCapped(grant) || (join && holdsPlace(join))) return
  const fits = dryRun ? await wouldFit(ctx, grant, machine.spec.nodeName) : (await freePlaces(ctx, grant)).length > 0
  if (!fits) throw grantFull(grant)
}

/** A machine that asks only for its inventory entry is given nothing secret, so it takes its place later, with its token. */
export const capacity: Claim = {
  check,
  acquire: (ctx, request, join, isNew) =>
    holdsPlace(join) ? acquirePlace(ctx, request.grant, join, isNew) : check(ctx, request, join),
}
