// The parts of requests that several routes share.
import ipaddr from 'ipaddr.js'
import * as z from 'zod'
import type { JoinFilter } from '../joins/find.ts'
import { PAGE_SIZE } from '../kube/collection.ts'
import { isRange } from '../lib/addresses.ts'
import { durationField, nameField, textField, timeField } from '../lib/fields.ts'
import { parseDuration } from '../lib/time.ts'
import { JoinState } from '../model/join.ts'
import { ON_NODES } from '../model/rights.ts'

export const Named = z.object({ name: nameField })
export const Reason = z.strictObject({
  reason: textField(512).optional().describe('Kept on the object and in the audit log.'),
})
export const Action = Reason.extend({ dryRun: z.boolean().optional().describe('Only say what would be done.') })
/** An `Action` for a DELETE, which has a query and no body. */
export const Deletion = Reason.extend({
  dryRun: z
    .enum(['true', 'false'])
    .transform((text) => text === 'true')
    .optional()
    .describe('Only say what would be done.'),
})

export const Paging = z.strictObject({
  limit: z.coerce.number().int().min(1).max(PAGE_SIZE).optional(),
  after: z.string().max(2048).optional().describe('The `next` of the page before.'),
})

/** Selects joins by their time, their pass and their source address. */
export const Narrowing = z.strictObject({
  since: z
    .union([timeField, durationField('1s', '3650d')], { error: 'must be a time, or a duration such as 2h' })
    .optional()
    .describe('A time or a duration. Only joins active since then, or in an eviction, made since then.'),
  pass: z
    .string()
    .regex(/^[0-9a-f]{16}$/, "must be a pass's id, not the pass")
    .optional()
    .describe("A pass's id."),
  source: z
    .string()
    .max(64)
    .refine(
      (text) => ipaddr.IPv4.isValidFourPartDecimal(text) || ipaddr.IPv6.isValid(text) || isRange(text),
      'must be an address or a CIDR range',
    )
    .optional()
    .describe('An address or a CIDR range.'),
})

export const JoinQuery = z.strictObject({
  grant: nameField.optional(),
  node: nameField.optional(),
  state: JoinState.optional(),
  failed: z.enum(['true', 'false']).optional().describe('Only joins that failed, expired or are held up.'),
  warned: z.enum(['true', 'false']).optional().describe('Only joins whose machine warned of something.'),
  outcome: z
    .enum(['joined', 'failed'])
    .optional()
    .describe('The joins behind that count. `since` is then the time of the outcome.'),
  ...Narrowing.shape,
  ...Paging.shape,
})

export const filterOf = ({ since, failed, warned, ...rest }: z.infer<typeof JoinQuery>, now: number): JoinFilter => ({
  ...rest,
  failed: failed === 'true',
  warned: warned === 'true',
  since: since === undefined ? undefined : now - parseDuration(since) || Date.parse(since),
})

/** For a listing of joins, nodes or machines, which a right on some grants narrows to those. */
export const MAY_LIST = { verb: 'list', resource: 'nodejoins', perGrant: ON_NODES.list }

export const grantInQuery = (_: unknown, { query: { grant } }: { query: { grant?: string } }) =>
  grant ? [grant] : undefined
