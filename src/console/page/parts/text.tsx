// Small values, as people read them.
import type { ComponentChildren } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Act } from '../../../lib/fields.ts'
import { DAY, HOUR, MINUTE, NEVER, SECOND } from '../../../lib/time.ts'
import { linkTo } from '../address.ts'

export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'plain'

const STATES: Record<Exclude<Tone, 'plain'>, string[]> = {
  good: ['joined', 'active', 'live', 'ready', 'ok'],
  busy: ['issued', 'approved'],
  warn: ['waiting', 'warning', 'paused', 'missing', 'not ready', 'cordoned', 'unlisted', 'grant-deleted'],
  bad: ['failed', 'expired', 'invalid', 'copied', 'refused', 'evicted', 'grant-revoked', 'returned'],
}

export const toneOf = (state: string) => Object.entries(STATES).find(([, all]) => all.includes(state))?.[0] ?? 'plain'

/** The word always stands beside its colour. */
export const Badge = ({ state, tone }: { state: string; tone?: Tone }) => (
  <span class={`badge ${tone ?? toneOf(state)}`}>{state}</span>
)

export const number = (value: number) => value.toLocaleString('en')
export const counted = (value: number, noun: string) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`

const UNITS = [
  ['day', DAY],
  ['hour', HOUR],
  ['minute', MINUTE],
] as const
const RELATIVE = new Intl.RelativeTimeFormat('en')

/** The present time. The component is drawn again every few seconds. */
export function useNow(): number {
  const [, tick] = useState(0)
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 5 * SECOND)
    return () => clearInterval(timer)
  }, [])
  return Date.now()
}

export const clockTime = (at: number | string) => new Date(at).toLocaleTimeString('en', { hourCycle: 'h23' })

export function Time({ at }: { at: string }) {
  const now = useNow()
  if (at === NEVER) return <>{at}</>
  const ahead = Date.parse(at) - now
  const [unit, length] = UNITS.find(([, ms]) => Math.abs(ahead) >= 1.5 * ms) ?? (['second', SECOND] as const)
  return (
    <time dateTime={at} title={at}>
      {Math.abs(ahead) < 5 * SECOND ? 'just now' : RELATIVE.format(Math.round(ahead / length), unit)}
    </time>
  )
}

export const Done = ({ act }: { act: Act }) => (
  <>
    By {act.by}, <Time at={act.at} />
    {act.reason ? `: ${act.reason}` : '.'}
  </>
)

/** Leaves out whatever has no value. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl>
    {Object.entries(of).map(
      ([name, value]) =>
        (value || value === 0) && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
)

/** The page on which the console does what a command does. */
function pageFor(command: string) {
  const [, kind, name] =
    /^kubejoin (?:(grant|node|join) (?!list|create|update|retire)\S+|user-data) ([a-z0-9][-.a-z0-9]*)/.exec(command) ??
    []
  return name && <a href={linkTo(`${kind ?? 'grant'}s/${name}`)}>Open {name}</a>
}

/** The service's advice often ends with a command, which is set apart so that it is easy to copy. */
export function Advice({ text }: { text: string }) {
  const [, prose = text, command] = /^(.*?:) ((?:kubejoin|kubectl) .*[^.])$/s.exec(text) ?? []
  return (
    <span>
      {prose} {command && <code class="command">{command}</code>}
      {command && pageFor(command)}
    </span>
  )
}
