import { setTimeout as sleep } from 'node:timers/promises'
import { type Figure, median, milliseconds, rate } from './measure.ts'
import type { Stand } from './stand.ts'

/** So long that a request's time, divided by it, gives the request's rounds. */
const ROUND_TRIP = 1000
const CACHE_LASTS = 31_000

export async function calls(stand: Stand, scaled): Promise<Figure[]> {
  const grant = await stand.grant()
  const callsFor = async (count: number, atOnce: number) => {
    const before = await stand.callsSoFar()
    await rate(count, atOnce, () => stand.join(grant))
    return ((await stand.callsSoFar()) - before) / count
  }
  const together = await callsFor(scaled(160), 32)
  // The median leaves out the joins that met one of the service's timers, or needed a second poll.
  const alone = []
  while (alone.length < 21) alone.push(await callsFor(1, 1))

  const rounds = async () => {
    stand.relay.roundTrip = ROUND_TRIP
    const time = await milliseconds(() => stand.credential(grant))
    stand.relay.roundTrip = 0
    return Math.floor(time / ROUND_TRIP)
  }
  await sleep(CACHE_LASTS)
  // Opening a connection is not a round of calls, so an admin's reads open them first.
  await rate(64, 32, () => stand.admin('GET', `/grants/${grant.name}`))
  return [
    { measure: 'API calls for a whole join, alone', value: median(alone), unit: '', atMost: 22 },
    { measure: 'API calls for a whole join, 32 at once', value: together, unit: '' },
    { measure: 'rounds for a mint after a pause', value: await rounds(), unit: '', atMost: 5 },
    { measure: 'rounds for a warm mint', value: await rounds(), unit: '', atMost: 4 },
  ]
}
