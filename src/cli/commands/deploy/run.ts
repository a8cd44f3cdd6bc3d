import { fileURLToPath } from 'node:url'
import { quote } from 'shlex'
import { openExchange } from '../../../api/exchange.ts'
import { whoAmI } from '../../../cluster/access.ts'
import type { Cluster } from '../../../cluster/cluster.ts'
import { readState } from '../../../cluster/state.ts'
import { type DeployOptions, deploy, planDeployment } from '../../../deploy/deploy.ts'
import { type Aftermath, planRemoval, planRemovalOfLost, type Removal } from '../../../deploy/destroy.ts'
import type { Outline, Platform, PlatformOptions } from '../../../deploy/platform.ts'
import { describeMove } from '../../../install/addresses.ts'
import { storedSettings } from '../../../install/install.ts'
import { uninstall } from '../../../install/uninstall.ts'
import { parseDuration } from '../../../lib/time.ts'
import { openCluster } from '../../api.ts'
import { confirm } from '../../io/confirm.ts'
import { UsageError } from '../../io/exit.ts'
import { fields, section } from '../../io/layout.ts'
import { remark, show, warn } from '../../io/output.ts'
import { checkInstallFlags, installWithFlags } from '../install.ts'
import { describeUninstall } from '../uninstall.ts'
import type { DeployFlags } from './flags.ts'

/** Each of these loads the cloud's SDK, which no other command needs. */
export interface Cloud {
  /** What `--dry-run` says with no account. Without this, it reads the cluster and shows the plan. */
  outline?(): Promise<Outline>
  open(common: Pick<PlatformOptions, 'dist' | 'progress'>, cluster?: Cluster): Promise<Platform>
}

const progress = { step: (text: string) => remark(`${text}...`), note: remark, warn: (text: string) => warn([text]) }

// The build puts every chunk of the command beside the folders of the bundles.
const common = { dist: fileURLToPath(new URL('.', import.meta.url)), progress }

// The settings are checked before the service has an address, with this one in its place.
const SOME_URL = 'https://kubejoin.invalid'

async function showOutline(flags: DeployFlags, outline: Outline): Promise<void> {
  const inCluster = flags.destroy
    ? "the service's token, and kubejoin itself if this command installed it and it has no grants, inventories, evictions or history"
    : 'kubejoin, as "kubejoin install" makes it, and a token for the service'
  const resources = [...outline.resources, `In the cluster: ${inCluster}`]
  const heading = flags.destroy
    ? 'This would remove, unless another cluster still uses it'
    : 'This would make or update, and then wait for /readyz'
  await show(flags, { ...outline, resources }, () =>
    [
      'Nothing was called, so the options that an earlier run was given are not shown.',
      section(heading, resources.join('\n')),
      section('It needs these permissions', outline.permissions.join('\n')),
    ].join(''),
  )
}

/** The flags that make the next command use the same cluster. */
const sameCluster = ({ kubeconfig, context }: DeployFlags) =>
  Object.entries({ kubeconfig, context })
    .map(([flag, value]) => (value ? ` --${flag} ${quote(value)}` : ''))
    .join('')

const optionsOf = (flags: DeployFlags, cluster: Cluster): DeployOptions => ({
  ...flags,
  progress,
  readyWithin: parseDuration(flags.timeout),
  checkInstall: () => checkInstallFlags(cluster, { ...flags, url: SOME_URL }),
  async install(url) {
    const isMoving = (await storedSettings(cluster)).url !== url
    return installWithFlags(cluster, { ...flags, url, urlCa: flags.urlCa ?? (isMoving ? 'public' : undefined) })
  },
})

async function preview(flags: DeployFlags, cluster: Cluster, platform: Platform): Promise<void> {
  const { plan } = await planDeployment(cluster, platform, optionsOf(flags, cluster))
  const { url, notes = [], resources: own = [] } = plan.preview ?? {}
  const { before, settings } = await checkInstallFlags(cluster, { ...flags, url })
  const resources = ['kubejoin, as "kubejoin install" makes it', ...own]
  const warnings = describeMove(before, settings)
  await show(flags, { url, resources, warnings }, () =>
    [notes.join('\n'), section('This would make or update, and then wait for /readyz', resources.join('\n'))].join(''),
  )
  warn(warnings)
}

/** After an upgrade or a restore there are grants already, and the first steps would write over their user-data. */
async function nextSteps(flags: DeployFlags, cluster: Cluster): Promise<string> {
  const [{ frozen }, grants] = await Promise.all([readState(cluster), cluster.grants.list()])
  const same = sameCluster(flags)
  if (frozen)
    return section('Joins are frozen. To check and resume them', `kubejoin doctor${same}\nkubejoin thaw${same}`)
  if (grants.length > 0) return ''
  return section(
    'Next, make user-data for new machines',
    `kubejoin grant create workers --ttl 30d --max-nodes 10${same}\nkubejoin user-data workers${same} > user-data.txt`,
  )
}

async function create(flags: DeployFlags, cluster: Cluster, platform: Platform): Promise<void> {
  const { url, clusters, warnings } = await deploy(cluster, platform, optionsOf(flags, cluster))
  warn(warnings)
  const next = await nextSteps(flags, cluster)
  const summary = fields({ 'Service URL': url, Clusters: clusters.join(', ') })
  await show(flags, { name: flags.name, url, clusters, warnings }, () => `kubejoin is ready.\n${summary}${next}`)
}

const AFTERMATH: Record<Aftermath, string> = {
  uninstalled: 'kubejoin is uninstalled from the cluster, where nothing has used it.',
  restored: 'kubejoin stays in the cluster, with the address that it had before.',
  kept: 'kubejoin stays in the cluster, with its keys, grants, evictions and history. "kubejoin uninstall" removes those.',
}

const describe = (name: string, { place, remaining, parts, installation, uninstallPlan }: Removal) =>
  [
    remaining.length > 0
      ? `This takes one cluster out of deployment "${name}" in ${place}. It goes on serving ${remaining.join(', ')}.`
      : `This removes deployment "${name}" from ${place}.`,
    "The cluster's nodes go on as they are, but no new machine can join through it.",
    ...(installation ? [AFTERMATH[installation]] : []),
  ].join('\n') +
  section('These parts of the deployment are deleted', parts.join('\n')) +
  (uninstallPlan ? describeUninstall(uninstallPlan) : '')

async function destroy(flags: DeployFlags, planned: Promise<Removal | undefined>): Promise<void> {
  const { name } = flags
  const removal = await planned
  if (!removal) return show(flags, { name, clusters: [] }, () => `There is no deployment "${name}" to remove.`)
  const { remaining: clusters, installation } = removal
  if (flags.dryRun)
    return show(flags, { name, clusters, installation, parts: removal.parts }, () => describe(name, removal))
  await confirm(flags, describe(name, removal))
  await removal.run()
  await show(flags, { name, clusters, installation }, () =>
    clusters.length > 0 ? `Deployment "${name}" now serves ${clusters.join(', ')}.` : `Removed deployment "${name}".`,
  )
}

const uninstallFrom = (cluster: Cluster) => async () =>
  uninstall(openExchange({ clusters: [cluster], log() {} }).contextFor(cluster, await whoAmI(cluster)))

export async function runDeploy(flags: DeployFlags, cloud: Cloud): Promise<void> {
  if (flags.lostCluster && !flags.destroy) throw new UsageError('--lost-cluster goes with --destroy.')
  if (flags.clusterName && flags.destroy)
    throw new UsageError(
      '--destroy takes out the cluster of your context. Choose it with --context, not --cluster-name.',
    )
  if (flags.dryRun && cloud.outline) return showOutline(flags, await cloud.outline())
  if (flags.lostCluster) {
    const platform = await cloud.open(common)
    return destroy(flags, planRemovalOfLost(platform, flags.lostCluster)).catch(platform.explain)
  }
  const cluster = await openCluster(flags)
  const platform = await cloud.open(common, cluster)
  const work = flags.destroy
    ? destroy(flags, planRemoval(cluster, platform, { uninstall: uninstallFrom(cluster), progress }))
    : (flags.dryRun ? preview : create)(flags, cluster, platform)
  await work.catch(platform.explain)
}
