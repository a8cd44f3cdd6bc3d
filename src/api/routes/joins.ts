import * as z from 'zod'
import { findJoin, grantsOfJoins, listJoins } from '../../joins/find.ts'
import { countJoins, JoinCounts, newestJoins } from '../../joins/history.ts'
import { approveJoin, denyJoin, isWaiting, MAY_APPROVE } from '../../joins/manual-approval.ts'
import { durationField, nameField } from '../../lib/fields.ts'
import { parseDuration } from '../../lib/time.ts'
import { ON_NODES } from '../../model/rights.ts'
import { healthOf } from '../../nodes/health.ts'
import { JOIN_EXAMPLE } from '../examples.ts'
import { adminRoute } from '../route.ts'
import { filterOf, grantInQuery, JoinQuery, MAY_LIST, Reason } from '../schemas.ts'
import { JoinView, joinView, pageOf } from '../views.ts'

const tag = 'Joins'
const params = z.object({
  join: nameField.describe("A join's id, or a node name: the join that holds it, or else the latest."),
})
const answers = { 200: { description: 'The join.', schema: JoinView, example: JOIN_EXAMPLE } }

const JoinList = pageOf(JoinView)
  .extend({ total: z.int().optional().describe('With `order`: how many joins match, on all pages.') })
  .meta({ id: 'JoinList' })

export const joinRoutes = [
  adminRoute(
    {
      id: 'listJoins',
      method: 'get',
      path: '/joins',
      tag,
      summary: 'List joins',
      access: MAY_LIST,
      grantsOf: grantInQuery,
      query: JoinQuery.extend({
        order: z
          .literal('newest')
          .optional()
          .describe('By last activity, in full pages and with `total`. It reads every match, and may lag a moment.'),
        search: z
          .string()
          .max(63)
          .optional()
          .describe(
            'With `order`: part of a node name, or a whole state, role, grant, source or serial, in lower case.',
          ),
      }).refine(({ order, search }) => order || search === undefined, 'search needs order=newest'),
      answers: {
        200: { description: 'A page of joins.', schema: JoinList, example: { items: [JOIN_EXAMPLE] } },
      },
    },
    async (ctx, { query: { order, search, limit, after, ...query }, within }) => {
      const filter = { ...filterOf(query, ctx.now()), within }
      const page = order
        ? await newestJoins(ctx, filter, { limit, after, search })
        : await listJoins(ctx, filter, { limit, after })
      return { ...page, items: page.items.map(joinView) }
    },
  ),

  adminRoute(
    {
      id: 'countJoins',
      method: 'get',
      path: '/join-counts',
      tag,
      summary: 'Count joins and failures over time',
      description: 'It counts the records that are still kept, so a failure that a retry mended counts as a join.',
      access: MAY_LIST,
      grantsOf: grantInQuery,
      quiet: true,
      query: z.strictObject({ within: durationField('1h', '90d').default('24h'), grant: nameField.optional() }),
      answers: {
        200: {
          description: 'The counts.',
          schema: JoinCounts,
          example: { periods: [{ from: JOIN_EXAMPLE.createdAt, joined: 12, failed: 1 }] },
        },
      },
    },
    (ctx, { query, within }) => countJoins(ctx, parseDuration(query.within), { grant: query.grant, within }),
  ),

  adminRoute(
    {
      id: 'getJoin',
      method: 'get',
      path: '/joins/{join}',
      tag,
      summary: 'Read a join',
      access: { verb: 'get', resource: 'nodejoins', perGrant: ON_NODES.read },
      params,
      grantsOf: (ctx, { params }) => grantsOfJoins(ctx, params.join),
      answers,
    },
    async (ctx, { params, within }) => {
      const join = await findJoin(ctx, params.join, within)
      return { ...joinView(join), node: await healthOf(ctx, join) }
    },
  ),

  adminRoute(
    {
      id: 'approveJoin',
      method: 'post',
      path: '/joins/{join}/approve',
      tag,
      summary: 'Let in a machine that waits for manual approval',
      access: MAY_APPROVE,
      params,
      grantsOf: (ctx, { params }) => grantsOfJoins(ctx, params.join, isWaiting),
      body: {
        schema: Reason.extend({
          code: z
            .string()
            .max(16)
            .optional()
            .describe('Approve only the machine that prints this code. A control-plane machine needs it.'),
        }),
        example: { code: 'K7QD-2MXB' },
      },
      answers,
      problems: ['conflict', 'grant_revoked', 'grant_expired', 'grant_invalid', 'node_evicted'],
    },
    async (ctx, { params, body, within }) => joinView(await approveJoin(ctx, params.join, { ...body, within })),
  ),

  adminRoute(
    {
      id: 'denyJoin',
      method: 'post',
      path: '/joins/{join}/deny',
      tag,
      summary: 'Turn a waiting machine away for good',
      access: MAY_APPROVE,
      params,
      grantsOf: (ctx, { params }) => grantsOfJoins(ctx, params.join, isWaiting),
      body: {
        schema: Reason.extend({
          code: z.string().max(16).optional().describe('Deny only the machine with this code.'),
        }),
        example: { reason: 'not ours' },
      },
      answers,
      problems: ['conflict'],
    },
    async (ctx, { params, body, within }) => joinView(await denyJoin(ctx, params.join, { ...body, within })),
  ),
]
