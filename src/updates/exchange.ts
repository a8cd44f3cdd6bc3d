// The service's part in an update: it tells a node what to apply, and records the outcome.
import { isDeepStrictEqual } from 'node:util'
import { grantRevoked } from '../auth/grants.ts'
import type { Pass } from '../auth/passes.ts'
import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { readSecrets } from '../cluster/secrets.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import { setupOf, setupRecord } from '../distributions/setup-fields.ts'
import { readJoinedTarget } from '../distributions/target.ts'
import { NOTES } from '../joins/notes.ts'
import { advance } from '../joins/record.ts'
import { Problem } from '../lib/problems.ts'
import { printable, redact } from '../lib/text.ts'
import { timestamp } from '../lib/time.ts'
import { nameOfReference, referencesIn } from '../model/secrets.ts'
import type { Digests } from '../model/setup-record.ts'
import { readWanted, versionOf } from './drift.ts'
import { type Caller, identifyNode } from './identify.ts'
import { applyMarks, neededMarks } from './marks.ts'
import { type PlanOptions, planUpdate } from './plan.ts'
import { refuseUpgrade } from './versions.ts'

export interface UpdateRequest extends Caller, PlanOptions {
  /** Digests of the fields that the script was rendered from. */
  fields: Digests
  /** A person has seen what the first update of an adopted node changes. */
  confirmed?: boolean
}

export async function beginUpdate(ctx: Context, pass: Pass, asked: UpdateRequest) {
  const { cluster } = ctx
  const { id, key, grant, join, node } = await identifyNode(ctx, pass, asked)
  const [wanted, target] = await Promise.all([readWanted(cluster, grant), readJoinedTarget(cluster, grant.spec)])
  if (!wanted) throw grantRevoked(pass.grant)
  if (!isDeepStrictEqual(asked.fields, wanted.fields))
    throw new Problem(
      'conflict',
      `Grant "${pass.grant}" has changed since this script was printed. Print it again with: kubejoin script ${pass.grant} --action update`,
    )
  if (asked.upgrade) await refuseUpgrade(cluster, target.software, node, wanted.version)
  const plan = planUpdate(join, node, wanted, asked)
  const entry = wanted.entries.get(join.spec.nodeName)
  const known = { join, node, plan, grant, entry, target }
  if (plan.asksFirst && !asked.confirmed) return { ...known, state: 'unconfirmed' as const }
  if (!plan.needsMachine && !plan.changesMarks) return { ...known, state: 'current' as const }

  const { values, versions, faults } = await readSecrets(cluster, setupOf(grant.spec))
  if (faults.length > 0) throw new Problem('conflict', faults.join(' '))
  const record = setupRecord(grant.spec, entry, plan.version ?? versionOf(join, node))
  // The machine keeps what it has of the fields that only a new join applies.
  const kept = plan.rejoin.map((name) => [name, join.status.setup?.fields[name]])
  const setup = { ...record, fields: { ...record.fields, ...Object.fromEntries(kept) }, key }
  const update = { id, at: timestamp(ctx.now()), setup, secretVersions: versions, marksBefore: plan.marks.before }
  // The record comes before the values, so that `inspect` finds every machine that got one.
  await advance(ctx, join, NOTES.beginUpdate(update, referencesIn(setupOf(grant.spec)).map(nameOfReference)))
  // A revocation, freeze or eviction that has returned by now stops the values too.
  await identifyNode(ctx, pass, asked)
  return { ...known, state: 'updating' as const, values }
}

/** Records the outcome. After a success it also brings the Node's labels and taints into line. It can be repeated. */
export async function finishUpdate(ctx: Context, pass: Pass, asked: Caller & { failure?: string }) {
  const { id, join, node } = await identifyNode(ctx, pass, asked)
  const { update } = join.status
  if (update?.id !== id) return { join }
  const subject = { ...subjectOf('NodeJoin', join), pool: pass.grantUid }
  const { nodeName } = join.spec
  if (asked.failure) {
    const failure = redact(printable(asked.failure))
    await advance(ctx, join, NOTES.failUpdate(id, failure))
    await recordEvent(ctx, subject, 'UpdateFailed', `${nodeName}: ${failure.split('\n', 1)[0]}`, 'Warning')
    return { join }
  }
  const { marksBefore, setup } = update
  // The service may not change a control-plane Node, so its labels and taints wait for an admin's `node update`.
  const isBarred = (await isControlPlane(ctx.cluster, node)) && neededMarks(node, marksBefore, setup).length > 0
  if (!isBarred) await applyMarks(ctx.cluster, node, marksBefore, setup)
  const saved = await advance(ctx, join, NOTES.finishUpdate(id, isBarred ? marksBefore : setup))
  await recordEvent(ctx, subject, 'Updated', `Node ${nodeName} was updated under grant ${pass.grant}`)
  const detail = `Only an admin can change this Node's labels and taints. Run: kubejoin node update ${nodeName}`
  return { join: saved, detail: isBarred ? detail : undefined }
}
