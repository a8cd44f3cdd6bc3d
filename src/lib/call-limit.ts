// A platform may allow one request only so many outgoing calls, as Cloudflare's free plan allows 50. It does not say how
// many until they have run out. So bulk work must get somewhere before that, and leave the rest to the next request.
import pLimit from 'p-limit'
import { Problem } from './problems.ts'
import { SECOND } from './time.ts'

/** Every further call of this request or scheduled run fails in the same way. */
export class OutOfCalls extends Problem {
  constructor(detail: string) {
    super('overloaded', detail)
  }
}

/** A piece of work that hangs holds up the others for this long. */
const HEAD_START = 3 * SECOND

/**
 * Runs one piece of work at a time at first, and one more at once after each that ends, up to `most`. If all started
 * together, each might use its share of the calls on its reads, and none would ever finish.
 */
export function widening(most: number) {
  const limit = pLimit(1)
  const widenTo = (width: number) => {
    limit.concurrency = Math.min(width, most)
  }
  return <T>(work: () => Promise<T>) =>
    limit(async () => {
      const timer = setTimeout(widenTo, HEAD_START, most)
      try {
        return await work()
      } finally {
        clearTimeout(timer)
        widenTo(limit.concurrency + 1)
      }
    })
}

/**
 * Does `work` for each item, widening to `most` at once. Gives the items for which the calls ran out. The first item is
 * never among them: if even that one does not fit, repeating the request is useless, and `onFault` gets it like any fault.
 */
export async function workThrough<T>(
  items: T[],
  most: number,
  work: (item: T, index: number) => Promise<unknown>,
  onFault: (problem: Problem, item: T) => unknown = (problem) => Promise.reject(problem),
): Promise<T[]> {
  const inTurn = widening(most)
  const postponed: T[] = []
  const attempt = (item: T, index: number) =>
    work(item, index).catch((error) => {
      if (!(error instanceof Problem)) throw error
      return error instanceof OutOfCalls && index > 0 ? postponed.push(item) : onFault(error, item)
    })
  await Promise.all(items.map((item, index) => inTurn(() => attempt(item, index))))
  return postponed
}
