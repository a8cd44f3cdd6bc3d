// Joins as an operator reads them: newest first, and counted over time.
import * as z from 'zod'
import type { Context } from '../cluster/context.ts'
import { PAGE_SIZE } from '../kube/collection.ts'
import { timeField } from '../lib/fields.ts'
import { Problem } from '../lib/problems.ts'
import { timestamp } from '../lib/time.ts'
import type { Join } from '../model/join.ts'
import { countedAs, type JoinFilter, selectionOf } from './find.ts'
import { lastActive } from './record.ts'

// The API server can sort only by name, so every match is read. Its cache spares etcd when a page asks every few seconds.
async function matching(ctx: Context, filter: JoinFilter): Promise<Join[]> {
  const { labels, where = () => true } = selectionOf(filter)
  return (await ctx.cluster.joins.list({ labels, cached: true })).filter(where)
}

/** Sorts as text in the order of the joins' last activity. It is also the marker of the page that follows this join. */
const markerOf = (join: Join) => `${timestamp(lastActive(join))}_${join.metadata.name}`

const isFoundBy = (search: string, { spec, status }: Join) =>
  spec.nodeName.includes(search) ||
  [status.state, spec.role ?? 'worker', spec.grant, spec.source, spec.serial].some(
    (text) => text?.toLowerCase() === search,
  )

/** Every page but the last is full. A join that becomes active between two pages moves to the first. */
export async function newestJoins(
  ctx: Context,
  filter: JoinFilter,
  { limit = PAGE_SIZE, after, search = '' }: { limit?: number; after?: string; search?: string },
) {
  if (after && !/^[-\dT:]{19}Z_/.test(after))
    throw new Problem(
      'invalid_request',
      'The page marker is not from a list with this order. List again from the start.',
    )
  const all = (await matching(ctx, filter)).filter((join) => isFoundBy(search, join))
  const rest = all
    .map((join) => ({ join, marker: markerOf(join) }))
    .filter(({ marker }) => !after || marker < after)
    .sort((a, b) => (a.marker < b.marker ? 1 : -1))
  return {
    items: rest.slice(0, limit).map(({ join }) => join),
    next: rest.length > limit ? rest[limit - 1]?.marker : undefined,
    total: all.length,
  }
}

const PERIODS = 24

export const JoinCounts = z
  .object({
    periods: z
      .array(z.object({ from: timeField, joined: z.int(), failed: z.int() }))
      .describe(`${PERIODS} equal periods, oldest first. The last holds the present.`),
  })
  .meta({ id: 'JoinCounts' })

/** Counts the joins that a list with `outcome` and `since` gives, each in the period of its outcome. */
export async function countJoins(ctx: Context, span: number, filter: JoinFilter): Promise<z.infer<typeof JoinCounts>> {
  const [since, length] = [ctx.now() - span, span / PERIODS]
  const periods = Array.from({ length: PERIODS }, (_, index) => ({
    from: timestamp(since + index * length),
    joined: 0,
    failed: 0,
  }))
  for (const join of await matching(ctx, filter)) {
    const counted = countedAs(join)
    const period = counted && periods[Math.min(Math.floor((counted.at - since) / length), PERIODS - 1)]
    if (period) period[counted.outcome]++
  }
  return { periods }
}
