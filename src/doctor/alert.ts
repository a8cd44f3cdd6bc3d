import type { AlertKind } from '../alerts/kind.ts'
import { today } from '../alerts/kinds.ts'
import { HOUR } from '../lib/time.ts'

export const failedChecks: AlertKind = {
  type: 'doctor.failed',
  lookEvery: HOUR,
  async find(ctx) {
    // The doctor imports all the manifests, so it is loaded only when it is needed.
    const { findings } = await (await import('./diagnose.ts')).diagnose(ctx)
    return findings
      .filter(({ status }) => status === 'failed')
      .map(({ check, detail, fix }) => ({
        subject: check,
        revision: today(ctx),
        text: `The doctor's "${check}" check fails. ${detail} ${fix}`,
      }))
  },
}
