import type { Cluster } from '../cluster/cluster.ts'
import { earlierAddressesIn } from '../cluster/settings.ts'
import { storedSettings } from '../install/install.ts'
import { requireClusterAdmin } from '../install/objects.ts'
import { planUninstall, type UninstallPlan } from '../install/uninstall.ts'
import { Problem } from '../lib/problems.ts'
import { GROUP, SETTINGS_CONFIG_MAP } from '../model/names.ts'
import type { Member, Platform, Progress } from './platform.ts'
import {
  DEPLOYMENT_LABEL,
  type DeploymentRecord,
  deleteRecord,
  idOf,
  labelOf,
  readRecord,
  requireSamePlace,
  revokeCredentials,
} from './record.ts'

/**
 * What becomes of kubejoin in the cluster. It is `uninstalled` only if the deployment installed it and nothing else has
 * used it. It is `restored` to its earlier address if it had one, and is otherwise `kept`.
 */
export type Aftermath = 'uninstalled' | 'restored' | 'kept'

export interface Removal {
  place: string
  /** The other clusters that the deployment serves. If there are none, it goes too. */
  remaining: string[]
  /** What is deleted in the cloud, and what the deployment runs in the cluster. */
  parts: string[]
  installation?: Aftermath
  /** Set if the installation is `uninstalled`. */
  uninstallPlan?: UninstallPlan
  run(): Promise<void>
}

interface DestroyOptions {
  uninstall(): Promise<void>
  progress: Progress
}

const namesOf = (members: Member[]) => members.map(({ name }) => name)

const removeFrom = (platform: Platform, member: string, remaining: string[]) =>
  remaining.length > 0 ? platform.disconnect(member) : platform.destroy(member)

/** The plan for uninstalling kubejoin, if that would lose nothing that anyone has stored or relies on. */
async function planIfUnused(cluster: Cluster, platform: Platform): Promise<UninstallPlan | undefined> {
  const plan = await planUninstall(cluster)
  const secrets = await cluster.secrets.list({ labels: `${DEPLOYMENT_LABEL}!=${labelOf(platform)}` })
  const otherCredentials = secrets.filter(({ metadata }) => metadata.annotations?.[`${GROUP}/context`])
  const stored = [plan.grants, plan.machines, plan.readmitted, otherCredentials].flat()
  return stored.length === 0 && plan.records === 0 ? plan : undefined
}

async function aftermathOf(
  cluster: Cluster,
  platform: Platform,
  record?: DeploymentRecord,
): Promise<Pick<Removal, 'installation' | 'uninstallPlan'>> {
  const { url } = await storedSettings(cluster)
  if (!record || (url && url !== record.url)) return { installation: 'kept' }
  if (record.before) return { installation: url && url !== record.before.url ? 'restored' : 'kept' }
  const uninstallPlan = await planIfUnused(cluster, platform)
  return { installation: uninstallPlan ? 'uninstalled' : 'kept', uninstallPlan }
}

/** Works out how to undo `deploy` for one cluster. Undefined if there is nothing to undo. The record goes last. */
export async function planRemoval(
  cluster: Cluster,
  platform: Platform,
  { uninstall, progress }: DestroyOptions,
): Promise<Removal | undefined> {
  await requireClusterAdmin(cluster)
  const [id, record] = await Promise.all([idOf(cluster), readRecord(cluster, platform)])
  const { place, members } = await platform.find()
  requireSamePlace(record, platform, place)
  const member = members.find((one) => one.id === id)?.name ?? record?.member
  if (!member && members.length > 0)
    throw new Problem(
      'not_found',
      `Deployment "${platform.name}" does not serve this cluster, but ${namesOf(members).join(', ')}. Choose one of those with --context, or with --lost-cluster if it no longer exists.`,
    )
  if (!member) return undefined
  await platform.checkRemoval(record?.route)
  const remaining = namesOf(members.filter((one) => one.id !== id))
  const { installation, uninstallPlan } = await aftermathOf(cluster, platform, record)

  async function run(name: string) {
    if (record) progress.step("Revoking the service's token")
    await revokeCredentials(cluster, platform)
    await platform.leave?.(cluster, name)
    // After a failed run, another cluster may have taken this one's name, and what was named after it.
    if (!remaining.includes(name)) await removeFrom(platform, name, remaining)
    if (installation === 'restored') {
      const { url = '', urlCA = null } = record?.before ?? {}
      progress.step(`Setting the service's address back to ${url}`)
      // The deployment's own address has gone with it, and so is not remembered.
      const earlier = earlierAddressesIn({ ...(await storedSettings(cluster)), url })
      const earlierUrls = earlier.length > 0 ? JSON.stringify(earlier) : null
      await cluster.configMaps().patch(SETTINGS_CONFIG_MAP, { data: { url, urlCA, earlierUrls } })
    }
    if (installation === 'uninstalled') {
      if (!(await planIfUnused(cluster, platform)))
        throw new Problem('conflict', 'kubejoin has been used since the plan was made, so it stays. Run this again.')
      progress.step(`Uninstalling kubejoin from context "${cluster.name}"`)
      await uninstall()
    }
    await deleteRecord(cluster, platform)
  }
  const parts = platform.partsOf(member, remaining.length === 0)
  return { place, remaining, parts, installation, uninstallPlan, run: () => run(member) }
}

/** The same for a cluster that no longer exists, and so is not called. */
export async function planRemovalOfLost(platform: Platform, member: string): Promise<Removal> {
  const { place, members } = await platform.find()
  await platform.checkRemoval()
  const remaining = namesOf(members).filter((name) => name !== member)
  if (remaining.length > 0 && remaining.length === members.length)
    throw new Problem(
      'not_found',
      `Deployment "${platform.name}" serves no cluster "${member}". Give one of: ${remaining.join(', ')}`,
    )
  const parts = platform.partsOf(member, remaining.length === 0)
  return { place, remaining, parts, run: () => removeFrom(platform, member, remaining) }
}
