import type { Pass } from '../auth/passes.ts'
import { checkPass } from '../auth/working-pass.ts'
import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { printable, redact } from '../lib/text.ts'
import { hasPassed, MINUTE } from '../lib/time.ts'
import { isOpen, type Join, NO_NAME } from '../model/join.ts'
import type { ReportedOutcome } from '../model/outcome.ts'
import { closeJoin } from './close.ts'
import { decideCsrs } from './csr/approve-client.ts'
import { unhandledCsrs } from './csr/decisions.ts'
import { noteApprovalsOf } from './csr/other-approver.ts'
import { keepWithinLimits } from './limits.ts'
import { NOTES } from './notes.ts'
import { noteReport } from './outcome.ts'
import { reconcile } from './reconcile.ts'
import { advance, auditFieldsOf, joinId, lastActive, refuseIfMoved } from './record.ts'
import { startRecord } from './start.ts'
import { TRANSITIONS } from './state.ts'
import { failedEvent, isFinal } from './transition.ts'

export interface Report extends ReportedOutcome {
  machineKey: string
  step?: string
  failure?: string
  /** The machine has taken itself out of the control plane again. */
  leftControlPlane?: boolean
  /** The name under which the machine reported earlier, if it had another. */
  formerName?: string
}

/** Reads, in one round, all that a report can concern. */
async function look({ cluster }: Context, pass: Pass, nodeName: string, machineKey: string, isPoll: boolean) {
  const id = joinId(pass, machineKey, nodeName)
  const [found, node, csrs] = await Promise.all([
    cluster.joins.get(id),
    nodeName === NO_NAME ? undefined : cluster.nodes.get(nodeName),
    isPoll ? unhandledCsrs(cluster) : undefined,
  ])
  return { nodeName, id, found, node, csrs }
}

/**
 * As `look`, and also checks the pass. A poll of an open join skips that check, because the answer gives the machine nothing,
 * and approving a CSR checks the pass itself.
 */
async function lookAsMachine(ctx: Context, pass: Pass, name: string, { machineKey, step, check, failure }: Report) {
  const isPoll = !failure && (step === undefined || check === 'pending')
  const [seen, working] = await Promise.all([
    look(ctx, pass, name, machineKey, isPoll),
    isPoll ? undefined : checkPass(ctx, pass),
  ])
  if (isPoll && seen.found && isUnderWay(seen.found, pass, ctx.now())) return seen
  const { nodeName = name } = (working ?? (await checkPass(ctx, pass))).grant.spec
  return nodeName === name ? seen : look(ctx, pass, nodeName, machineKey, isPoll)
}

const isUnderWay = (join: Join, pass: Pass, now: number) =>
  isOpen(join) && join.spec.passId === pass.id && !hasPassed(join.status.token?.expiresAt ?? '', now)

/** Takes a machine's report and moves its join on. Gives undefined if the machine has no join and reported nothing. */
export async function reportProgress(
  ctx: Context,
  pass: Pass,
  name: string,
  report: Report,
): Promise<Join | undefined> {
  const { machineKey, step, failure, formerName, leftControlPlane } = report
  const { nodeName, id, found, node, ...seen } = await lookAsMachine(ctx, pass, name, report)
  ctx.note({ node: nodeName, join: id })
  if (found) refuseIfMoved(found, pass)
  if (!found && !step && !failure) return undefined

  const csrs = found && isOpen(found) && !failure ? (seen.csrs ?? (await unhandledCsrs(ctx.cluster))) : undefined
  const first = step ? NOTES.reportStep(step) : undefined
  let join = found ?? (await startRecord(ctx, pass, { nodeName, machineKey, formerName }, first))
  join = await noteReport(ctx, join, report)
  if (csrs) join = await noteApprovalsOf(ctx, join, csrs)
  if (leftControlPlane) join = await advance(ctx, join, TRANSITIONS.leaveControlPlane())
  if (found) join = await reconcile(ctx, join, node, { byMachine: true, failed: Boolean(failure), csrs })
  if (failure) join = await recordFailure(ctx, join, redact(printable(failure)), found)
  else if (isOpen(join)) join = await decideCsrs(ctx, pass, join, { node, csrs: csrs ?? [] })
  await keepWithinLimits(ctx, join, found)
  ctx.note(auditFieldsOf(join))
  return join
}

/** Whether a report only repeats the failure that has just been recorded: it was sent twice, or it quotes the refusal. */
function isRepeat(before: Join | undefined, failure: string, now: number): boolean {
  if (!before?.status.failure || isOpen(before) || before.status.state === 'waiting') return false
  const { failure: known, step, timeline } = before.status
  const hasGoneOn = timeline.at(-1)?.event === step || now - lastActive(before) > MINUTE
  return !hasGoneOn && (failure === known || failure.includes(`: ${known}`))
}

/** `before` is the join as the report found it. */
async function recordFailure(ctx: Context, join: Join, failure: string, before: Join | undefined): Promise<Join> {
  const quiet = isRepeat(before, failure, ctx.now())
  if (quiet && join.status.failure === failure && join.status.check !== 'pending') return join
  const event = failedEvent(failure)
  if (!isFinal(join)) return closeJoin(ctx, join, { state: 'failed', failure, event, quiet })
  const saved = await advance(ctx, join, NOTES.noteLateFailure(failure))
  const subject = { ...subjectOf('NodeJoin', saved), pool: saved.spec.grantUid }
  ctx.audit('join.step-failed', 'refused', { ...auditFieldsOf(saved), step: saved.status.step, detail: event })
  await recordEvent(ctx, subject, 'StepFailed', `${saved.spec.nodeName}: ${event}`, 'Warning')
  return saved
}
