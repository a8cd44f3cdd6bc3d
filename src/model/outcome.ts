// How a join turned out, beyond its state: whether its machine checked the Node, and what the machine warned of.
import * as z from 'zod'

export const MOST_WARNINGS = 20

export const Outcome = z.object({
  check: z
    .enum(['pending', 'passed', 'failed', 'none'])
    .optional()
    .describe(
      "The machine's own check of its Node: that the node software stays up, and that the Node is as the grant says. Absent or `none` if the machine makes no check.",
    ),
  warnings: z.array(z.string()).optional().describe('What the machine found wrong, but could join with.'),
  passRefused: z.boolean().optional().describe('The service made this record, for a machine whose pass it refused.'),
})
export type Outcome = z.infer<typeof Outcome>

/** What a machine can say of its outcome. Its warnings replace those that it sent before. */
export interface ReportedOutcome {
  check?: 'pending' | 'passed'
  warnings?: string[]
}

/** Releases up to 0.1 stored these fields only as the name of the last step. */
export function outcomeOf(status: Outcome & { state: string; step?: string; failure?: string; attempt: number }) {
  const { state, step, failure, attempt, warnings } = status
  let { check, passRefused } = status
  if (step === 'pass' && state === 'failed' && attempt === 0) passRefused ??= true
  if (state === 'joined') {
    if (step === 'verified' || step === 'serving-certificate' || step === 'post-join') check ??= 'passed'
    if (failure !== undefined && (step === 'join' || step === 'verify')) check ??= 'failed'
    if (step === 'verify') check ??= 'pending'
  }
  return { check, warnings, passRefused } satisfies Outcome
}
