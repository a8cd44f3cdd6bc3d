// Carries out a plan. Joins are frozen first, and all that keeps a machine out is written before any pass works again.
// Every step adds only what is missing, so a restore that was cut off is finished by running it again.
import { stateOf } from '../../auth/grants.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { actOf, type Context } from '../../cluster/context.ts'
import { recordEvent } from '../../cluster/events.ts'
import { changeList, listIn } from '../../cluster/lists.ts'
import { grantSecretsOf } from '../../cluster/secrets.ts'
import { readState, STATE, stampEvictions, updateState } from '../../cluster/state.ts'
import { freeze } from '../../incidents/freeze.ts'
import { install } from '../../install/install.ts'
import { updateLists } from '../../joins/certificates/hand-over.ts'
import { Problem } from '../../lib/problems.ts'
import { EVICTED_SECRET, FORMER_SECRET, REFUSED_SECRET } from '../../model/names.ts'
import { byName, draftOf, named } from '../contents.ts'
import { eachWithProgress, type Progress } from '../progress.ts'
import { restoreNamesAndPlaces, restoreProofs } from './claims.ts'
import { restoreGrant } from './grants.ts'
import { restoreInventory } from './inventory.ts'
import { countLaterMachines, restoreJoins } from './joins.ts'
import { restoreKeys } from './keys.ts'
import type { RestorePlan } from './plan.ts'
import type { Situation } from './situation.ts'

const UNFINISHED = 'a restore has not finished. If it was cut off, run it again before you thaw'

/** Adds the saved entries to the lists that admission reads. Certificates mean nothing to another cluster. */
async function restoreLists(cluster: Cluster, { backup, present, sameCluster }: Situation): Promise<void> {
  for (const name of sameCluster ? [EVICTED_SECRET, REFUSED_SECRET, FORMER_SECRET] : [EVICTED_SECRET]) {
    const found = listIn(named(present.secrets, name))
    const missing = [...listIn(named(backup.secrets, name))].filter(([key]) => !found.has(key))
    if (missing.length > 0) await changeList(cluster, name, new Map(missing))
  }
  await stampEvictions(cluster)
}

/** A saved join may have a token that still works, which the freeze deletes. */
async function endTokens(ctx: Context): Promise<void> {
  for (;;) {
    const { complete, deleted } = await freeze(ctx, {})
    if (complete) return
    if (deleted.length === 0)
      throw new Problem('cluster_unavailable', 'Some tokens could not be deleted. See which with: kubejoin freeze')
  }
}

/** Gives the plan's grants in the states that they now have, and the warnings of the install. */
export async function restore(ctx: Context, plan: RestorePlan, progress: Progress) {
  const { cluster } = ctx
  const { situation } = plan
  const { backup } = situation
  const unfinished = actOf(ctx, UNFINISHED)

  if (situation.state) await updateState(cluster, (state) => ({ ...state, frozen: state.frozen ?? unfinished }))
  // Where there are grants, the keys were lost, and `install` makes no new ones over that.
  else if (situation.present.grants.length > 0) await restoreKeys(cluster, situation, unfinished)
  const { warnings } = await install(cluster, plan.install)
  await restoreKeys(cluster, situation, unfinished)

  await restoreLists(cluster, situation)
  for (const secret of plan.adminsSecrets) await cluster.secrets.create(draftOf(secret))
  for (const secret of plan.grantSecrets) await grantSecretsOf(cluster).create(draftOf(secret))
  await restoreInventory(cluster, plan.machines, progress)
  await eachWithProgress(plan.tokens, 'Restoring tokens', progress, (token) => cluster.tokens.create(draftOf(token)))
  await restoreJoins(ctx, plan.joins, progress)
  await restoreNamesAndPlaces(cluster, plan.caps, progress)
  await restoreProofs(cluster, backup.proofs, progress)

  const { keys } = await readState(cluster)
  await eachWithProgress(backup.grants, 'Restoring grants', progress, (saved) =>
    restoreGrant(ctx, saved, keys, actOf(ctx)),
  )
  // Until its grant was back, a sweep may have dropped a proof's Lease.
  await restoreProofs(cluster, backup.proofs, progress)
  await endTokens(ctx)
  await countLaterMachines(ctx, progress)
  await updateLists(cluster, ctx.now())

  const finished = actOf(ctx, `restored from the backup of ${backup.made.at}`)
  await updateState(cluster, (state) => ({
    ...state,
    frozen: !state.frozen || state.frozen.reason === UNFINISHED ? finished : state.frozen,
  }))
  await recordEvent(ctx, STATE, 'Restored', `Restored by ${ctx.actor} from the backup of ${backup.made.at}`, 'Warning')
  const restored = byName(await cluster.grants.list())
  const grants = plan.report.grants.flatMap((planned) => {
    const grant = restored.get(planned.name)
    return grant ? { ...planned, state: stateOf(grant, ctx.now()).state } : []
  })
  return { grants, warnings }
}
