// Each node that joins or leaves, for a program that keeps DNS or an asset list. A webhook gets these only if it asks.
import type { Context } from '../cluster/context.ts'
import { DAY, SECOND } from '../lib/time.ts'
import { type Join, STANDING } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { holderWhenEvicted, listEvicted } from '../nodes/evicted.ts'
import type { Alert } from './bodies.ts'
import type { AlertKind, Found } from './kind.ts'

/** How long a receiver may be down, and still hear of everything. */
const KEPT = 7 * DAY
/** An event is sent only once every write that is stamped earlier has arrived, so none is passed over. */
const SETTLING = 30 * SECOND

const HAS_LEFT = `${LABEL.standing}=${STANDING.past}`

const isDue = (ctx: Context, at = '') => Date.parse(at) > ctx.now() - KEPT && Date.parse(at) < ctx.now() - SETTLING

/** The events in the order of time. They share one series, so only the last that was delivered has to be remembered. */
const inOrder = (ctx: Context, events: Alert[]): Found[] =>
  events
    .filter(({ at }) => isDue(ctx, at))
    .map((event) => ({ ...event, series: 'events', revision: `${event.at} ${event.join ?? event.subject}` }))
    .sort((a, b) => (a.revision < b.revision ? -1 : 1))

const about = ({ metadata, spec: { nodeName, grant, addresses } }: Join) => ({
  subject: nodeName,
  node: nodeName,
  join: metadata.name,
  grant,
  addresses,
})

async function fromJoins(ctx: Context, labels: string, eventOf: (join: Join) => Alert | undefined) {
  const events: Alert[] = []
  for await (const join of ctx.cluster.joins.each({ labels })) {
    const event = join.status.nodeUid && eventOf(join)
    if (event) events.push(event)
  }
  return inOrder(ctx, events)
}

export const NODE_EVENTS: AlertKind[] = [
  {
    type: 'node.joined',
    find: (ctx) =>
      fromJoins(ctx, `${LABEL.state} in (joined,revoked)`, (join) => ({
        ...about(join),
        at: join.status.registeredAt,
        text: `Node ${join.spec.nodeName} has joined under grant "${join.spec.grant}".`,
      })),
  },
  {
    type: 'node.retired',
    find: (ctx) =>
      fromJoins(ctx, HAS_LEFT, (join) => ({
        ...about(join),
        at: join.status.released?.at,
        text: `Node ${join.spec.nodeName} has left: ${join.status.released?.reason ?? 'it gave up its name'}.`,
      })),
  },
  {
    type: 'node.evicted',
    async find(ctx) {
      const recent = (await listEvicted(ctx.cluster)).filter(({ evicted }) => isDue(ctx, evicted?.at))
      const joins = recent.length > 0 ? await ctx.cluster.joins.list({ labels: HAS_LEFT }) : []
      // The order does not depend on the join, because its record may appear or go between two looks.
      return inOrder(
        ctx,
        recent.map(({ name, evicted }) => ({
          subject: name,
          node: name,
          at: evicted?.at,
          text: `Node ${name} was evicted by ${evicted?.by}${evicted?.reason ? `: ${evicted.reason}` : ''}.`,
        })),
      ).map((event) => {
        const join = holderWhenEvicted(joins, event.subject, event.at)
        return { ...(join && about(join)), ...event }
      })
    },
  },
]
