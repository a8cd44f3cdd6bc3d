import * as z from 'zod'
import type { Context } from '../cluster/context.ts'
import { doubling, type Pace } from '../lib/poll.ts'
import { SECOND } from '../lib/time.ts'
import { ok, type Verdict } from '../lib/verdict.ts'

export { someOf } from '../lib/text.ts'
export * from '../lib/verdict.ts'

/** Each part of a diagnosis fits into the 50 calls that Cloudflare's free plan allows one request. */
export const PARTS = ['joining', 'access', 'surroundings', 'fleet'] as const
export type Part = (typeof PARTS)[number]

const Finding = z.object({
  check: z.string(),
  status: z.enum(['ok', 'warning', 'failed', 'unchecked']),
  detail: z.string(),
  fix: z.string().optional().describe('What to do. For an unchecked one, how to check it.'),
  unfinished: z.enum(PARTS).optional().describe('Set if the check was cut short. Ask again with this as `part`.'),
})
export type Finding = z.infer<typeof Finding>

export const Diagnosis = z
  .object({
    healthy: z.boolean().describe('False if any finding is `failed` or `unfinished`.'),
    findings: z.array(Finding).describe('At least one for each check that applies to the cluster.'),
  })
  .meta({ id: 'Diagnosis' })
export type Diagnosis = z.infer<typeof Diagnosis>

export type Check = (ctx: Context) => Promise<Verdict | Verdict[]>

/** The faults that were found. If there are none, one `ok` verdict with this detail. */
export function orElse(faults: (Verdict | false | undefined)[], detail: string): Verdict[] {
  const found = faults.filter((fault) => typeof fault === 'object')
  return found.length > 0 ? found : [ok(detail)]
}

/** How long a check waits for something that a healthy control plane does within moments. */
export const BRIEFLY: Pace = { within: 8 * SECOND, pause: doubling(25, SECOND) }
