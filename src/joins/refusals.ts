// How a refusal reaches the admin's lists.
import type { Pass } from '../auth/passes.ts'
import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { sha256Hex } from '../lib/certificates.ts'
import { ignoreProblem, isProblem, type Problem, type ProblemCode } from '../lib/problems.ts'
import { MINUTE } from '../lib/time.ts'
import { holdsClaims, type Join, type JoinSpec, NO_NAME, REFUSED_PASS } from '../model/join.ts'
import { closeJoin } from './close.ts'
import { keepWithinLimits, LIMITS } from './limits.ts'
import { auditFieldsOf, createJoin, joinId, lastActive, specOf } from './record.ts'
import { type Caller, startRecord } from './start.ts'
import { TRANSITIONS } from './state.ts'

/** After these a machine keeps asking, so its join waits. After any other refusal it has failed. */
const PASSING: ProblemCode[] = ['name_taken', 'grant_full', 'control_plane_busy', 'cluster_frozen', 'grant_paused']
const HALTED: ProblemCode[] = ['cluster_frozen', 'grant_paused']
const DEAD_PASS: ProblemCode[] = [
  'grant_expired',
  'grant_revoked',
  'grant_invalid',
  'invalid_pass',
  'source_not_allowed',
]

/** Ends a join's attempt with the reason why its machine was refused. The same refusal again writes nothing. */
export async function recordRefusal(ctx: Context, join: Join, refusal: Problem, spec?: JoinSpec): Promise<void> {
  const failure = `${refusal.code}: ${refusal.message}`
  const state = PASSING.includes(refusal.code) && !refusal.final ? 'waiting' : 'failed'
  if (join.status.state === state && join.status.failure === failure) return
  const closed = await closeJoin(ctx, join, { spec, state, failure, event: `refused: ${refusal.code}` })
  await keepWithinLimits(ctx, closed, join)
}

/** A caller may use any of this many records, so that two callers seldom compete for one. */
const CHOICES = 3

function idsFor(pass: Pass, caller: string): string[] {
  const first = Number.parseInt(sha256Hex(caller).slice(0, 8), 16)
  return Array.from({ length: CHOICES }, (_, choice) =>
    sha256Hex(`${pass.grantUid}\nrefusal ${(first + choice) % LIMITS.refusedPasses}`).slice(0, 32),
  )
}

/**
 * Whoever has a pass that no longer works can be refused for ever. So a grant has a fixed set of records for that, and each is
 * rewritten at most once a minute. Undefined if nothing was written.
 */
async function writeTrace(ctx: Context, pass: Pass, nodeName: string, refusal: Problem): Promise<Join | undefined> {
  const { joins } = ctx.cluster
  const spec = await specOf(ctx, pass, nodeName)
  const refuse = TRANSITIONS.refusePass(spec, refusal)
  const ids = idsFor(pass, `${spec.source} ${nodeName}`)
  const records = await Promise.all(ids.map((id) => joins.get(id)))
  const taken = records.filter((record) => record !== undefined).sort((a, b) => lastActive(a) - lastActive(b))
  const own = taken.find((record) => record.spec.source === spec.source && record.spec.nodeName === nodeName)
  const free = ids[records.indexOf(undefined)]
  if (!own && free) {
    const created = await createJoin(ctx, free, spec, refuse)
    if (created) await keepWithinLimits(ctx, created, undefined)
    return created
  }
  const reused = own ?? taken[0]
  const next = reused && ctx.now() - lastActive(reused) >= MINUTE && refuse(reused, ctx.now())
  return next ? joins.replace(next) : undefined
}

/** Records a refusal that came before the request had found the machine's join. A machine that fetches the script has no `caller`. */
async function traceRefusal(ctx: Context, pass: Pass, caller: Caller | undefined, refusal: Problem): Promise<void> {
  const join = caller && (await ctx.cluster.joins.get(joinId(pass, caller.machineKey, caller.nodeName)))
  // A join that has a token or a certificate is already listed, and only a revocation may end it.
  if (join) return holdsClaims(join) || join.status.released ? undefined : recordRefusal(ctx, join, refusal)
  if (caller && HALTED.includes(refusal.code)) {
    const started = await startRecord(ctx, pass, caller)
    return (await keepWithinLimits(ctx, started, undefined)) ? recordRefusal(ctx, started, refusal) : undefined
  }
  const trace = await writeTrace(ctx, pass, caller?.nodeName ?? NO_NAME, refusal)
  if (!trace) return
  ctx.audit('join.end', 'refused', { ...auditFieldsOf(trace), step: REFUSED_PASS, detail: `refused: ${refusal.code}` })
  const who = caller?.nodeName ?? `A machine at ${ctx.source ?? 'an unknown address'}`
  const subject = { ...subjectOf('NodeJoin', trace), pool: pass.grantUid }
  await recordEvent(ctx, subject, 'JoinRefused', `${who}: ${refusal.message}`, 'Warning')
}

/** For `.catch` on a machine's request whose pass has a good signature. It throws the error again. */
export const tracingRefusal =
  (ctx: Context, pass: Pass, caller?: Caller) =>
  async (error: unknown): Promise<never> => {
    if (isProblem(error, ...DEAD_PASS, ...HALTED)) await traceRefusal(ctx, pass, caller, error).catch(ignoreProblem)
    throw error
  }
