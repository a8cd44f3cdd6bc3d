import type { Command } from 'commander'
import type { SweepReport } from '../../sweep/run.ts'
import { openApi } from '../api.ts'
import { Finding } from '../io/exit.ts'
import { count, fields } from '../io/layout.ts'
import { show, warn } from '../io/output.ts'
import { type ApiOptions, examples, withApi } from '../options.ts'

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

const isWorthRepeating = (report: SweepReport) =>
  !report.complete && report.errors.length === 0 && COUNTERS.some((counter) => report[counter] > 0)

async function run(options: ApiOptions): Promise<void> {
  const api = await openApi(options)
  let report = await api.sweep()
  const total = { ...report }
  while (isWorthRepeating(report)) {
    report = await api.sweep()
    for (const counter of COUNTERS) total[counter] += report[counter]
  }
  const { complete, errors, nodesHeld } = report
  if (errors[0] && COUNTERS.every((counter) => total[counter] === 0)) throw new Error(`The sweep failed. ${errors[0]}`)
  await show(options, { ...total, complete, errors, nodesHeld }, () =>
    fields(Object.fromEntries(COUNTERS.map((counter) => [LABELS[counter], total[counter]]))),
  )
  if (nodesHeld > 0)
    warn([`An outage holds back the removal of ${count(nodesHeld, 'dead Node')}. See why with: kubejoin doctor`])
  if (!complete) throw new Finding(`The sweep did not finish. ${errors[0] ?? 'Run it again.'}`)
}

export function define(command: Command): void {
  examples(withApi(command).action(run), 'kubejoin sweep', 'kubejoin sweep -o json')
}
