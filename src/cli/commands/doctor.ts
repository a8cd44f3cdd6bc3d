import type { Command } from 'commander'
import type { Diagnosis } from '../../doctor/finding.ts'
import { wholeDiagnosis } from '../../doctor/whole.ts'
import { isProblem } from '../../lib/problems.ts'
import { oneLine } from '../../lib/text.ts'
import { openApi } from '../api.ts'
import { Finding } from '../io/exit.ts'
import { align, count } from '../io/layout.ts'
import { show } from '../io/output.ts'
import { type ApiOptions, examples, withApi } from '../options.ts'

const describe = ({ findings }: Diagnosis) =>
  align(
    findings.flatMap(({ check, status, detail, fix }) => [
      [status === 'failed' ? 'FAILED' : status, check, oneLine(detail)],
      ...(fix ? [['', '', `-> ${oneLine(fix)}`]] : []),
    ]),
  )

/** When nothing answers, the result is still a diagnosis, so that a monitor which reads the output can raise its alert. */
async function diagnose(options: ApiOptions): Promise<Diagnosis> {
  const api = await openApi(options)
  try {
    return await wholeDiagnosis(api)
  } catch (error) {
    if (!isProblem(error, 'cluster_unavailable', 'service_misconfigured', 'overloaded')) throw error
    const [check, fix] = options.server
      ? ['service', 'Run the doctor with a kubeconfig, without --server.']
      : ['cluster', 'Check that kubectl works with the same kubeconfig.']
    return { healthy: false, findings: [{ check, status: 'failed', detail: error.message, fix }] }
  }
}

export function requireFinished({ findings }: Pick<Diagnosis, 'findings'>): void {
  const cutShort = findings.filter(({ unfinished }) => unfinished)
  if (cutShort[0]) throw new Finding(`${count(cutShort.length, 'check')} could not finish. ${cutShort[0].detail}`)
}

async function run(options: ApiOptions & { strict?: boolean }): Promise<void> {
  const diagnosis = await diagnose(options)
  await show(options, diagnosis, () => describe(diagnosis))
  const tally = (wanted: string) => diagnosis.findings.filter(({ status }) => status === wanted).length
  requireFinished(diagnosis)
  if (!diagnosis.healthy || (options.strict && tally('warning') > 0))
    throw new Finding(
      `The doctor found ${count(tally('failed'), 'failure')} and ${count(tally('warning'), 'warning')}.`,
    )
}

export function define(command: Command): void {
  withApi(command.option('--strict', 'fail on a warning too')).action(run)
  examples(command, 'kubejoin doctor', 'kubejoin doctor --server https://join.example.com --strict -o json')
}
