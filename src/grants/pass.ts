import { randomBytes } from 'node:crypto'
import { findGrant, grantNotFound, liveGrant, unrevokedGrant } from '../auth/grants.ts'
import { signPass } from '../auth/passes.ts'
import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { readState, type State } from '../cluster/state.ts'
import { type Grant, grantIdOf, type PassRecord, type StoredGrant } from '../model/grant.ts'
import { identityOf } from '../model/grant-copy.ts'
import { markAsOriginal } from './readiness.ts'

export const newPassRecord = (state: State): PassRecord => ({
  id: randomBytes(8).toString('hex'),
  kid: state.keys[0].kid,
})

function currentPass(grant: StoredGrant, state: State) {
  const record = grant.status?.passes?.[0]
  const key = state.keys.find(({ kid }) => kid === record?.kid)
  return record && key && { record, key }
}

/**
 * A grant's current pass. The first call records it, as does the first after its key was retired. With `instance`, the
 * pass is good for one machine. With `permission`, it reads at once, but records and signs only when that has resolved.
 */
export async function issuePass(
  ctx: Context,
  name: string,
  instance?: string,
  permission?: Promise<void>,
  usable = liveGrant,
): Promise<{ text: string; id: string; grant: Grant }> {
  const { cluster } = ctx
  const found = await findGrant(cluster, name)
  // Read after the grant, so that the keys include any that its passes name.
  const state = await readState(cluster)
  await permission
  const replaced = found.status?.passes?.[0]?.id
  const stored = await cluster.grants.update(
    found,
    (grant) => {
      usable(grant, ctx.now())
      if (currentPass(grant, state) || grant.status?.passes?.[0]?.id !== replaced) return undefined
      return { ...grant, status: { ...grant.status, identity: identityOf(grant), passes: [newPassRecord(state)] } }
    },
    'status',
  )
  if (!stored) throw grantNotFound(name)
  const current = currentPass(stored, state)
  // Another instance recorded a pass under a newer key meanwhile.
  if (!current) return issuePass(ctx, name, instance, undefined, usable)
  const { record, key } = current
  ctx.note({ grant: name, passId: record.id })
  const pass = {
    id: record.id,
    keyId: key.kid,
    clusterId: state.clusterId,
    grant: name,
    grantUid: grantIdOf(stored),
    instance,
  }
  return {
    text: await signPass(pass, key),
    id: record.id,
    grant: usable(await markAsOriginal(cluster, stored), ctx.now()),
  }
}

/** The pass for a script that checks or updates a joined node. Both go on after the grant has expired. */
export async function passForUpkeep(ctx: Context, name: string, script: 'a check' | 'an update') {
  const pass = await issuePass(ctx, name, undefined, undefined, unrevokedGrant)
  const subject = subjectOf('JoinGrant', pass.grant)
  await recordEvent(ctx, subject, 'Rendered', `Pass ${pass.id} rendered as ${script} by ${ctx.actor}`)
  return pass
}
