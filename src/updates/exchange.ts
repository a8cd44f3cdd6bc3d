// The service's part in an update: it tells a node what to apply, and records the outcome.
import { isDeepStrictEqual } from 'node:util'
import { grantRevoked } from '../auth/grants.ts'
import type { Pass } from '../auth/passes.ts'
import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { readApiServerAddresses } from '../cluster/facts.ts'
import { readSecrets } from '../cluster/secrets.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import { nodeFiles } from '../distributions/node-files.ts'
import type { NodeFiles } from '../distributions/node-plan.ts'
import { MACHINE_FIELDS, setupOf, setupRecord } from '../distributions/setup-fields.ts'
import { readJoinedTarget } from '../distributions/target.ts'
import { NOTES } from '../joins/notes.ts'
import { advance } from '../joins/record.ts'
import { advanceServing, type ServingProgress } from '../joins/serving/decide.ts'
import { Problem } from '../lib/problems.ts'
import { printable, redact } from '../lib/text.ts'
import { timestamp } from '../lib/time.ts'
import type { NodeFacts } from '../model/node-facts.ts'
import { nameOfReference, referencesIn } from '../model/secrets.ts'
import type { Digests } from '../model/setup-record.ts'
import { readWanted, versionOf } from './drift.ts'
import { type Caller, type Identified, identifyNode } from './identify.ts'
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
  if (!isDeepStrictEqual(asked.fields, wanted.fields)) throw grantChanged(pass.grant)
  if (asked.upgrade) await refuseUpgrade(cluster, target.software, node, wanted.version)
  const plan = planUpdate(join, node, wanted, asked)
  const entry = wanted.entries.get(join.spec.nodeName)
  const { fields, changes, rejoin, version } = plan
  const known = { nodeName: join.spec.nodeName, fields, changes, rejoin }
  if (plan.asksFirst && !asked.confirmed) return { ...known, state: 'unconfirmed' as const, values: [] }
  if (!plan.needsMachine && !plan.changesMarks) return { ...known, state: 'current' as const, values: [] }

  // Of the grant's commands, an update runs only the one for the external address.
  const used = { ...setupOf(grant.spec), env: grant.spec.nodeExternalIP?.command && grant.spec.env }
  const { values, versions, faults } = await readSecrets(cluster, used)
  if (faults.length > 0) throw new Problem('conflict', faults.join(' '))
  const record = setupRecord(grant.spec, entry, version ?? versionOf(join, node))
  // The machine keeps what it has of the fields that only a new join applies.
  const kept = rejoin.map((name) => [name, join.status.setup?.fields[name]])
  const setup = { ...record, fields: { ...record.fields, ...Object.fromEntries(kept) }, key }
  const update = { id, at: timestamp(ctx.now()), setup, secretVersions: versions, marksBefore: plan.marks.before }
  // The record comes before the values, so that `inspect` finds every machine that got one.
  await advance(ctx, join, NOTES.beginUpdate(update, referencesIn(used).map(nameOfReference)))
  // A revocation, freeze or eviction that has returned by now stops the values too.
  await identifyNode(ctx, pass, asked)
  const apiServers = version ? await readApiServerAddresses(cluster) : undefined
  return { ...known, state: 'updating' as const, version, apiServers, values }
}

export interface Report extends Caller {
  step: 'settings' | 'serving-certificate' | 'done'
  failure?: string
  addresses?: string[]
  facts?: NodeFacts
}

const grantChanged = (name: string) =>
  new Problem(
    'conflict',
    `Grant "${name}" has changed since this script was printed. Print it again with: kubejoin script ${name} --action update`,
  )

/** The machine asks for these after any upgrade, as they depend on what it has by then. */
async function settingsOf({ cluster }: Context, { id, grant, join }: Identified, { addresses, facts = {} }: Report) {
  const [wanted, target] = await Promise.all([readWanted(cluster, grant), readJoinedTarget(cluster, grant.spec)])
  const { update } = join.status
  const { nodeName: name, grant: grantName } = join.spec
  if (update?.id !== id || MACHINE_FIELDS.some((field) => update.setup.fields[field] !== wanted?.fields[field]))
    throw grantChanged(grantName)
  const entry = wanted?.entries.get(name)
  return { files: await nodeFiles(cluster, target, grant.spec, { grant: grantName, name, addresses, facts, entry }) }
}

export async function continueUpdate(
  ctx: Context,
  pass: Pass,
  asked: Report,
): Promise<Partial<ServingProgress> & { files?: NodeFiles }> {
  const caller = await identifyNode(ctx, pass, asked)
  if (asked.step === 'settings') return settingsOf(ctx, caller, asked)
  return asked.step === 'done' ? finishUpdate(ctx, pass, caller, asked) : advanceServing(ctx, caller.join)
}

/** Records the outcome. After a success it also brings the Node's labels and taints into line. It can be repeated. */
async function finishUpdate(ctx: Context, pass: Pass, { id, join, node }: Identified, asked: Report) {
  const { update } = join.status
  if (update?.id !== id) return {}
  const subject = { ...subjectOf('NodeJoin', join), pool: pass.grantUid }
  const { nodeName } = join.spec
  if (asked.failure) {
    const failure = redact(printable(asked.failure))
    await advance(ctx, join, NOTES.failUpdate(id, failure))
    await recordEvent(ctx, subject, 'UpdateFailed', `${nodeName}: ${failure.split('\n', 1)[0]}`, 'Warning')
    return {}
  }
  const { marksBefore, setup } = update
  // The service may not change a control-plane Node, so its labels and taints wait for an admin's `node update`.
  const isBarred = (await isControlPlane(ctx.cluster, node)) && neededMarks(node, marksBefore, setup).length > 0
  if (!isBarred) await applyMarks(ctx.cluster, node, marksBefore, setup)
  await advance(ctx, join, NOTES.finishUpdate(id, isBarred ? marksBefore : setup))
  await recordEvent(ctx, subject, 'Updated', `Node ${nodeName} was updated under grant ${pass.grant}`)
  const detail = `Only an admin can change this Node's labels and taints. Run: kubejoin node update ${nodeName}`
  return { detail: isBarred ? detail : undefined }
}
