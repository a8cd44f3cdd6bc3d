// The console loads this too, so it imports only types.
import type { Diagnosis, Finding, Part } from './finding.ts'

export const diagnosisOf = (findings: Finding[]): Diagnosis => ({
  healthy: findings.every(({ status, unfinished }) => status !== 'failed' && !unfinished),
  findings,
})

/** Asks for the diagnosis, and then once more for each part that the service could not finish in that request. */
export async function wholeDiagnosis(api: { getDiagnosis(input?: { part?: Part }): Promise<Diagnosis> }) {
  let { findings } = await api.getDiagnosis()
  for (const part of new Set(findings.flatMap(({ unfinished }) => unfinished ?? []))) {
    const { findings: fresh } = await api.getDiagnosis({ part })
    const checks = new Set(fresh.map(({ check }) => check))
    findings = [...findings.filter(({ check, unfinished }) => unfinished !== part && !checks.has(check)), ...fresh]
  }
  return diagnosisOf(findings)
}
