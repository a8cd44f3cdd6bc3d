// Reading from the service, and acting on it, as state that a component can show.
import { useEffect, useState } from 'preact/hooks'
import { isProblem, messageOf } from '../../lib/problems.ts'
import { SECOND } from '../../lib/time.ts'

export interface Live<T> {
  /** The last answer. It stays while a later read fails, unless the thing is gone or forbidden. */
  data?: T
  /** When `data` came. */
  at?: number
  error?: string
  /** A read has gone unanswered for some seconds. */
  late?: boolean
  reload(): void
}

const LATE = 4 * SECOND
const LONGEST_RETRY = 10 * SECOND

const CHANGED = 'kubejoin:changed'

/** Has everything read again that is on a timer, or that has no answer yet. */
export const readAgain = () => dispatchEvent(new Event(CHANGED))

/**
 * Reads when `keys` change. With `everyMs` it also reads again on that timer while the tab is visible, and after any
 * action. A slow answer is a costly one, so the pause after it is `rest` times as long as it took. `load` may pass what it
 * has so far to `partly`, which is shown until the first whole answer.
 */
export function useLive<T>(
  load: (partly: (data: T) => void) => Promise<T>,
  keys: unknown[],
  everyMs?: number,
  rest = 5,
): Live<T> {
  const key = JSON.stringify(keys)
  const [state, setState] = useState<Omit<Live<T>, 'reload'> & { key: string; whole?: boolean }>({ key })
  const [round, setRound] = useState(0)
  const reload = () => setRound((before) => before + 1)

  useEffect(() => {
    const ended = new AbortController()
    const { signal } = ended
    const started = performance.now()
    let timer: ReturnType<typeof setTimeout> | undefined
    let hasAnswer = false
    const update = (change: (before: typeof state) => typeof state) => {
      if (!signal.aborted) setState((before) => change(before.key === key ? before : { key }))
    }
    const next = (ms: number | undefined, step: () => void) => {
      clearTimeout(timer)
      if (ms && !signal.aborted) timer = setTimeout(step, ms)
    }
    const watch = () => next(LATE, () => update((before) => ({ ...before, late: true })))
    const again = () => (document.hidden ? document.addEventListener('visibilitychange', reload, { signal }) : reload())
    watch()
    load((data) => {
      watch()
      update((before) => (before.whole ? before : { key, data, at: Date.now() }))
    }).then(
      (data) => {
        hasAnswer = true
        update(() => ({ key, data, at: Date.now(), whole: true }))
        next(everyMs && Math.max(everyMs, Math.min(rest * (performance.now() - started), 10 * everyMs)), again)
      },
      (error) => {
        const isGone = isProblem(error, 'not_found', 'forbidden')
        update((before) => ({ ...(isGone ? { key } : before), error: messageOf(error), late: false }))
        next(everyMs && Math.min(everyMs, LONGEST_RETRY), again)
      },
    )
    addEventListener(CHANGED, () => (everyMs || !hasAnswer) && reload(), { signal })
    return () => {
      ended.abort()
      clearTimeout(timer)
    }
  }, [key, round])

  return state.key === key ? { ...state, reload } : { reload }
}

const TYPING_MS = 250

/** `value` as it was when it last stayed the same for a moment. */
export function useSettled<T>(value: T): [settled: T, isCurrent: boolean] {
  const key = JSON.stringify([value])
  const [settled, setSettled] = useState({ key, value })
  useEffect(() => {
    if (key === settled.key) return
    const timer = setTimeout(() => setSettled({ key, value }), settled.value === undefined ? 0 : TYPING_MS)
    return () => clearTimeout(timer)
  }, [key, settled])
  return [settled.value, settled.key === key]
}

/** Something that a person sets off. Once it has ended, well or not, everything live is read again. */
export function useAction<Input, Result>(act: (input: Input) => Promise<Result>) {
  const [state, setState] = useState<{ busy?: boolean; result?: Result; fault?: unknown; failures: number }>({
    failures: 0,
  })
  async function run(input: Input) {
    const { busy, result, failures } = state
    if (busy) return
    setState({ busy: true, result, failures })
    try {
      setState({ result: await act(input), failures })
    } catch (fault) {
      setState({ fault, result, failures: failures + 1 })
    }
    readAgain()
  }
  return { ...state, run }
}
