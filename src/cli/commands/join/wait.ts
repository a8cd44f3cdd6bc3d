import type { Command } from 'commander'
import { lastActive, stepOf } from '../../../api/join-summary.ts'
import type { JoinView } from '../../../api/views.ts'
import { DAY, parseDuration, SECOND } from '../../../lib/time.ts'
import { NO_NAME } from '../../../model/join.ts'
import { type Api, allPages, openApi } from '../../api.ts'
import { Finding } from '../../io/exit.ts'
import { remark, show, warn } from '../../io/output.ts'
import { type ApiOptions, duration, examples, notEmpty, withApi } from '../../options.ts'
import { isJoinId, oldestFirst, successorOf } from './describe.ts'
import { poll } from './poll.ts'

interface WaitOptions extends ApiOptions {
  timeout: string
  grant?: string
  since?: string
  ready?: boolean
}

// An expired join has not ended, because its machine may ask for another token.
const hasEnded = ({ state, released, check, node }: JoinView) =>
  state === 'failed' || state === 'revoked' || released !== undefined || check === 'failed' || node?.state === 'gone'
const isRegistered = (join: JoinView) => join.state === 'joined' && !hasEnded(join)
const isChecking = (join: JoinView) => isRegistered(join) && join.check === 'pending'
const hasJoined = (join: JoinView) => isRegistered(join) && !isChecking(join) && join.node?.state !== 'silent'
const isUnderWay = (join: JoinView) =>
  isChecking(join) ||
  ((join.state === 'issued' || join.state === 'approved') && (join.trusted || !join.token?.deletedAt))
/** Another machine may come for its name, which none can after an eviction. */
const hasMadeWay = ({ released }: JoinView) => released !== undefined && !released.reason?.startsWith('Node evicted')
const mark = (join: JoinView) => `${join.id} ${lastActive(join)} ${join.timeline.length}`

function standing(join: JoinView): string {
  const { state, node, check } = join
  if (state !== 'joined' || check === 'failed' || !node?.cause) return `${state}: ${stepOf(join)}`
  if (node.state !== 'not-ready') return `it registered, but ${node.cause}`
  return isChecking(join) ? 'joined: the machine is checking its Node' : `joined, but not Ready: ${node.cause}`
}

/** A record remembers that its Node registered. Only `getJoin` looks at that Node now. */
async function readJoins(api: Api, reference: string, { grant, since }: WaitOptions): Promise<JoinView[]> {
  if (isJoinId(reference)) return [await api.getJoin({ join: reference })]
  const joins = oldestFirst(await allPages((page) => api.listJoins({ node: reference, grant, since, ...page })))
  return Promise.all(joins.map((join) => (isRegistered(join) ? api.getJoin({ join: join.id }) : join)))
}

/** A machine that is refused the script has not given its name yet, so it may be the one that is waited for. */
async function namelessRefusal(api: Api, { grant, since = '15m' }: WaitOptions): Promise<string | undefined> {
  const failed = await allPages((page) => api.listJoins({ grant, since, state: 'failed', ...page }))
  const join = oldestFirst(failed).findLast(({ nodeName, passRefused }) => nodeName === NO_NAME && passRefused)
  return (
    join && `a machine at ${join.source ?? 'an unknown address'} was refused before it gave its name: ${stepOf(join)}`
  )
}

/** How things stood at the latest read. */
interface Seen {
  standing: string
  join?: JoinView
}

/** Reads until the outcome is known. */
async function outcome(api: Api, reference: string, options: WaitOptions, seen: Seen) {
  // A failure from before the wait may belong to an earlier machine. It counts only with a join's id or --since.
  let earlier = isJoinId(reference) || options.since ? new Set<string>() : undefined
  for await (const joins of poll(() => readJoins(api, reference, options))) {
    earlier ??= new Set(joins.filter(hasEnded).map(mark))
    const since = joins.filter((join) => !earlier?.has(mark(join)))
    const holder = joins.find(hasJoined)
    // A Node that is Ready outweighs a namesake that had failed by then.
    const joined = holder && !successorOf(holder, holder.node?.state === 'ready' ? since : joins) ? holder : undefined
    // A controller that runs no kubelet has no Node to wait for.
    if (joined && (!options.ready || joined.node?.state !== 'not-ready')) return joined
    const attempts = joins.filter((join) => !hasJoined(join))
    const current = since.filter((join) => !hasJoined(join) && (isJoinId(reference) || !hasMadeWay(join)))
    const latest = joined ?? current.findLast(isUnderWay) ?? current.at(-1)
    if (latest && hasEnded(latest)) return latest
    const old = attempts.at(-1)
    const now = latest
      ? standing(latest)
      : ((await namelessRefusal(api, options)) ??
        (old ? `only an earlier attempt, ${standing(old)}` : 'no machine has called'))
    if (now !== seen.standing) remark(`${reference}: ${now}`)
    Object.assign(seen, { standing: now, join: latest })
    if (parseDuration(options.timeout) === 0) return undefined
  }
}

function timedOut(reference: string, { timeout }: WaitOptions, { standing, join }: Seen): Finding {
  if (join && hasJoined(join))
    return new Finding(
      `"${reference}" has joined, but was not Ready within ${timeout}: ${join.node?.cause}. See: kubectl describe node ${join.nodeName}`,
    )
  return new Finding(
    `"${reference}" did not join within ${timeout} (${standing}). Look at its console, or raise --timeout.`,
  )
}

async function run(reference: string, options: WaitOptions): Promise<void> {
  const api = await openApi(options)
  const seen: Seen = { standing: 'no answer yet' }
  // A timeout of 0 looks once, which takes a while too. A timer cannot hold more than 24 days.
  const limit = Math.min(parseDuration(options.timeout) || 30 * SECOND, 24 * DAY)
  const timeUp = new Promise<undefined>((resolve) => setTimeout(() => resolve(undefined), limit).unref())
  const join = await Promise.race([outcome(api, reference, options, seen), timeUp])
  warn((join ?? seen.join)?.warnings)
  if (!join) throw timedOut(reference, options, seen)
  const andReady = options.ready && join.node ? ', and is Ready' : ''
  await show(options, join, () => (hasJoined(join) ? `Node "${join.nodeName}" has joined${andReady}.` : ''))
  if (!hasJoined(join))
    throw new Finding(`"${join.nodeName}" has not joined (${standing(join)}). See: kubejoin join show ${join.id}`)
  if (join.failure) warn([`A later step failed: ${stepOf(join)}`])
}

export function defineWait(join: Command): void {
  const command = join
    .command('wait')
    .description("Wait until a machine's Node has registered; it need not have started yet")
    .argument('<name>', "a node name, or a join's id")
    .option('--ready', 'also wait until the Node is Ready, and give the cause if it is not')
    .option('--timeout <duration>', 'how long to wait; 0 looks once', duration, '30m')
    .option('--grant <name>', 'only a join under this grant counts', notEmpty)
    .option('--since <when>', 'count joins, failed ones too, active since this time or within this duration', notEmpty)
  withApi(command).action(run)
  examples(command, 'kubejoin join wait w1 --ready --timeout 10m')
}
