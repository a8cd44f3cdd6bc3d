// The service works only while admission confines it. Helm applies its rights before the policies, so an install that
// stops part way can leave the one without the other.
import type { Cluster } from '../cluster/cluster.ts'
import { probeConfinement } from '../cluster/confinement.ts'
import { readVersion } from '../cluster/facts.ts'
import { readSettings } from '../cluster/settings.ts'
import { readDistribution } from '../distributions/target.ts'
import type { Manifest } from '../kube/objects.ts'
import { isProblem, Problem } from '../lib/problems.ts'
import { someOf } from '../lib/text.ts'
import { MINUTE } from '../lib/time.ts'
import { confinesService } from '../manifests/builders.ts'
import { policiesFor } from './manifests.ts'
import { describeObject, readObjects } from './objects.ts'

/** How long requests rely on a check. Readiness probes and timers repeat it sooner, and a failure ends that at once. */
const RELIED_ON_FOR = 5 * MINUTE
const confirmedAt = new WeakMap<Cluster, number>()

const unconfined = (cause: string) =>
  new Problem(
    'service_misconfigured',
    `The service does not work while its rights amount to cluster-admin: ${cause}. Run kubejoin install, or upgrade the Helm release. On a cluster without admission policies, add --allow-unconfined or allowUnconfined=true.`,
  )

/** The text of a policy is not compared, so that an upgrade does not stop the instances of the release before it. */
function isInPlace({ kind }: Manifest, stored: Manifest | undefined): boolean {
  if (!stored || kind === 'ValidatingAdmissionPolicy') return Boolean(stored)
  const spec = stored.spec as { validationActions?: string[]; matchResources?: object }
  return Boolean(spec.validationActions?.includes('Deny')) && !spec.matchResources
}

async function check(cluster: Cluster): Promise<number> {
  const [settings, distribution, kubernetesVersion] = await Promise.all([
    readSettings(cluster),
    readDistribution(cluster),
    readVersion(cluster),
  ])
  if (settings.allowUnconfined) return Date.now()
  const all = policiesFor({ settings, distribution, kubernetesVersion })
  const names = all.filter(confinesService).map(({ metadata }) => metadata.name)
  const wanted = all.filter(({ metadata }) => names.includes(metadata.name))
  const [probe, stored] = await Promise.all([probeConfinement(cluster), readObjects(cluster, wanted)])
  const lacking = wanted.filter((manifest, index) => !isInPlace(manifest, stored[index]))
  if (lacking.length > 0) throw unconfined(`missing or switched off are ${someOf(lacking.map(describeObject))}`)
  if (!probe.refused) throw unconfined('the API server does not enforce the admission policy kubejoin-tokens')
  // The API server names only one policy that refuses, and that may be another of the cluster's.
  if (!probe.message.includes('ValidatingAdmissionPolicy'))
    throw unconfined(`a test of the admission policies did not reach them (${probe.message})`)
  return Date.now()
}

/** Throws unless the policies were in force within the last 30 seconds. An admin's own connection is not confined. */
export async function confirmConfinement(cluster: Cluster): Promise<void> {
  if (cluster.identity !== 'service') return
  try {
    confirmedAt.set(cluster, await cluster.cache.get('confinement', () => check(cluster)))
  } catch (error) {
    if (isProblem(error, 'service_misconfigured')) {
      confirmedAt.delete(cluster)
      // The install that mends this may change the settings, so the next check reads them again.
      cluster.cache.clear()
    }
    throw error
  }
}

/** The same for a request. It calls the cluster only if no check has passed lately. */
export async function requireConfinement(cluster: Cluster): Promise<void> {
  if (Date.now() - (confirmedAt.get(cluster) ?? 0) > RELIED_ON_FOR) await confirmConfinement(cluster)
}
