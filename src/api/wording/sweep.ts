import type { SweepReport } from '../../sweep/run.ts'
import type { Api } from '../client.ts'
import { count } from './phrases.ts'
import type { Report } from './report.ts'

const LABELS = {
  joinsSettled: 'Joins settled',
  tokensDeleted: 'Tokens deleted',
  claimsFreed: 'Names and places freed',
  nodesRemoved: 'Dead Nodes removed',
  csrsDenied: 'CSRs denied',
  servingCsrsDecided: 'Serving CSRs decided',
  recordsDropped: 'Records dropped',
}
const COUNTERS = Object.keys(LABELS) as (keyof typeof LABELS)[]

export const hasSwept = (report: SweepReport) => COUNTERS.some((counter) => report[counter] > 0)

/** Sweeps again while that gets further, and adds up the counts. */
export async function sweepFully(api: Api): Promise<SweepReport> {
  let report = await api.sweep()
  const total = { ...report }
  while (!report.complete && report.errors.length === 0 && hasSwept(report)) {
    report = await api.sweep()
    for (const counter of COUNTERS) total[counter] += report[counter]
  }
  const { complete, errors, nodesHeld } = report
  return { ...total, complete, errors, nodesHeld }
}

export const describeSweep = (report: SweepReport): Report => [
  { facts: Object.fromEntries(COUNTERS.map((counter) => [LABELS[counter], report[counter]])) },
]

export const warningsOfSweep = ({ nodesHeld }: SweepReport) =>
  nodesHeld > 0
    ? [`An outage holds back the removal of ${count(nodesHeld, 'dead Node')}. See why with: kubejoin doctor`]
    : []

export const unfinishedSweep = ({ errors }: SweepReport) => `The sweep did not finish. ${errors[0] ?? 'Run it again.'}`
