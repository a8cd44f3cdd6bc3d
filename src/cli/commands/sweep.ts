import type { Command } from 'commander'
import { describeSweep, hasSwept, sweepFully, unfinishedSweep, warningsOfSweep } from '../../api/wording/sweep.ts'
import { openApi } from '../api.ts'
import { Finding } from '../io/exit.ts'
import { plain } from '../io/layout.ts'
import { show, warn } from '../io/output.ts'
import { type ApiOptions, examples, withApi } from '../options.ts'

async function run(options: ApiOptions): Promise<void> {
  const report = await sweepFully(await openApi(options))
  const { complete, errors } = report
  if (errors[0] && !hasSwept(report)) throw new Error(`The sweep failed. ${errors[0]}`)
  await show(options, report, () => plain(describeSweep(report)))
  warn(warningsOfSweep(report))
  if (!complete) throw new Finding(unfinishedSweep(report))
}

export function define(command: Command): void {
  examples(withApi(command).action(run), 'kubejoin sweep', 'kubejoin sweep -o json')
}
