// What the webhook reports. Each kind is found by reading the cluster, so any instance can send it, at any later time.
import type { Context } from '../cluster/context.ts'
import { EXPIRY_NOTICE, expiryOf } from '../grants/outlook.ts'
import { describeHold, HOLD_ADVICE } from '../joins/outage.ts'
import { lastActive } from '../joins/record.ts'
import { PROBLEMS } from '../lib/problems.ts'
import { DAY, HOUR, timestamp } from '../lib/time.ts'
import { awaitsApproval, type Join, NO_NAME } from '../model/join.ts'
import { howToExtend } from '../model/lifetime.ts'
import { LABEL } from '../model/names.ts'
import type { AlertKind, Found } from './kind.ts'
import { NODE_EVENTS } from './node-events.ts'

const nameOf = ({ spec }: Join) =>
  spec.nodeName === NO_NAME ? `a machine at ${spec.source ?? 'an unknown address'}` : spec.nodeName

/** The service's refusal that a failure starts with, or that the script has quoted. */
function codeOf({ status: { failure = '' } }: Join): string | undefined {
  const [, code = ''] = /^(?:step \S+ failed: (?:gave up [^:]*: )?)?(\w+): /.exec(failure) ?? []
  return Object.hasOwn(PROBLEMS, code) ? code : undefined
}

/** One alert for each grant, which names its latest join and counts the others. */
function byGrant(joins: Join[], describe: (latest: Join, count: number) => string): Found[] {
  const groups = new Map<string, { latest: Join; count: number }>()
  for (const join of joins.toSorted((a, b) => lastActive(a) - lastActive(b)))
    groups.set(join.spec.grant, { latest: join, count: (groups.get(join.spec.grant)?.count ?? 0) + 1 })
  return [...groups].map(([grant, { latest, count }]) => ({
    subject: grant,
    grant,
    node: latest.spec.nodeName === NO_NAME ? undefined : latest.spec.nodeName,
    join: latest.metadata.name,
    step: latest.status.step,
    code: codeOf(latest),
    at: timestamp(lastActive(latest)),
    // Times are whole seconds, so the count tells apart two joins in one second.
    revision: `${timestamp(lastActive(latest))} ${String(count).padStart(6, '0')}`,
    text: `Grant "${grant}": ${describe(latest, count)}`,
  }))
}

export const today = (ctx: Context) => timestamp(ctx.now()).slice(0, 10)

const failedJoins: AlertKind = {
  type: 'join.failed',
  follows: ['join.end', 'join.step-failed'],
  async find(ctx) {
    const labels = `${LABEL.failed}=true,${LABEL.state} in (failed,expired,joined)`
    // A registered node keeps its failure, and its record goes on changing for other reasons.
    const isNews = ({ status }: Join) =>
      status.state !== 'joined' || status.timeline.at(-1)?.event.startsWith('failed:')
    return byGrant(
      (await ctx.cluster.joins.list({ labels })).filter((join) => isNews(join) && ctx.now() - lastActive(join) < HOUR),
      (latest, count) =>
        `${count} failed in the last hour. The latest is ${nameOf(latest)} (${latest.status.timeline.at(-1)?.event}). See: kubejoin join show ${latest.metadata.name}`,
    )
  },
}

const waitingJoins: AlertKind = {
  type: 'join.waiting',
  follows: ['join.wait'],
  async find(ctx) {
    const joins = await ctx.cluster.joins.list({ labels: `${LABEL.state}=waiting` })
    // The code stays out of the message: the admin is meant to read it from the machine's own console.
    return byGrant(
      joins.filter((join) => awaitsApproval(join) && !join.status.admitted),
      (latest, count) =>
        `${count} waiting for approval. The latest is ${nameOf(latest)}. See: kubejoin join list --state waiting`,
    )
  },
}

const expiringGrants: AlertKind = {
  type: 'grant.expiring',
  async find(ctx) {
    return (await ctx.cluster.grants.list()).flatMap((grant) => {
      const { name } = grant.metadata
      const expiry = expiryOf(grant)
      // The last message comes when the grant has expired. After that, machines that it refuses are failed joins.
      if (!expiry || expiry > ctx.now() + EXPIRY_NOTICE || expiry < ctx.now() - DAY) return []
      const [verb, revision] =
        expiry > ctx.now() ? ['expires', today(ctx)] : ['expired', `${timestamp(expiry).slice(0, 10)} expired`]
      const text = `Grant "${name}" ${verb} at ${timestamp(expiry)}. Extend it with: ${howToExtend(grant)}`
      return [{ subject: name, grant: name, revision, text }]
    })
  },
}

const heldNodes: AlertKind = {
  type: 'nodes.held',
  async find(ctx) {
    return (await ctx.cluster.grants.list()).flatMap(({ metadata: { name }, status: { heldBack } = {} }) =>
      heldBack
        ? {
            subject: name,
            grant: name,
            revision: heldBack.since,
            text: `${describeHold(name, heldBack.nodes)} ${HOLD_ADVICE}`,
          }
        : [],
    )
  },
}

/** The doctor adds a kind of its own. */
export const ALERT_KINDS = [failedJoins, waitingJoins, expiringGrants, heldNodes, ...NODE_EVENTS]
