import type { Cluster } from '../../cluster/cluster.ts'
import { readVersion } from '../../cluster/facts.ts'
import { readSettings } from '../../cluster/settings.ts'
import { GrantSpec } from '../../distributions/grant-spec.ts'
import { readDistribution } from '../../distributions/target.ts'
import { manifestsFor } from '../../install/manifests.ts'
import { readObjects } from '../../install/objects.ts'
import type { Manifest } from '../../kube/objects.ts'
import { ifAllowed } from '../../kube/reads.ts'
import { isProblem } from '../../lib/problems.ts'
import { customResourceDefinitions } from '../../manifests/crds.ts'
import { AS_ADMIN, type Check, failed, ok, REINSTALL, someOf, unchecked, warning } from '../finding.ts'

/** What this version of kubejoin would install in this cluster. */
export async function wantedManifests(cluster: Cluster) {
  const [settings, distribution] = [await readSettings(cluster), await readDistribution(cluster)]
  const implied = await distribution.implied?.(cluster, settings)
  return manifestsFor({ settings, implied, distribution, kubernetesVersion: await readVersion(cluster) })
}

/** The API server adds defaults, so a stored object may have more fields than were applied, but no other values. */
function holds(stored: unknown, wanted: unknown): boolean {
  if (typeof wanted !== 'object' || wanted === null) return wanted === undefined || stored === wanted
  if (Array.isArray(wanted) && wanted.length !== ((stored as unknown[] | undefined)?.length ?? 0)) return false
  return Object.entries(wanted).every(([key, value]) =>
    holds((stored as Record<string, unknown> | undefined)?.[key], value),
  )
}

// Our bindings have no matchResources. Whoever adds one exempts requests from the policy.
const isNarrowed = ({ spec }: Manifest) => Boolean((spec as { matchResources?: object }).matchResources)

/** The objects that are missing or have another spec, each as a phrase. */
export async function driftOf(
  cluster: Cluster,
  manifests: Manifest[],
): Promise<{ missing: string[]; changed: string[] }> {
  const drift = { missing: [] as string[], changed: [] as string[] }
  const all = await readObjects(cluster, manifests)
  for (const [index, manifest] of manifests.entries()) {
    const stored = all[index]
    if (!stored || !holds(stored.spec, manifest.spec) || isNarrowed(stored))
      drift[stored ? 'changed' : 'missing'].push(`${manifest.kind} ${manifest.metadata.name}`)
  }
  return drift
}

export const checkInstall: Check = async ({ cluster }) => {
  try {
    await readSettings(cluster)
    const { name } = await readDistribution(cluster)
    const drift = await ifAllowed(driftOf(cluster, customResourceDefinitions(GrantSpec)))
    if (!drift) return unchecked('kubejoin is installed, but its definitions could not be read.', AS_ADMIN)
    if (drift.missing.length > 0) return failed(`Missing: ${someOf(drift.missing)}.`, REINSTALL)
    if (drift.changed.length > 0)
      return warning(`From another version of kubejoin, so fields may be lost: ${someOf(drift.changed)}.`, REINSTALL)
    return ok(`kubejoin is installed, for a ${name} cluster.`)
  } catch (error) {
    if (!isProblem(error, 'service_misconfigured', 'unsupported_cluster')) throw error
    return failed(error.message, REINSTALL)
  }
}
