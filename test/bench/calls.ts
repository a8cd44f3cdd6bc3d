import { setTimeout as sleep } from 'node:timers/promises'
import { type Figure, median, milliseconds, rate } from './measure.ts'
import type { Stand } from './stand.ts'

/** So long that a request's time, divided by it, gives the request's rounds. */
const ROUND_TRIP = 1000
const CACHE_LASTS = 31_000

/** The API server's own account of its time, in milliseconds so far, by verb and resource and by admission policy. */
async function timeSpent({ cluster }: Stand): Promise<Map<string, number>> {
  const { body } = await cluster('GET', '/metrics')
  const spent = new Map<string, number>()
  const series = /^apiserver_(?:request|validating_admission_policy_check)_duration_seconds_sum\{(.*)\} (\S+)/gm
  for (const [, labels, seconds] of body.matchAll(series)) {
    const label = (name: string) => new RegExp(`\\b${name}="([^"]*)"`).exec(labels)?.[1]
    const key = label('policy') ? `policy ${label('policy')}` : `${label('verb')} ${label('resource')}`
    if (!key.startsWith('WATCH')) spent.set(key, (spent.get(key) ?? 0) + 1000 * Number(seconds))
  }
  return spent
}

/** Where the API server's time goes, for credentials that are asked for one at a time. */
async function profile(stand: Stand, grant, count: number): Promise<Figure[]> {
  const before = await timeSpent(stand)
  await rate(count, 1, () => stand.credential(grant))
  return [...(await timeSpent(stand))]
    .map(([key, ms]) => ({
      measure: `time for a credential: ${key}`,
      value: (ms - (before.get(key) ?? 0)) / count,
      unit: 'ms',
    }))
    .filter(({ value }) => value >= 0.1)
    .sort((a, b) => b.value - a.value)
}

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

  const spent = await profile(stand, grant, scaled(200))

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
    ...spent,
  ]
}
