import * as z from 'zod'
import type { Context } from '../cluster/context.ts'
import { OutOfCalls, widening } from '../lib/call-limit.ts'
import { isProblem } from '../lib/problems.ts'

export const SweepReport = z
  .object({
    complete: z.boolean().describe('False if work is left for the next sweep.'),
    joinsSettled: z.int().describe('Joins that were finished, expired, revoked or released.'),
    tokensDeleted: z.int().describe('Classic tokens that had expired or were revoked.'),
    claimsFreed: z.int().describe('Names and places that their joins had left.'),
    nodesRemoved: z.int().describe('Dead Nodes and vanished machines, of grants that ask for it.'),
    nodesHeld: z.int().describe('Dead Nodes that were kept, because many stopped reporting together.'),
    csrsDenied: z.int().describe('Requests that ended tokens had left, which were denied or deleted.'),
    servingCsrsDecided: z.int().describe("Kubelets' requests for serving certificates that were approved or denied."),
    recordsDropped: z.int(),
    errors: z.array(z.string()),
  })
  .meta({ id: 'SweepReport' })
export type SweepReport = z.infer<typeof SweepReport>

type Counter = Exclude<keyof SweepReport, 'complete' | 'errors'>

const MAX_ERRORS = 5
const AT_ONCE = 16

export interface Run {
  ctx: Context
  report: SweepReport
  /** Set once the platform has refused a call. That leaves work for the next sweep, and is no fault in itself. */
  outOfCalls?: OutOfCalls
  /**
   * Starts one piece of work if the batch and the time have room, and returns without waiting for it to end. A fault is
   * noted, and the sweep goes on. `false` is not counted.
   */
  act(counter: Counter | undefined, work: () => Promise<unknown>): Promise<void>
  /** Waits for all work that has been started. */
  drain(): Promise<void>
  /** Runs one part of the sweep to its end, noting its fault if it has one. */
  part(work: () => Promise<unknown>): Promise<void>
}

/** No work starts after `within` milliseconds, except the first few pieces, so that every sweep gets somewhere. */
export function startRun(ctx: Context, within = Number.POSITIVE_INFINITY): Run {
  const counts = {
    joinsSettled: 0,
    tokensDeleted: 0,
    claimsFreed: 0,
    nodesRemoved: 0,
    nodesHeld: 0,
    csrsDenied: 0,
    servingCsrsDecided: 0,
    recordsDropped: 0,
  }
  const report: SweepReport = { complete: true, ...counts, errors: [] }
  const deadline = performance.now() + within
  const running = new Set<Promise<void>>()
  const inTurn = widening(AT_ONCE)
  const bugs: unknown[] = []
  let started = 0
  let outages = 0
  function noteFault(error: unknown): void {
    if (!isProblem(error)) return void bugs.push(error)
    report.complete = false
    if (error instanceof OutOfCalls) return void Object.assign(run, { outOfCalls: error })
    if (report.errors.length < MAX_ERRORS) report.errors.push(error.message)
    if (error.status === 503) outages++
  }
  // An outage ends the sweep. Other faults do not, or a few objects that always fail would block all the rest.
  const hasRoom = () =>
    !run.outOfCalls &&
    started < ctx.batchSize &&
    outages < MAX_ERRORS &&
    (started < AT_ONCE || performance.now() < deadline)
  const act: Run['act'] = async (counter, work) => {
    while (running.size >= AT_ONCE) await Promise.race(running)
    if (!hasRoom()) {
      report.complete = false
      return
    }
    started++
    const task = inTurn(work)
      .then((done) => void (done !== false && counter && report[counter]++), noteFault)
      .finally(() => running.delete(task))
    running.add(task)
  }
  const drain = async () => void (await Promise.all(running))
  const part: Run['part'] = async (work) => {
    await work().catch(noteFault)
    await drain()
    if (bugs.length > 0) throw bugs[0]
  }
  const run: Run = { ctx, report, act, drain, part }
  return run
}
