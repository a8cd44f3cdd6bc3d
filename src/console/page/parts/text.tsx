// Small values, as people read them.
import type { ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'
import type { Act } from '../../../lib/fields.ts'
import { DAY, HOUR, MINUTE, NEVER, SECOND } from '../../../lib/time.ts'

export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'plain'

const STATES: Record<Exclude<Tone, 'plain'>, string[]> = {
  good: ['joined', 'active', 'live', 'ready', 'ok'],
  busy: ['issued', 'approved'],
  warn: ['waiting', 'warning', 'paused', 'missing', 'not ready'],
  bad: ['failed', 'expired', 'invalid', 'copied', 'refused', 'evicted'],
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

export function Time({ at }: { at: string }) {
  if (at === NEVER) return <>{at}</>
  const ahead = Date.parse(at) - Date.now()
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
        value && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
)

const FIRST_NAMES = 10

/** A sentence and the names that it is about, or nothing if there are none. */
export function Names({ children, of }: { children: ComponentChildren; of: string[] }) {
  const [showsAll, setShowsAll] = useState(false)
  if (of.length === 0) return null
  const shown = of.toSorted().slice(0, showsAll ? undefined : FIRST_NAMES)
  return (
    <div>
      <p>{children}</p>
      <ul class="names">
        {shown.map((name) => (
          <li key={name}>{name}</li>
        ))}
      </ul>
      {of.length > FIRST_NAMES && (
        <button type="button" class="link" onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? 'Show fewer' : `Show all ${number(of.length)}`}
        </button>
      )}
    </div>
  )
}

/** The service's advice often ends with a command, which is set apart so that it is easy to copy. */
export function Advice({ text }: { text: string }) {
  const [, prose = text, command] = /^(.*?:) ((?:kubejoin|kubectl) .*[^.])$/s.exec(text) ?? []
  return (
    <span>
      {prose} {command && <code class="command">{command}</code>}
    </span>
  )
}
