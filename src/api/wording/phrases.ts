import { DAY, HOUR, MINUTE, NEVER, SECOND } from '../../lib/time.ts'

export const count = (n: number, noun: string) => `${n} ${noun}${n === 1 ? '' : 's'}`

const UNITS = Object.entries({ d: DAY, h: HOUR, m: MINUTE })

/** Such as `in 30d` or `5m ago`. */
export function relative(time: string, now = Date.now()): string {
  if (time === NEVER) return time
  const ahead = Date.parse(time) - now
  if (Number.isNaN(ahead)) return 'unknown'
  const [unit, size] = UNITS.find(([, size]) => Math.abs(ahead) >= 2 * size) ?? ['s', SECOND]
  const span = `${Math.round(Math.abs(ahead) / size)}${unit}`
  return ahead > 0 ? `in ${span}` : `${span} ago`
}

export const when = (time: string | undefined) => (time && time !== NEVER ? `${time} (${relative(time)})` : time)

export const describeExpiry = (time: string) => (time === NEVER ? 'It never expires.' : `It expires at ${when(time)}.`)

export const worksUntil = (time: string) => `works until ${time === NEVER ? 'it is revoked' : when(time)}`

export const describeAct = (act?: { at: string; by: string; reason?: string }) =>
  act && `${act.at} by ${act.by}${act.reason ? `: ${act.reason}` : ''}`
