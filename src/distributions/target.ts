import { autoApprovesJoins } from '../cluster/access.ts'
import type { Cluster } from '../cluster/cluster.ts'
import { readFacts } from '../cluster/facts.ts'
import { readSettings } from '../cluster/settings.ts'
import { withinRequest } from '../kube/reads.ts'
import { ignoreProblem, Problem } from '../lib/problems.ts'
import { requireCapability } from '../manifests/capabilities.ts'
import type { GrantSpec } from '../model/grant.ts'
import { readControlPlane } from './evidence.ts'
import { refuseUnsuitedFields } from './field-support.ts'
import { DISTRIBUTIONS } from './table.ts'
import type { ControlPlaneJoins, Distribution, Target } from './types.ts'

export function distributionNamed(name: string): Distribution {
  const found = DISTRIBUTIONS.find((distribution) => distribution.name === name)
  if (found) return found
  const known = DISTRIBUTIONS.map((distribution) => distribution.name).join(', ')
  throw new Problem(
    'unsupported_cluster',
    `There is no distribution "${name}". Choose one of ${known} with: kubejoin install --distribution`,
  )
}

export async function detectDistribution(cluster: Cluster): Promise<Distribution> {
  // All are asked at once, but an answer or an error counts only if those before it said no.
  const answers = DISTRIBUTIONS.map((distribution) => ({ distribution, matches: distribution.detect(cluster) }))
  await Promise.allSettled(answers.map(({ matches }) => matches))
  for (const { distribution, matches } of answers) if (await matches) return distribution
  throw new Problem(
    'unsupported_cluster',
    'The kind of cluster could not be told. Name it with: kubejoin install --distribution',
  )
}

/** The setting, or else what the cluster looks like. */
export const readDistribution = (cluster: Cluster): Promise<Distribution> =>
  cluster.cache.get('distribution', async () => {
    const { distribution } = await readSettings(cluster)
    return distribution ? distributionNamed(distribution) : detectDistribution(cluster)
  })

/** For the answer to a revocation or an eviction, which must not fail for want of it. */
export const readRemains = async (cluster: Cluster) => (await readDistribution(cluster).catch(ignoreProblem))?.remains

/**
 * Fills the cache with all that `readTarget` needs, so that those reads can run beside the read of the grant. It never
 * fails: `readTarget` reports what could not be read, once the caller's pass has been checked.
 */
export async function prefetchTarget(whole: Cluster): Promise<void> {
  const cluster = { ...whole, cache: withinRequest(whole.cache) }
  await Promise.allSettled([
    readFacts(cluster),
    readDistribution(cluster),
    autoApprovesJoins(cluster),
    readControlPlane(cluster),
  ])
}

export async function readTarget(cluster: Cluster, nodeSoftware?: string): Promise<Target> {
  const [facts, distribution] = await Promise.all([readFacts(cluster), readDistribution(cluster)])
  const software = nodeSoftware
    ? distribution.software.find(({ name }) => name === nodeSoftware)
    : distribution.software[0]
  if (!software) {
    const known = distribution.software.map(({ name }) => name).join(' or ')
    throw new Problem(
      'unsupported_cluster',
      `A ${distribution.name} cluster cannot take "${nodeSoftware}" nodes. Set the grant's nodeSoftware to ${known}.`,
    )
  }
  return { facts, distribution, software, pinned: software.usesCsr && !(await autoApprovesJoins(cluster)) }
}

export function controlPlaneOf(distribution: string): ControlPlaneJoins {
  const { controlPlane } = distributionNamed(distribution)
  if (typeof controlPlane !== 'string') return controlPlane
  throw new Problem('unsupported_cluster', `kubejoin cannot add a control-plane node to this cluster. ${controlPlane}`)
}

/** What a grant's nodes run. Unlike a join, it needs nothing of the cluster. */
export async function readJoinedTarget(cluster: Cluster, spec: GrantSpec): Promise<Target> {
  const target = await readTarget(cluster, spec.nodeSoftware)
  if (spec.role !== 'control-plane') return target
  const controlPlane = controlPlaneOf(target.distribution.name)
  return { ...target, software: controlPlane.software, controlPlane }
}

/** The target of a grant. It throws unless the cluster, and what its admin has allowed, suit all that the grant asks for. */
export async function readGrantTarget(cluster: Cluster, spec: GrantSpec): Promise<Target> {
  const target = await readTarget(cluster, spec.nodeSoftware)
  const { distribution, software, facts } = target
  refuseUnsuitedFields(spec, target)
  if (spec.servingCertificates) {
    if (!software.usesCsr)
      throw new Problem(
        'unsupported_cluster',
        `${software.name} gives its kubelets serving certificates itself. Remove servingCertificates from the grant.`,
      )
    await requireCapability(cluster, 'serving-certificates')
  }
  if (spec.role !== 'control-plane') return target
  const controlPlane = controlPlaneOf(distribution.name)
  if (software.name !== controlPlane.software.name)
    throw new Problem(
      'unsupported_cluster',
      `A control-plane node must run ${controlPlane.software.name}. Remove nodeSoftware from the grant.`,
    )
  await requireCapability(cluster, 'control-plane-joins')
  await controlPlane.refuseUnfit(cluster, facts, spec)
  // With the CA's key, a machine can give itself any name.
  return { ...target, software: controlPlane.software, controlPlane, pinned: false }
}
