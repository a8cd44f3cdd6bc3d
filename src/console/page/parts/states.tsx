// What stands in for data: while it loads, when there is none, and when it cannot be read.
import type { ComponentChildren } from 'preact'
import { SECOND } from '../../../lib/time.ts'
import { linkTo, useAddress } from '../address.ts'
import type { Live } from '../live.ts'
import { useConsole } from '../session.ts'
import { Advice, clockTime, type Tone, useNow } from './text.tsx'

export const Notice = ({ tone, children }: { tone: Tone; children: ComponentChildren }) => (
  <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
    {typeof children === 'string' ? <Advice text={children} /> : children}
  </div>
)

export const Warnings = ({ of = [], tone = 'warn' }: { of?: string[]; tone?: Tone }) => (
  <>
    {[...new Set(of)].map((text) => (
      <Notice key={text} tone={tone}>
        {text}
      </Notice>
    ))}
  </>
)

export const Loading = ({ what }: { what: string }) => (
  <div class="state loading" role="status">
    <p>Loading {what}…</p>
    <p class="slow dim">This is slow. The service or its cluster may be in trouble.</p>
  </div>
)

export const Empty = ({ title, children }: { title: string; children: ComponentChildren }) => (
  <div class="state">
    <strong>{title}</strong>
    <div class="dim">{children}</div>
  </div>
)

export const NoMatch = () => (
  <Empty title="Nothing matches">
    Change the filters, or <a href={linkTo(useAddress().view)}>clear them</a>.
  </Empty>
)

interface LoadedProps<T> {
  live: Live<T>
  what: string
  /** The children say how old the data is. */
  isDated?: boolean
  children(data: NonNullable<T>): ComponentChildren
}

/** Data that is older than this says so, although nothing is wrong. */
const FRESH = 45 * SECOND

export function Loaded<T>({ live: { data, at = 0, error, late, reload }, what, isDated, children }: LoadedProps<T>) {
  const { outage } = useConsole()
  const now = useNow()
  const old = `This is as of ${clockTime(at)}, and may be out of date.`
  // An outage has one notice for the whole page.
  const isMarked = data && outage
  return (
    <>
      {error && !isMarked && (
        <Notice tone="bad">
          <span>
            <strong>{data ? `Cannot update ${what}. ${old}` : `Cannot load ${what}.`}</strong> <Advice text={error} />
          </span>
          <button type="button" onClick={reload}>
            Try again
          </button>
        </Notice>
      )}
      {data && late && !error && !isMarked && <Notice tone="warn">{`Still updating ${what}. ${old}`}</Notice>}
      {data ? children(data) : !error && <Loading what={what} />}
      {data && !isDated && now - at > FRESH && <small>As of {clockTime(at)}</small>}
    </>
  )
}

export function Outage() {
  const { outage } = useConsole()
  if (!outage) return null
  return (
    <Notice tone="bad">
      <span>
        <strong>
          This may be out of date{outage.since && `: the last answer came at ${clockTime(outage.since)}`}.
        </strong>{' '}
        {outage.cause} The page keeps trying.
      </span>
    </Notice>
  )
}

export const Card = (props: { title: string; aside?: ComponentChildren; children: ComponentChildren }) => (
  <section class="card" aria-label={props.title}>
    <div class="bar">
      <h2>{props.title}</h2>
      {props.aside}
    </div>
    {props.children}
  </section>
)
