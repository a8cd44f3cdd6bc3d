import type { Report } from '../api/wording/report.ts'
import type { Revocation } from '../containment/report.ts'
import { EXIT } from './io/exit.ts'
import { plain } from './io/layout.ts'
import { remark, show } from './io/output.ts'
import type { ApiOptions } from './options.ts'

export interface RevokeOptions extends ApiOptions {
  reason?: string
  dryRun?: boolean
}

/** Makes the command fail if a token may be left. */
export function requireComplete({ complete, dryRun }: Revocation, fix = 'Run the same command again.'): void {
  if (complete) return
  remark(`kubejoin: The ${dryRun ? 'preview' : 'revocation'} is partial. ${fix}`)
  process.exitCode = EXIT.finding
}

export async function showRevocation(options: ApiOptions, revocation: Revocation, report: Report): Promise<void> {
  await show(options, revocation, () => plain(report))
  requireComplete(revocation)
}
