// Shares one process among its callers. Each grant is a party, as are the admins, and all callers with no credential.
import { ANONYMOUS, type Caller } from '../../api/options.ts'
import { Problem } from '../../lib/problems.ts'
import { SECOND } from '../../lib/time.ts'

/** How many requests of one party start without waiting: while it has the service to itself, and beside a grant. */
export const AT_ONCE = { alone: 16, sharing: 4, anonymous: 8 }
/** Beyond those, one starts this often, so that requests which wait for a slow provider do not stop their party. */
export const PACE_MS = 30
/** How long after a grant's last request the other parties leave room for its next. */
export const LINGER_MS = 3 * SECOND
/** The part of the capacity that callers with no credential can fill with bodies that have not arrived. */
const ANONYMOUS_PART = 1 / 8

interface Place {
  lane: Lane
  start(): void
  refuse(): void
}

/** One party's requests. Each is in one of the three sets, which have their oldest first. */
interface Lane {
  name: string
  reading: Set<Place>
  waiting: Set<Place>
  running: Set<Place>
  pace?: NodeJS.Timeout
}

/** One request's way through the queue. `leave` must be called once it has been answered. */
export type Ticket = Required<Pick<Caller, 'takeTurn'>> & { leave(): void }

export const overloaded = () => new Problem('overloaded', 'Too many requests are running. Try again shortly.')

const sizeOf = ({ reading, waiting, running }: Lane) => reading.size + waiting.size + running.size
const oldest = (places: Set<Place>) => places.values().next().value

/** Holds up to `capacity` requests. `onShed` is called for each one that is turned away. */
export function createQueue(capacity: number, onShed: () => void) {
  const lanes = new Map<string, Lane>()
  let size = 0
  let lastGrant = ''
  let grantAt = Number.NEGATIVE_INFINITY
  let otherGrantAt = Number.NEGATIVE_INFINITY

  function noteGrant(name: string) {
    if (name !== lastGrant) otherGrantAt = grantAt
    lastGrant = name
    grantAt = Date.now()
  }

  function limitOf({ name }: Lane): number {
    if (name === ANONYMOUS) return AT_ONCE.anonymous
    const isSharing = Date.now() - (name === lastGrant ? otherGrantAt : grantAt) < LINGER_MS
    return isSharing ? AT_ONCE.sharing : AT_ONCE.alone
  }

  function startNext(lane: Lane, isOverdue = false): void {
    const next = oldest(lane.waiting)
    if (next && (isOverdue || lane.running.size < limitOf(lane))) {
      lane.waiting.delete(next)
      lane.running.add(next)
      next.start()
      clearTimeout(lane.pace)
      lane.pace = undefined
      startNext(lane)
    } else if (next) lane.pace ??= setTimeout(startOverdue, PACE_MS, lane)
  }

  function startOverdue(lane: Lane): void {
    lane.pace = undefined
    startNext(lane, true)
  }

  function remove(place: Place): void {
    const { lane } = place
    if (![lane.reading, lane.waiting, lane.running].some((set) => set.delete(place))) return
    size--
    if (sizeOf(lane) === 0) lanes.delete(lane.name)
    else startNext(lane)
  }

  /** The request that gives way to a new one of this party: a slow body if there is one, and never one that runs. */
  function displacedBy(lane: Lane): Place | undefined {
    const [largest] = [...lanes.values()]
      .filter((other) => other.running.size < sizeOf(other) && sizeOf(other) > sizeOf(lane) + 1)
      .sort((a, b) => sizeOf(b) - sizeOf(a))
    return largest && (oldest(largest.reading) ?? [...largest.waiting].at(-1))
  }

  function enter(place: Place): boolean {
    const { lane } = place
    // The oldest gives way, and not the newest, so that slow bodies cannot keep out a sign-in or OpenStack's Nova.
    if (lane.name === ANONYMOUS && lane.reading.size >= capacity * ANONYMOUS_PART) oldest(lane.reading)?.refuse()
    if (size >= capacity) displacedBy(lane)?.refuse()
    if (size >= capacity) return false
    lanes.set(lane.name, lane)
    lane.reading.add(place)
    size++
    return true
  }

  return {
    size: () => size,
    ticket(): Ticket {
      let held: Place | undefined
      const leave = () => held && remove(held)
      const takeTurn: Ticket['takeTurn'] = ({ name, isGrant }, read) =>
        new Promise((resolve, reject) => {
          leave()
          if (isGrant) noteGrant(name)
          const lane = lanes.get(name) ?? { name, reading: new Set(), waiting: new Set(), running: new Set() }
          const input = read()
          const place: Place = {
            lane,
            start: () => resolve(input),
            refuse() {
              remove(place)
              onShed()
              reject(overloaded())
            },
          }
          held = place
          if (!enter(place)) place.refuse()
          input.then(() => {
            if (!lane.reading.delete(place)) return
            lane.waiting.add(place)
            startNext(lane)
          }, reject)
        })
      return { takeTurn, leave }
    },
  }
}
