// A machine whose pass is signed but no longer works can report nothing, so the service records the refusal for it.
// Whoever has an old pass can cause that for ever. So a grant has a fixed set of records for it, each rewritten at most
// once a minute.
import type { Pass } from '../auth/passes.ts'
import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { sha256Hex } from '../lib/certificates.ts'
import { ignoreProblem, isProblem, type Problem, type ProblemCode } from '../lib/problems.ts'
import { MINUTE } from '../lib/time.ts'
import { holdsClaims, type Join, NO_NAME, REFUSED_PASS } from '../model/join.ts'
import { closeJoin } from './close.ts'
import { limitPending } from './pending-limit.ts'
import { auditFieldsOf, createJoin, joinId, lastActive, specOf } from './record.ts'
import { TRANSITIONS } from './state.ts'

const TRACED: ProblemCode[] = ['grant_expired', 'grant_revoked', 'grant_invalid', 'invalid_pass', 'source_not_allowed']

export const MAX_REFUSALS = 64
/** A caller may use any of this many records, so that two callers seldom compete for one. */
const CHOICES = 3

/** Who the machine says it is. One that is fetching the script has not said yet. */
interface Caller {
  nodeName: string
  machineKey: string
}

function idsFor(pass: Pass, caller: string): string[] {
  const first = Number.parseInt(sha256Hex(caller).slice(0, 8), 16)
  return Array.from({ length: CHOICES }, (_, choice) =>
    sha256Hex(`${pass.grantUid}\nrefusal ${(first + choice) % MAX_REFUSALS}`).slice(0, 32),
  )
}

/** Undefined if nothing was written: the record is too fresh, or another request wrote it first. */
async function writeTrace(ctx: Context, pass: Pass, nodeName: string, refusal: Problem): Promise<Join | undefined> {
  const { joins } = ctx.cluster
  const spec = specOf(ctx, pass, nodeName)
  const refuse = TRANSITIONS.refusePass(spec, refusal)
  const ids = idsFor(pass, `${spec.source} ${nodeName}`)
  const records = await Promise.all(ids.map((id) => joins.get(id)))
  const taken = records.filter((record) => record !== undefined).sort((a, b) => lastActive(a) - lastActive(b))
  const own = taken.find((record) => record.spec.source === spec.source && record.spec.nodeName === nodeName)
  const free = ids[records.indexOf(undefined)]
  if (!own && free) {
    const created = await createJoin(ctx, free, spec, refuse)
    await limitPending(ctx, pass.grantUid)
    return created
  }
  const reused = own ?? taken[0]
  const next = reused && ctx.now() - lastActive(reused) >= MINUTE && refuse(reused, ctx.now())
  return next ? joins.replace(next) : undefined
}

async function recordRefusal(ctx: Context, pass: Pass, caller: Caller | undefined, refusal: Problem): Promise<void> {
  const event = `refused: ${refusal.code}`
  const join = caller && (await ctx.cluster.joins.get(joinId(pass, caller.machineKey, caller.nodeName)))
  if (join) {
    if (!holdsClaims(join) && ['waiting', 'expired'].includes(join.status.state))
      await closeJoin(ctx, join, { state: 'failed', failure: `${refusal.code}: ${refusal.message}`, event })
    return
  }
  const trace = await writeTrace(ctx, pass, caller?.nodeName ?? NO_NAME, refusal)
  if (!trace) return
  ctx.audit('join.end', 'refused', { ...auditFieldsOf(trace), step: REFUSED_PASS, detail: event })
  const who = caller?.nodeName ?? `A machine at ${ctx.source ?? 'an unknown address'}`
  const subject = { ...subjectOf('NodeJoin', trace), pool: pass.grantUid }
  await recordEvent(ctx, subject, 'JoinRefused', `${who}: ${refusal.message}`, 'Warning')
}

/** For `.catch` on a machine's request whose pass has a good signature. It throws the error again. */
export const tracingRefusal =
  (ctx: Context, pass: Pass, caller?: Caller) =>
  async (error: unknown): Promise<never> => {
    if (isProblem(error, ...TRACED)) await recordRefusal(ctx, pass, caller, error).catch(ignoreProblem)
    throw error
  }
