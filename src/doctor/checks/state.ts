import { stateOf, validGrant } from '../../auth/grants.ts'
import { type Context, describeAct } from '../../cluster/context.ts'
import { missingSecrets } from '../../cluster/secrets.ts'
import { readState } from '../../cluster/state.ts'
import { EXPIRY_NOTICE, expiryOf } from '../../grants/outlook.ts'
import { lastActive } from '../../joins/record.ts'
import { ifAllowed } from '../../kube/reads.ts'
import { isProblem } from '../../lib/problems.ts'
import { DAY, timestamp } from '../../lib/time.ts'
import { grantIdOf, type StoredGrant } from '../../model/grant.ts'
import { COPY_HAS_NO_PASSES, howToMendCopy } from '../../model/grant-copy.ts'
import { howToExtend } from '../../model/lifetime.ts'
import { LABEL } from '../../model/names.ts'
import { type Check, failed, ok, orElse, type Verdict, warning } from '../finding.ts'

export const checkKeys: Check = async ({ cluster }) => {
  try {
    await readState(cluster)
    return ok('The signing keys are in place.')
  } catch (error) {
    if (!isProblem(error, 'service_misconfigured')) throw error
    return failed(error.message, 'See "The state was lost" in the runbook.')
  }
}

export const checkFreeze: Check = async ({ cluster }) => {
  const { frozen } = await readState(cluster)
  if (!frozen) return ok('Joins are not frozen.')
  return failed(`${describeAct(`Joins were frozen at ${frozen.at}`, frozen)}.`, 'Resume them with: kubejoin thaw')
}

/** Whether a machine has come under an expired grant within the last day, and so been refused. */
async function turnsMachinesAway({ cluster, now }: Context, grant: StoredGrant, expiry: number) {
  const joins = await cluster.joins.list({ labels: `${LABEL.grantUid}=${grantIdOf(grant)},${LABEL.state}=failed` })
  return joins.some((join) => lastActive(join) >= Math.max(expiry, now() - DAY))
}

async function judgeGrant(ctx: Context, grant: StoredGrant): Promise<Verdict | undefined> {
  const { name } = grant.metadata
  const { state, problem } = stateOf(grant, ctx.now())
  if (state === 'copied') return failed(`Grant "${name}" ${COPY_HAS_NO_PASSES}.`, howToMendCopy(name))
  if (problem) return failed(`Grant "${name}" is not valid: ${problem}.`, 'Correct it and apply it again.')
  const expiry = expiryOf(grant)
  if (expiry && expiry <= ctx.now() + EXPIRY_NOTICE) {
    const detail = `Grant "${name}" ${state === 'expired' ? 'expired' : 'expires'} at ${timestamp(expiry)}`
    const fix = `Delete it if it is done with, or extend it: ${howToExtend(grant)}`
    return state === 'expired' && (await turnsMachinesAway(ctx, grant, expiry))
      ? failed(`${detail}, and machines are being refused.`, fix)
      : warning(`${detail}.`, fix)
  }
  const paused = state === 'paused' && grant.status?.paused
  if (paused)
    return warning(
      `${describeAct(`Grant "${name}" was paused at ${paused.at}`, paused)}.`,
      `Resume it with: kubejoin grant resume ${name}`,
    )
}

/** What stops the machines of a grant that is active in itself. */
async function judgeNeeds({ cluster, now }: Context, grant: StoredGrant) {
  if (stateOf(grant, now()).state !== 'active') return []
  const { metadata, spec } = validGrant(grant)
  const missing = (await ifAllowed(missingSecrets(cluster, spec))) ?? []
  return missing.map((fault) => failed(`Grant "${metadata.name}" lacks a secret, so its machines wait.`, fault))
}

export const checkGrants: Check = async (ctx) => {
  const grants = await ctx.cluster.grants.list()
  const faults = await Promise.all(grants.flatMap((grant) => [judgeGrant(ctx, grant), judgeNeeds(ctx, grant)]))
  return orElse(faults.flat(), `No grant is invalid or paused, or expires within ${EXPIRY_NOTICE / DAY} days.`)
}
