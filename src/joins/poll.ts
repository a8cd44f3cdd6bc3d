import type { Pass } from '../auth/passes.ts'
import { checkPass } from '../auth/working-pass.ts'
import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { ignoreProblem } from '../lib/problems.ts'
import { printable, redact } from '../lib/text.ts'
import { hasPassed } from '../lib/time.ts'
import { isOpen, isPending, type Join, NO_NAME } from '../model/join.ts'
import type { ReportedOutcome } from '../model/outcome.ts'
import { closeJoin } from './close.ts'
import { decideCsrs } from './csr/approve-client.ts'
import { unhandledCsrs } from './csr/decisions.ts'
import { noteApprovalsOf } from './csr/other-approver.ts'
import { noteReport } from './outcome.ts'
import { dropPending, limitPending } from './pending-limit.ts'
import { reconcile } from './reconcile.ts'
import { advance, auditFieldsOf, changedMeanwhile, createJoin, joinId, specOf } from './record.ts'
import { failedEvent, isFinal, TRANSITIONS } from './state.ts'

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
 * The same, for a pass that works. A poll for a join that is under way is spared that check, because it gives the machine
 * nothing: whatever ends the pass also ends the join, and an approval checks the pass itself.
 */
async function lookAsMachine(ctx: Context, pass: Pass, name: string, { machineKey, step, check, failure }: Report) {
  const isPoll = !failure && (step === undefined || check === 'pending')
  const [seen, admission] = await Promise.all([
    look(ctx, pass, name, machineKey, isPoll),
    isPoll ? undefined : checkPass(ctx, pass),
  ])
  if (isPoll && seen.found && isUnderWay(seen.found, pass, ctx.now())) return seen
  const { nodeName = name } = (admission ?? (await checkPass(ctx, pass))).grant.spec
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
  if (!found && !step && !failure) return undefined

  const csrs = found && isOpen(found) && !failure ? (seen.csrs ?? (await unhandledCsrs(ctx.cluster))) : undefined
  let join = found ?? (await startRecord(ctx, pass, id, nodeName, step))
  if (formerName && formerName !== nodeName && !found)
    await dropPending(ctx, joinId(pass, machineKey, formerName)).catch(ignoreProblem)
  join = await noteReport(ctx, join, report)
  if (csrs) join = await noteApprovalsOf(ctx, join, csrs)
  if (leftControlPlane) join = await advance(ctx, join, TRANSITIONS.leaveControlPlane())
  if (found) join = await reconcile(ctx, join, node, { byMachine: true, failed: Boolean(failure), csrs })
  if (failure) join = await recordFailure(ctx, join, redact(printable(failure)))
  else if (isOpen(join)) join = await decideCsrs(ctx, pass, join, { node, csrs: csrs ?? [] })
  if (isPending(join) && !(found && isPending(found))) await limitPending(ctx, pass.grantUid)
  ctx.note(auditFieldsOf(join))
  return join
}

/** The record of a machine that has not asked for a token yet. It holds nothing. */
async function startRecord(
  ctx: Context,
  pass: Pass,
  id: string,
  nodeName: string,
  step: string | undefined,
): Promise<Join> {
  const first = step ? TRANSITIONS.reportStep(step) : undefined
  const join = (await createJoin(ctx, id, specOf(ctx, pass, nodeName), first)) ?? (await ctx.cluster.joins.get(id))
  if (!join) throw changedMeanwhile()
  return join
}

async function recordFailure(ctx: Context, join: Join, failure: string): Promise<Join> {
  if (join.status.failure === failure && !isOpen(join) && join.status.check !== 'pending') return join
  const event = failedEvent(failure)
  if (!isFinal(join)) return closeJoin(ctx, join, { state: 'failed', failure, event })
  const saved = await advance(ctx, join, TRANSITIONS.noteLateFailure(failure))
  if (!join.status.failure)
    await recordEvent(ctx, subjectOf('NodeJoin', saved), 'StepFailed', `${saved.spec.nodeName}: ${event}`, 'Warning')
  return saved
}
