// Works out all that a restore will do, and changes nothing.
import { actOf, type Context } from '../../cluster/context.ts'
import { grantSecretsOf } from '../../cluster/secrets.ts'
import { GrantSpec } from '../../distributions/grant-spec.ts'
import { checkInstall } from '../../install/install.ts'
import { requireClusterAdmin } from '../../install/objects.ts'
import type { Stored } from '../../kube/collection.ts'
import type { Act } from '../../lib/fields.ts'
import { someOf } from '../../lib/text.ts'
import { grantIdOf } from '../../model/grant.ts'
import { isTrusted } from '../../model/join.ts'
import {
  EVICTED_SECRET,
  SERVICE_CA_SECRET,
  SETTINGS_CONFIG_MAP,
  SSO_SECRET,
  WEBHOOK_SECRET,
} from '../../model/names.ts'
import { SECRETS_NAMESPACE } from '../../model/secrets.ts'
import { byName, type Contents, missingFrom, named } from '../contents.ts'
import type { Backup } from '../format.ts'
import type { Progress } from '../progress.ts'
import { secretNamesOf } from '../take.ts'
import type { Cap } from './claims.ts'
import { type GrantPlan, planGrant } from './grants.ts'
import { planInventory } from './inventory.ts'
import { planJoins } from './joins.ts'
import { fateOfCa, grantsOnOtherKeys, refuseReplacingKeys, stateAfter } from './keys.ts'
import { planSettings, type SettingsPlan } from './settings.ts'
import { readSituation, type Situation } from './situation.ts'

export interface RestoreOptions {
  /** Lets the backup's keys take the place of others that are in use. */
  replaceKeys?: boolean
  allowUnconfined?: boolean
}

/** What the admin is shown. */
export interface RestoreReport {
  backup: Act & { context: string; release: string }
  sameCluster: boolean
  /** kubejoin is not installed yet. */
  installs: boolean
  url: string
  grants: GrantPlan[]
  /** Names that the cluster does not list as evicted now. */
  evicted: string[]
  /** How many of each are written. `trusted` counts the joins among them whose machines count again. */
  added: { machines: number; joins: number; trusted: number; proofs: number; secrets: number }
  warnings: string[]
}

const nameOf = ({ metadata }: Stored) => metadata.name
const evictedIn = ({ secrets }: Contents) => named(secrets, EVICTED_SECRET)?.data ?? {}

function warningsAbout(situation: Situation, settings: SettingsPlan, evicted: string[], lacking: string[]): string[] {
  const { present, sameCluster } = situation
  const ended = grantsOnOtherKeys(situation).map(nameOf)
  const names = new Set(evicted)
  const working = present.joins.filter((join) => isTrusted(join) && names.has(join.spec.nodeName))
  const ca = fateOfCa(situation)
  const rotateCa = named(situation.backup.secrets, SERVICE_CA_SECRET) ? ' && kubejoin ca rotate --overlap 0' : ''
  return [
    !sameCluster &&
      `This cluster has another CA than the backup's, so no machine of that cluster counts here. If that cluster still runs, the two share keys, and neither sees the other's revocations. Give one of them its own, which ends its user-data, with: kubejoin keys rotate --retire-now${rotateCa}`,
    ended.length > 0 &&
      `The backup's keys replace this cluster's, so user-data that was rendered here stops working: ${someOf(ended)}. Render it again.`,
    ca === 'replaced' && "The backup's service CA replaces this cluster's. Restart kubejoin serve.",
    ca === 'newer' &&
      "The service's CA was changed after the backup, and stays. If the backup's was only lost, delete Secret kubejoin/kubejoin-ca and restore again.",
    ...settings.earlierUrls.map(
      (url) => `The backup's user-data calls ${url}, and works only while that address leads to the service.`,
    ),
    settings.leftOut.length > 0 &&
      `Wider rights, and settings of another cluster, are not restored. If they are right here, run: kubejoin install ${settings.leftOut.join(' ')}`,
    working.length > 0 &&
      `These nodes were evicted when the backup was made, and are shut out again: ${someOf(working.map(({ spec }) => spec.nodeName))}. Undo that with: kubejoin node readmit NAME`,
    lacking.length > 0 &&
      `Grants refer to Secrets that neither the backup nor namespace ${SECRETS_NAMESPACE} has: ${someOf(lacking)}. Create them.`,
  ].filter((warning) => typeof warning === 'string')
}

export async function planRestore(ctx: Context, backup: Backup, options: RestoreOptions, progress: Progress) {
  const { cluster } = ctx
  await requireClusterAdmin(cluster)
  const situation = await readSituation(cluster, backup, progress)
  const { present, sameCluster } = situation
  if (!options.replaceKeys) refuseReplacingKeys(situation, cluster.name)
  const settings = await planSettings(cluster, situation)
  const install = {
    settings: settings.changes,
    allowUnconfined: options.allowUnconfined || settings.allowUnconfined,
    bringsState: true,
  }
  await checkInstall(cluster, install)

  const act = actOf(ctx)
  const { keys } = stateAfter(situation, situation.state)
  const found = byName(present.grants)
  const grants = backup.grants.map((saved) => planGrant(saved, found.get(nameOf(saved)), keys, act))
  const grantsThat = (...changes: GrantPlan['change'][]) =>
    new Set(grants.filter(({ change }) => changes.includes(change)).map(({ name }) => name))
  const apart = grantsThat('left')
  const caps = backup.grants.flatMap((saved): Cap[] => {
    const grant = nameOf(saved)
    const maxNodes = GrantSpec.safeParse((found.get(grant) ?? saved).spec).data?.maxNodes
    return maxNodes && !apart.has(grant) ? [{ grant, id: grantIdOf(saved), maxNodes }] : []
  })
  const machines = planInventory(situation, apart)
  const joins = planJoins(situation, grantsThat('added', 'passes'), act)
  const tokens = sameCluster ? missingFrom(present.tokens, backup.tokens) : []

  const stored = await grantSecretsOf(cluster).list({ metadataOnly: true })
  const grantSecrets = missingFrom(stored, backup.grantSecrets) as Backup['grantSecrets']
  const available = byName([...stored, ...grantSecrets])
  const lacking = secretNamesOf(backup.grants).filter((name) => !available.has(name))
  const missing = missingFrom(present.secrets, backup.secrets)
  const adminsSecrets = [WEBHOOK_SECRET, SSO_SECRET].flatMap((name) => named(missing, name) ?? [])
  const evicted = Object.keys(evictedIn(backup)).filter((name) => !Object.hasOwn(evictedIn(present), name))

  const report: RestoreReport = {
    backup: { ...backup.made, context: backup.cluster.context, release: backup.release },
    sameCluster,
    installs: !named(present.configMaps, SETTINGS_CONFIG_MAP),
    url: settings.changes.url ?? '',
    grants,
    evicted,
    added: {
      machines: machines.length,
      joins: joins.filter(({ over }) => !over).length,
      trusted: joins.filter(({ join, over }) => !over && isTrusted(join)).length,
      proofs: missingFrom(present.proofs, backup.proofs).length,
      secrets: grantSecrets.length + adminsSecrets.length,
    },
    warnings: warningsAbout(situation, settings, evicted, lacking),
  }
  return { report, situation, install, caps, machines, joins, tokens, grantSecrets, adminsSecrets }
}

export type RestorePlan = Awaited<ReturnType<typeof planRestore>>
