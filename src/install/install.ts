import type { Cluster } from '../cluster/cluster.ts'
import { isConfined } from '../cluster/confinement.ts'
import { minorOf, readFacts, readVersion } from '../cluster/facts.ts'
import { normalizeEndpoint, parseSettings, type Settings } from '../cluster/settings.ts'
import { readState, refuseLostState } from '../cluster/state.ts'
import { controlPlaneNames } from '../distributions/control-plane.ts'
import { checkSettings } from '../distributions/settings.ts'
import { detectDistribution, distributionNamed } from '../distributions/target.ts'
import { markAsOriginal } from '../grants/readiness.ts'
import { updateLists } from '../joins/certificates/hand-over.ts'
import { rememberControlPlane } from '../joins/claims/reserved-names.ts'
import type { Manifest } from '../kube/objects.ts'
import { ifAllowed } from '../kube/reads.ts'
import { isThisMachine } from '../lib/addresses.ts'
import { isProblem, Problem } from '../lib/problems.ts'
import { someOf } from '../lib/text.ts'
import { FIRST_WITH_POLICIES, isKeptOnUninstall } from '../manifests/builders.ts'
import { allowedIn, changeAllowed, describeCapability } from '../manifests/capabilities.ts'
import { NAMESPACE, SETTINGS_CONFIG_MAP } from '../model/names.ts'
import { SECRETS_NAMESPACE } from '../model/secrets.ts'
import { adoptEarlierTokens } from '../tokens/unrecorded.ts'
import { describeMove, earlierUrlsAfter } from './addresses.ts'
import { endControlPlaneJoins } from './control-plane-joins.ts'
import { manifestsFor } from './manifests.ts'
import { namespacesOf } from './namespaces.ts'
import {
  applyObject,
  deleteObject,
  describeObject,
  disownObject,
  pathOf,
  requireClusterAdmin,
  waitUntil,
} from './objects.ts'
import { installedObjects, refuseOverwriting } from './ownership.ts'

export interface InstallOptions {
  /** Laid over the settings that the cluster has. An empty value unsets one; undefined leaves it. */
  settings: Record<string, string | undefined>
  /** Capabilities to turn on and off. The others stay as they are. */
  allow?: string[]
  disallow?: string[]
  /** For a restore, which puts lost keys back before it installs. */
  bringsState?: boolean
  allowUnconfined?: boolean
  /** Earlier addresses that no user-data holds any more. */
  forgetUrl?: string[]
}

export interface Installation {
  settings: Settings
  distribution: string
  kubernetesVersion: string
  /** Absent if the cluster does not yet have an address that nodes can use; a warning then says why. */
  nodeEndpoint?: string
  confined: boolean
  warnings: string[]
}

/** The settings as they are stored, unchecked. Empty before the first install. */
export async function storedSettings(cluster: Cluster): Promise<Record<string, string>> {
  const stored = (await cluster.configMaps().get(SETTINGS_CONFIG_MAP))?.data ?? {}
  return Object.fromEntries(Object.entries(stored).filter(([, value]) => value))
}

/** The settings that result from laying the options over those that the cluster has. */
function settingsAfter(
  before: Record<string, string>,
  { settings: given, allow, disallow, allowUnconfined, forgetUrl }: InstallOptions,
): Settings {
  if (given.allow !== undefined)
    throw new Problem(
      'invalid_request',
      'Capabilities are not changed with --set. Use --allow NAME or --disallow NAME.',
    )
  if (given.allowUnconfined !== undefined)
    throw new Problem(
      'invalid_request',
      'allowUnconfined is not changed with --set. Give --allow-unconfined, or leave it out.',
    )
  const changes = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined))
  const settings = parseSettings(
    {
      ...before,
      ...changes,
      allow: changeAllowed(before, allow, disallow),
      allowUnconfined: allowUnconfined ? 'true' : '',
    },
    'invalid_request',
  )
  if (!settings.url)
    throw new Problem(
      'invalid_request',
      'The address that machines reach the service at is not set. Give it with --url.',
    )
  if (settings.adminIssuer && !settings.adminAudience)
    throw new Problem(
      'invalid_request',
      "The admins' issuer needs an audience, or any application's token would do. Give kubejoin's client id with --admin-audience.",
    )
  const endpoint = settings.nodeEndpoint && normalizeEndpoint(settings.nodeEndpoint)
  if (endpoint && isThisMachine(new URL(endpoint).hostname))
    throw new Problem(
      'invalid_request',
      `No other machine can reach ${endpoint} (setting nodeEndpoint). Give the address that nodes use with --node-endpoint HOST:PORT.`,
    )
  const { earlierUrls: remembered = '[]', ...others } = settings
  const earlierUrls = earlierUrlsAfter({ ...before, earlierUrls: remembered }, settings.url, forgetUrl)
  return { ...others, ...(earlierUrls && { earlierUrls }) }
}

/** What `install` would apply, without a cluster. A distribution's own objects are there only if the settings name it. */
export function printableManifests(options: InstallOptions) {
  const settings = settingsAfter({}, options)
  const distribution = distributionNamed(settings.distribution ?? 'generic')
  checkSettings(distribution, settings)
  return manifestsFor({ settings, distribution, unconfined: options.allowUnconfined })
}

/** Throws whatever would stop `install`, and changes nothing. */
export async function checkInstall(cluster: Cluster, options: InstallOptions) {
  await requireClusterAdmin(cluster)
  const [before, kubernetesVersion] = await Promise.all([storedSettings(cluster), readVersion(cluster)])
  const settings = settingsAfter(before, options)
  const distribution = settings.distribution
    ? distributionNamed(settings.distribution)
    : await detectDistribution(cluster)
  checkSettings(distribution, settings)
  const confined = minorOf(kubernetesVersion) >= FIRST_WITH_POLICIES
  const unconfined = `Kubernetes ${kubernetesVersion} has no admission policies, so the service's right to create Secrets in kube-system amounts to cluster-admin, and nodes cannot be evicted.`
  if (!confined && !options.allowUnconfined)
    throw new Problem(
      'unsupported_cluster',
      `${unconfined} Upgrade to 1.30 or later, or accept that with --allow-unconfined.`,
    )
  for (const name of [NAMESPACE, SECRETS_NAMESPACE])
    if ((await namespacesOf(cluster).get(name))?.metadata.deletionTimestamp)
      throw new Problem('conflict', `Namespace ${name} is still being deleted. Try again when it has gone.`)
  if (!options.bringsState) await refuseLostState(cluster)
  const implied = await distribution.implied?.(cluster, settings)
  const manifests = manifestsFor({ settings, implied, distribution, kubernetesVersion, unconfined: !confined })
  await refuseOverwriting(cluster, manifests)
  return { before, settings, distribution, kubernetesVersion, confined, unconfined, manifests, implied }
}

/** Removes what earlier installs made and this one does not. Gives the names of those that it leaves for joined nodes. */
async function prune(cluster: Cluster, manifests: Manifest[]): Promise<string[]> {
  const wanted = new Set(manifests.map(pathOf))
  const stale = (await installedObjects(cluster)).filter(
    (object) => !wanted.has(pathOf(object)) && object.kind !== 'CustomResourceDefinition',
  )
  for (const object of stale) await (isKeptOnUninstall(object) ? disownObject : deleteObject)(cluster, object)
  return stale.filter(isKeptOnUninstall).map(describeObject)
}

/** Installs or upgrades. Everything is checked before the first write, and it can be repeated. */
export async function install(cluster: Cluster, options: InstallOptions): Promise<Installation> {
  const { before, settings, distribution, kubernetesVersion, confined, unconfined, manifests, implied } =
    await checkInstall(cluster, options)
  for (const manifest of manifests) {
    // A namespace that exists may be the admin's, and must not get the label that would let `uninstall` delete it.
    if (manifest.kind === 'Namespace' && (await namespacesOf(cluster).get(manifest.metadata.name))) continue
    await applyObject(cluster, manifest)
  }
  // Applying leaves keys that another writer set, so those that were unset are removed by name.
  const unset = Object.keys(before).filter((key) => !(key in settings))
  if (unset.length > 0)
    await cluster.configMaps().patch(SETTINGS_CONFIG_MAP, { data: Object.fromEntries(unset.map((key) => [key, null])) })
  const ended = allowedIn(settings).includes('control-plane-joins') ? [] : await endControlPlaneJoins(cluster)
  const left = await prune(cluster, manifests)

  for (const kind of [cluster.grants, cluster.joins, cluster.tokens, cluster.machines])
    await waitUntil('the custom resources to be served', () => ifAllowed<unknown>(kind.page({ limit: 1 })))
  await waitUntil("kube-controller-manager to publish the cluster's CA", () =>
    cluster.configMaps().get('kube-root-ca.crt'),
  )
  // The flag also covers a newer cluster whose API server does not run the policies.
  if (confined && !options.allowUnconfined)
    await waitUntil('the admission policies to take effect', () => isConfined(cluster))
  await readState(cluster)
  for (const grant of await cluster.grants.list()) await markAsOriginal(cluster, grant)
  await updateLists(cluster, cluster.now())
  await rememberControlPlane(cluster, await controlPlaneNames(cluster), cluster.now())
  await adoptEarlierTokens(
    cluster,
    distribution,
    (await namespacesOf(cluster).get(NAMESPACE))?.metadata.creationTimestamp ?? '',
  )
  cluster.cache.clear()

  const facts = await readFacts(cluster).catch((error) => {
    if (!isProblem(error, 'service_misconfigured')) throw error
    return { endpoint: undefined, warnings: [error.message] }
  })
  const warnings = [
    ...describeMove(before, settings),
    ...(confined ? [] : [unconfined]),
    ...(confined && options.allowUnconfined
      ? ['With --allow-unconfined, the service works even while no admission policy confines it.']
      : []),
    ...(left.length > 0
      ? [
          `These are no longer installed, but stay because joined nodes may need them: ${someOf(left)}. Delete them once none does.`,
        ]
      : []),
    ...allowedIn(settings)
      .filter((name) => !allowedIn(before).includes(name))
      .map(describeCapability),
    ...ended,
    ...facts.warnings,
    ...(implied ? [implied.warning] : []),
    ...(distribution.warnings ?? []),
  ]
  return {
    settings,
    distribution: distribution.name,
    kubernetesVersion,
    nodeEndpoint: facts.endpoint,
    confined,
    warnings,
  }
}
