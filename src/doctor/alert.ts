import type { AlertKind } from '../alerts/kind.ts'
import { today } from '../alerts/kinds.ts'
import { HOUR } from '../lib/time.ts'
import type { Part } from './finding.ts'

/** With a part, the caller's schedule decides how often the doctor looks. */
export const failedChecks = (part?: Part): AlertKind => ({
  type: 'doctor.failed',
  lookEvery: part ? undefined : HOUR,
  async find(ctx, leaveOpen) {
    // The doctor imports all the manifests, so it is loaded only when it is needed.
    const { diagnose, isCheckedIn } = await import('./diagnose.ts')
    const { findings } = await diagnose(ctx, part)
    const cutShort = findings.flatMap(({ check, unfinished }) => (unfinished ? check : []))
    leaveOpen((check) => cutShort.includes(check) || (part !== undefined && !isCheckedIn(part, check)))
    return findings
      .filter(({ status }) => status === 'failed')
      .map(({ check, detail, fix }) => ({
        subject: check,
        revision: today(ctx),
        text: `The doctor's "${check}" check fails. ${detail} ${fix}`,
      }))
  },
})
