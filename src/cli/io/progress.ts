import { SECOND } from '../../lib/time.ts'
import { remark } from './output.ts'

const PAUSE = 2 * SECOND
/** Fewer items than this are soon done. */
const MANY = 500

/** Says on stderr how far long work has come: when a large step starts and ends, and every few seconds between. */
export function progressLines(): (what: string, done: number, total?: number) => void {
  let last = { what: '', at: Date.now() }
  return (what, done, total) => {
    const isMilestone = (total ?? done) >= MANY && (what !== last.what || done === total)
    if (!isMilestone && Date.now() - last.at < PAUSE) return
    last = { what, at: Date.now() }
    remark(`${what}: ${done}${total === undefined ? '' : ` of ${total}`}`)
  }
}
