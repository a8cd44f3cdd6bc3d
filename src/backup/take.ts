import type { Cluster } from '../cluster/cluster.ts'
import { actOf, type Context } from '../cluster/context.ts'
import { recordEvent } from '../cluster/events.ts'
import { readCaHashes } from '../cluster/facts.ts'
import { digestsOf } from '../cluster/last-backup.ts'
import { grantSecretsOf } from '../cluster/secrets.ts'
import { readFreshSettings } from '../cluster/settings.ts'
import { readState, STATE, type State, stateIn, updateState } from '../cluster/state.ts'
import { requireClusterAdmin } from '../install/objects.ts'
import type { StoredGrant } from '../model/grant.ts'
import { originalOf } from '../model/grant-copy.ts'
import { EVICTED_SECRET, SERVICE_CA_SECRET, STATE_SECRET } from '../model/names.ts'
import { referencesIn } from '../model/secrets.ts'
import { byName, named, portable, readContents, readPart } from './contents.ts'
import type { Backup } from './format.ts'
import type { Progress } from './progress.ts'

/** The names of the Secrets that these grants refer to. */
export const secretNamesOf = (grants: StoredGrant[]) => [
  ...new Set(grants.flatMap(({ spec }) => referencesIn(spec).map(({ name }) => name))),
]

async function readGrantSecrets(cluster: Cluster, grants: StoredGrant[]) {
  const found = byName(await grantSecretsOf(cluster).list())
  return secretNamesOf(grants).flatMap((name) => found.get(name) ?? [])
}

/** Reads all that a backup holds. It records nothing: call `recordBackup` once the file is safe. */
export async function takeBackup(
  ctx: Context,
  options: { release: string; withSecrets?: boolean },
  progress: Progress,
): Promise<Backup> {
  const { cluster } = ctx
  await requireClusterAdmin(cluster)
  // Each throws unless kubejoin is installed and has its keys.
  await readFreshSettings(cluster)
  await readState(cluster)
  const made = actOf(ctx)
  const contents = await readContents((key) => readPart(cluster, key, progress))
  return {
    release: options.release,
    made,
    cluster: { context: cluster.name, caCertHashes: await readCaHashes(cluster) },
    ...contents,
    grantSecrets: options.withSecrets ? (await readGrantSecrets(cluster, contents.grants)).map(portable) : [],
  }
}

/** `parseBackup` and `takeBackup` have both made sure that it is there. */
export const savedState = ({ secrets }: Backup) => stateIn(named(secrets, STATE_SECRET)) as State

/** What the state keeps of a backup, so that the doctor can tell what has changed since. */
export const noteOf = (backup: Backup): NonNullable<State['lastBackup']> => ({
  at: backup.made.at,
  digests: digestsOf({
    state: savedState(backup),
    grants: backup.grants,
    ca: named(backup.secrets, SERVICE_CA_SECRET),
    evicted: named(backup.secrets, EVICTED_SECRET)?.data,
  }),
})

export async function recordBackup(ctx: Context, backup: Backup): Promise<void> {
  await updateState(ctx.cluster, (state) => ({ ...state, lastBackup: noteOf(backup) }))
  await recordEvent(ctx, STATE, 'BackedUp', `Backed up by ${ctx.actor}`)
}

/** Why `next` must not take the place of `earlier`, as when a nightly job runs again after a disaster. */
export function whyIrreplaceable(earlier: Backup, next: Backup): string | undefined {
  if (savedState(earlier).clusterId !== savedState(next).clusterId) return 'keys that this cluster does not have'
  const saved = byName(earlier.grants)
  const hasLostPasses = (grant: StoredGrant) => {
    const before = saved.get(grant.metadata.name)
    return originalOf(grant) && before?.status?.passes && !before.status.revoked && !originalOf(before)
  }
  return next.grants.some(hasLostPasses) ? 'passes that this cluster has lost' : undefined
}
