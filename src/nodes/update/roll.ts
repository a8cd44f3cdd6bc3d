// Rolls an update through nodes, with the caller's own rights. It can be run again after any interruption.
import { isDeepStrictEqual } from 'node:util'
import pLimit from 'p-limit'
import type { Context } from '../../cluster/context.ts'
import { isSilent } from '../../distributions/members.ts'
import { NOTES } from '../../joins/notes.ts'
import { advance } from '../../joins/record.ts'
import type { KubeNode } from '../../kube/objects.ts'
import { doubling, poll } from '../../lib/poll.ts'
import { isProblem, Problem } from '../../lib/problems.ts'
import { parseDuration, SECOND } from '../../lib/time.ts'
import { applyMarks } from '../../updates/marks.ts'
import { isOlder } from '../../updates/versions.ts'
import { type DrainOptions, drain, type PodReport, planDrain, type Round } from '../drain.ts'
import { hold, holdOf, isReady, release } from './hold.ts'
import { hasPod, preparePod, removePod, removeProofs } from './pod.ts'
import { type Surveyed, surveyNode } from './survey.ts'

export interface RollOptions extends DrainOptions {
  upgrade?: boolean
  maxUnavailable: number
  /** For each wait: a drain, an update, and a Node's return. */
  timeout: string
  /** The update script of a grant. */
  scriptOf(grant: string): Promise<string>
  tell(nodeName: string, text: string): void
  /** Watches a drain, and gives its last round. */
  follow(rounds: AsyncIterable<Round>): Promise<Round>
}

export interface NodeResult {
  /** `unreachable`: its kubelet does not report. `not-reached`: another node failed first. */
  outcome: 'updated' | 'failed' | 'unreachable' | 'not-reached'
  detail?: string
}

export const hasWork = ({ node, plan }: Surveyed) => plan.needsMachine || plan.changesMarks || Boolean(holdOf(node))

/** A node whose kubelet does not report gets no pod and no drain. After an interrupted update, it is waited for. */
export const isOutOfReach = ({ node, plan }: Surveyed) =>
  isSilent(node) && !holdOf(node) && (plan.needsMachine || plan.disturbsPods)

const stop = (cause: string) => new Problem('conflict', cause)
const listed = (pods: PodReport[]) =>
  pods.flatMap(({ pod, heldBy }) => (heldBy ? `\n  ${pod}: ${heldBy}` : [])).join('')

/** The Node, once it fits. */
const awaitNode = ({ cluster }: Context, name: string, { timeout }: RollOptions, fits: (node: KubeNode) => boolean) =>
  poll(
    async () => {
      const node = await cluster.nodes.get(name)
      return node && fits(node) && node
    },
    { within: parseDuration(timeout), pause: doubling(500, 2 * SECOND) },
  )

/** A node that was not ready before may be waiting for this very update, or for something else. */
const isWell = (node: KubeNode) => isReady(node) || (!holdOf(node)?.wasReady && !isSilent(node))

async function empty({ cluster }: Context, name: string, options: RollOptions): Promise<void> {
  options.tell(name, 'draining')
  const { left } = await options.follow(drain(cluster, name, parseDuration(options.timeout), options))
  if (left.length > 0) throw stop(`Its pods have not left in ${options.timeout}, so it was not updated.${listed(left)}`)
}

/** The marks come from a new survey, because the machine's own report has usually applied them. */
async function bringMarks(ctx: Context, name: string, planned: Surveyed): Promise<void> {
  const { node, join, plan } = await surveyAgain(ctx, name, planned)
  if (!plan.changesMarks) return
  await applyMarks(ctx.cluster, node, plan.marks.before, plan.marks.after)
  await advance(ctx, join, NOTES.noteMarks(plan.marks.after))
}

/** An edit during a rollout has been seen by nobody, so it stops the rollout. So do a revocation, a freeze and a pause. */
async function surveyAgain(ctx: Context, name: string, planned: Surveyed, upgrade?: boolean): Promise<Surveyed> {
  const now = await surveyNode(ctx, name, upgrade)
  if (now.wanted.grantUid === planned.wanted.grantUid && isDeepStrictEqual(now.wanted.fields, planned.wanted.fields))
    return now
  throw stop(`Grant "${now.join.spec.grant}" has changed since this command began.`)
}

async function updateNode(ctx: Context, planned: Surveyed, options: RollOptions): Promise<NodeResult> {
  const { cluster } = ctx
  const { name } = planned.node.metadata
  const isResumed = holdOf(planned.node)
  if (isResumed && !(await awaitNode(ctx, name, options, (node) => !isSilent(node))))
    throw stop(`An earlier update was interrupted, and its kubelet has not reported in ${options.timeout}.`)
  const { node, join, plan } = await surveyAgain(ctx, name, planned, options.upgrade)
  // An earlier pod's work may be unfinished, and a new pod waits for it.
  const needsPod = plan.needsMachine || (await hasPod(cluster, node))
  if (isSilent(node) && (needsPod || plan.disturbsPods)) return { outcome: 'unreachable' }
  if (!needsPod && !plan.disturbsPods && !isResumed) {
    await bringMarks(ctx, name, planned)
    return { outcome: 'updated' }
  }

  if (needsPod) await removePod(cluster, node)
  const run = needsPod && (await preparePod(cluster, node, join.spec.grant))
  const script = needsPod ? await options.scriptOf(join.spec.grant) : ''
  const preview = plan.disturbsPods ? await planDrain(cluster, name, options) : undefined
  if (preview?.losesWork) throw stop(`It must be drained, and some pods would lose work.${listed(preview.pods)}`)

  await hold(cluster, node, plan.disturbsPods)
  let mayBeRunning = false
  try {
    if (plan.disturbsPods) await empty(ctx, name, options)
    if (run) {
      options.tell(name, 'updating')
      mayBeRunning = true
      const ended = await run(script, parseDuration(options.timeout))
      if (!ended) throw stop(`Its update has not ended in ${options.timeout}, and may still be running.`)
      mayBeRunning = false
      await removeProofs(cluster, node)
      if (!ended.succeeded) throw stop(ended.output)
      options.tell(name, ended.output)
    }
    await bringMarks(ctx, name, planned)
    const isUpgraded = ({ status }: KubeNode) => !isOlder(status?.nodeInfo?.kubeletVersion ?? '', plan.version ?? '')
    if (!(await awaitNode(ctx, name, options, (now) => isWell(now) && isUpgraded(now))))
      throw stop(`It is not ready${plan.version ? ` at ${plan.version}` : ''} after ${options.timeout}.`)
    return { outcome: 'updated' }
  } finally {
    if (run) await removePod(cluster, node)
    const after = await cluster.nodes.get(name)
    // A node that is not well keeps its mark and its cordon, so the next run starts with it.
    if (after && isWell(after) && !mayBeRunning) await release(cluster, after)
  }
}

/** Gives the result for each node that had work. It starts no node after the first failure. */
export async function roll(ctx: Context, surveyed: Surveyed[], options: RollOptions): Promise<Map<string, NodeResult>> {
  const results = new Map<string, NodeResult>()
  const hasFailed = () => [...results.values()].some(({ outcome }) => outcome === 'failed')
  const interruptedFirst = surveyed.filter(hasWork).sort((a, b) => Number(!holdOf(a.node)) - Number(!holdOf(b.node)))
  await pLimit(options.maxUnavailable).map(interruptedFirst, async (one) => {
    const { name } = one.node.metadata
    const failed = (error: unknown): NodeResult => {
      if (!isProblem(error)) throw error
      return { outcome: 'failed', detail: error.message }
    }
    const result: NodeResult = hasFailed()
      ? { outcome: 'not-reached' }
      : await updateNode(ctx, one, options).catch(failed)
    results.set(name, result)
    if (result.outcome === 'updated') options.tell(name, 'done')
  })
  return results
}
