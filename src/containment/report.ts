import * as z from 'zod'
import type { Context } from '../cluster/context.ts'
import { readRemains } from '../distributions/target.ts'
import { describeClash } from '../joins/clash.ts'
import { timeField } from '../lib/fields.ts'
import type { Problem } from '../lib/problems.ts'
import { DAY, HOUR, SECOND, timestamp } from '../lib/time.ts'
import { isTrusted, type Join, otherNamesOf } from '../model/join.ts'
import { byCertifiedName, type Survey, type Target } from './survey.ts'

/** The API server remembers a successful authentication for this long, so a deleted token works that much longer. */
const AUTHENTICATION_CACHE = 10 * SECOND

/** What came of a survey. A token that is `left` with no fault did not fit in the call's batch or time. */
export interface Outcome {
  dryRun?: boolean
  after: Survey
  deleted: Target[]
  left: { target: Target; fault?: Problem }[]
}

export const Revocation = z
  .object({
    dryRun: z.boolean().optional().describe('Nothing was changed. The other fields say what the call would do.'),
    complete: z.boolean().describe('False if any token may be left. Repeat the call until it is true.'),
    deleted: z.array(z.string()).describe('The ids of the tokens that this call deleted.'),
    failed: z
      .array(z.object({ tokenId: z.string().optional(), detail: z.string() }).meta({ id: 'RevocationFault' }))
      .describe('What could not be done.'),
    remaining: z.int().describe('How many tokens were left for the next call, to keep this one short.'),
    tokensValidUntil: timeField.describe('The last time at which one of the tokens may still authenticate.'),
    stillTrusted: z
      .array(
        z
          .object({
            nodeName: z.string(),
            join: z.string(),
            registered: z.boolean(),
            released: z
              .boolean()
              .optional()
              .describe('It gave up its name and place, but its certificate can register again.'),
          })
          .meta({ id: 'TrustedMachine' }),
      )
      .describe('Machines that may hold a certificate. Revoking does not touch them; evicting does.'),
    clashes: z
      .array(z.object({ nodeName: z.string(), join: z.string(), detail: z.string() }).meta({ id: 'NameClash' }))
      .optional()
      .describe("Certificates that count as another machine's Node, or are for another name than their join's."),
    unpinned: z.int().describe('How many of the tokens could take a certificate under any name, unseen.'),
    remains: z.string().optional().describe('What else those tokens may have led to.'),
  })
  .meta({ id: 'Revocation' })
export type Revocation = z.infer<typeof Revocation>

const releasedAt = ({ status }: Join) => status.released?.at ?? ''

/** The machines that can still get in, and the certificates that count as another machine's Node. */
function machinesIn({ joins, nodes, otherHolders, evicted }: Survey): Pick<Revocation, 'stillTrusted' | 'clashes'> {
  const stillTrusted: Revocation['stillTrusted'] = []
  const clashes: NonNullable<Revocation['clashes']> = []
  for (const [nodeName, certified] of [...byCertifiedName([...joins.values()])].sort(([a], [b]) =>
    a.localeCompare(b),
  )) {
    const entry = ({ metadata }: Join) => ({ nodeName, join: metadata.name })
    const hasNode = nodes?.has(nodeName)
    for (const join of certified.filter((one) => otherNamesOf(one).includes(nodeName))) {
      const detail = `The token of "${join.spec.nodeName}" got a certificate for "${nodeName}" from another approver.`
      clashes.push({ ...entry(join), detail })
    }
    const own = certified.filter(({ spec }) => spec.nodeName === nodeName)
    for (const join of own.filter(isTrusted)) {
      const { nodeUid, clash } = join.status
      stillTrusted.push({ ...entry(join), registered: Boolean(nodeUid) && hasNode !== false })
      if (clash && hasNode !== false) clashes.push({ ...entry(join), detail: describeClash(join, clash) })
    }
    const [last] = own.sort((a, b) => releasedAt(b).localeCompare(releasedAt(a)))
    if (!last || own.some(isTrusted) || evicted.has(nodeName)) continue
    const detail = `A machine of grant "${last.spec.grant}" gave up the name "${nodeName}". Another has it now, and the old certificate can still read as that node.`
    if (hasNode || otherHolders.has(nodeName)) clashes.push({ ...entry(last), detail })
    else stillTrusted.push({ ...entry(last), registered: false, released: true })
  }
  return { stillTrusted, ...(clashes.length > 0 && { clashes }) }
}

/** The last time at which a token that is still there can work. Where that is unknown, the longest that one can live. */
function lastExpiry({ now }: Context, { after, left }: Outcome): number {
  const expiries = left.flatMap(({ target: { token } }) =>
    token ? Date.parse(token.expiresAt ?? '') || now() + DAY : [],
  )
  return expiries.reduce((a, b) => Math.max(a, b), now() + (after.faults.length > 0 ? HOUR : 0))
}

/** The answer to a revocation, and to its dry run. */
export async function reportOn(ctx: Context, outcome: Outcome): Promise<Revocation> {
  const { dryRun, after, deleted, left } = outcome
  const unpinned = after.unpinned + [...after.joins.values()].filter(({ status }) => status.pinned === false).length
  return {
    dryRun,
    complete: left.length === 0 && after.faults.length === 0,
    deleted: deleted.flatMap(({ token }) => token?.id ?? []).sort(),
    failed: [
      ...after.faults.map(({ message }) => ({ detail: message })),
      ...left.flatMap(({ target, fault }) => (fault ? { tokenId: target.token?.id, detail: fault.message } : [])),
    ],
    remaining: left.filter(({ fault }) => !fault).length,
    tokensValidUntil: timestamp(lastExpiry(ctx, outcome) + AUTHENTICATION_CACHE + SECOND),
    ...machinesIn(after),
    unpinned,
    remains: unpinned > 0 ? await readRemains(ctx.cluster) : undefined,
  }
}
