import { succeeded } from '../lab/index.ts'
import { type Figure, megabytes, milliseconds, rate, sideBySide } from './measure.ts'
import { JOINS, type Stand } from './stand.ts'

const AT_ONCE = 32
/** Repeats a revocation until it is complete, as the command does. */
const revoking = (stand: Stand, { name }) =>
  milliseconds(async () => {
    for (let calls = 0; calls < 1000; calls++)
      if ((await stand.admin('POST', `/grants/${name}/revoke`, {})).complete) return
    throw new Error('The revocation never completed')
  })

const revocationFigure = (what: string, slice: number, times): Figure => ({
  measure: `revoking a grant with ${10 * slice} ${what}`,
  value: times.large,
  unit: 'ms',
  beside: { name: `with ${slice}`, value: times.small },
  atMost: 12,
})

export async function burst(stand: Stand, scaled): Promise<Figure[]> {
  const { join, kubejoin } = stand
  const slice = scaled(500)
  const [small, large, crowd] = [await stand.grant(), await stand.grant(), await stand.grant()]
  await rate(slice, AT_ONCE, () => join(small))

  // A listing by label reads every record. So the small grant goes first, or it would pay for the large one's as well.
  const repeatedly = async (grant) => (await sideBySide(5, { grant: () => revoking(stand, grant) })).grant
  const smallMs = await repeatedly(small)

  const rates = []
  const memory = []
  for (let tenth = 0; tenth < 10; tenth++) {
    rates.push(await rate(slice, AT_ONCE, () => join(large)))
    memory.push(megabytes(kubejoin.pid(), 'VmRSS'))
  }
  const peak = megabytes(kubejoin.pid(), 'VmHWM')
  await rate(slice, slice, () => stand.credential(crowd))
  const times = { small: smallMs, large: await repeatedly(large) }
  await stand.admin('POST', '/sweep', {})

  return [
    {
      measure: `whole joins, the last ${slice} of ${10 * slice}`,
      value: rates[9],
      unit: '/s',
      beside: { name: `the first ${slice}`, value: rates[0] },
      atLeast: 0.8,
    },
    revocationFigure('joined nodes', slice, times),
    { measure: `peak memory of serve, through ${10 * slice} joins`, value: peak, unit: 'MB', atMost: 200 },
    {
      measure: `the same after ${slice} connections at once, five revocations and a sweep`,
      value: megabytes(kubejoin.pid(), 'VmHWM'),
      unit: 'MB',
      atMost: 200,
    },
    {
      measure: `memory of serve after ${10 * slice} joins`,
      value: memory[9],
      unit: 'MB',
      beside: { name: `after ${5 * slice}`, value: memory[4] },
      atMost: 1.1,
    },
  ]
}

/** The costly kind of revocation: every join still has a token to delete. Each turn starts with no other record. */
export async function revocation(stand: Stand, scaled): Promise<Figure[]> {
  const slice = scaled(500)
  const filled = async (count: number) => {
    await succeeded(stand.cluster('DELETE', JOINS))
    const grant = await stand.grant()
    await rate(count, AT_ONCE, () => stand.credential(grant))
    return grant
  }
  const revokingNew = (count: number) => async () => revoking(stand, await filled(count))
  const profile = async (count: number) => {
    const grant = await filled(count)
    return stand.cpuFor(`revoking one of ${count}`, count, () => revoking(stand, grant))
  }
  await revokingNew(slice)()
  const times = await sideBySide(3, { small: revokingNew(slice), large: revokingNew(10 * slice) })
  return [revocationFigure('live tokens', slice, times), ...(await profile(slice)), ...(await profile(10 * slice))]
}
