import { ALERT_KINDS } from '../alerts/kinds.ts'
import { sendAlerts } from '../alerts/send.ts'
import type { Context } from '../cluster/context.ts'
import { failedChecks } from '../doctor/alert.ts'
import { PARTS } from '../doctor/finding.ts'
import { isOutdated, refreshStatus } from '../grants/readiness.ts'
import { ignoreProblem } from '../lib/problems.ts'
import { type SweepReport, sweep } from './sweep.ts'

async function refreshGrants(ctx: Context): Promise<void> {
  const grants = await ctx.cluster.grants.list()
  const outdatedFirst = grants.toSorted((a, b) => Number(isOutdated(b, ctx.now())) - Number(isOutdated(a, ctx.now())))
  for (const grant of outdatedFirst.slice(0, ctx.batchSize)) await refreshStatus(ctx, grant)
}

export interface UpkeepOptions {
  /** After this many milliseconds the sweep starts no more work. */
  within?: number
  /** Counts the runs of a five-minute schedule, on a platform where one run may not have the calls for all of the work. */
  turn?: number
}

const TURNS = ['sweep', 'alerts', 'doctor'] as const

const hasProgressed = ({ nodesHeld, ...report }: SweepReport) =>
  Object.values(report).some((count) => typeof count === 'number' && count > 0)

/**
 * All the work that a timer starts: the sweep, and then the reports on what it has left. With turns, every third run
 * begins with the alerts, and every third with one part of the doctor, so that the whole doctor runs once an hour.
 */
export async function upkeep(ctx: Context, { within, turn }: UpkeepOptions = {}): Promise<SweepReport> {
  const first = TURNS[(turn ?? 0) % TURNS.length]
  if (first === 'alerts') await sendAlerts(ctx, ALERT_KINDS)
  if (first === 'doctor')
    await sendAlerts(ctx, [failedChecks(PARTS[Math.floor((turn ?? 0) / TURNS.length) % PARTS.length])])

  const { report, outOfCalls } = await sweep(ctx, within)
  if (outOfCalls) {
    // A sweep that had all the calls to itself and got nowhere would do no better next time.
    if (first === 'sweep' && !hasProgressed(report)) report.errors.push(outOfCalls.message)
    return report
  }
  await refreshGrants(ctx).catch(ignoreProblem)
  // A sweep that has used up its batch or its time leaves none for the doctor.
  const isBusy = !report.complete && report.errors.length === 0
  if (first !== 'alerts')
    await sendAlerts(ctx, isBusy || turn !== undefined ? ALERT_KINDS : [...ALERT_KINDS, failedChecks()])
  return report
}
