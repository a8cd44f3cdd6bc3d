import type { Cluster } from '../cluster/cluster.ts'
import { withCaText } from '../cluster/settings.ts'
import { type Installation, storedSettings } from '../install/install.ts'
import { requireClusterAdmin } from '../install/objects.ts'
import { isContextName, issueCredential, TOKEN_LIFE } from '../kubeconfig/credential.ts'
import { Problem } from '../lib/problems.ts'
import type { Member, Platform, Progress } from './platform.ts'
import { waitUntilReady } from './ready.ts'
import {
  DEPLOYMENT_LABEL,
  idOf,
  labelOf,
  readRecord,
  requireSamePlace,
  revokeCredentials,
  saveRecord,
} from './record.ts'

export interface DeployOptions {
  /** What the service is to call the cluster. By default, what it called it before, else the context's name. */
  clusterName?: string
  /** Set if the admin asked for a domain, which then replaces the address that the cluster has. */
  domain?: string
  /** Throws what `install` would, and changes nothing. */
  checkInstall(): Promise<unknown>
  install(url: string): Promise<Installation>
  readyWithin: number
  progress: Progress
}

export interface Deployed {
  url: string
  /** All that the deployment serves. */
  clusters: string[]
  warnings: string[]
}

function memberName(members: Member[], id: string, given: string | undefined, fallback: string): string {
  const known = members.find((member) => member.id === id)?.name
  if (known && given && given !== known)
    throw new Problem('conflict', `The deployment already serves this cluster as "${known}". Leave --cluster-name out.`)
  if (known) return known
  const name = given ?? fallback
  if (!isContextName(name))
    throw new Problem('invalid_request', `"${name}" cannot be part of a URL. Name the cluster with --cluster-name.`)
  // Every kubeadm cluster's context has the same name, so one could replace another unnoticed.
  if (members.some((member) => member.name === name))
    throw new Problem(
      'conflict',
      `The deployment serves another cluster as "${name}". Give this one a --cluster-name. If the other no longer exists, remove it with: --destroy --lost-cluster ${name}`,
    )
  return name
}

/** Throws whatever would stop `deploy`, and changes nothing. */
export async function planDeployment<Route>(cluster: Cluster, platform: Platform<Route>, options: DeployOptions) {
  options.progress.step(`Checking context "${cluster.name}", the credentials and their permissions`)
  await requireClusterAdmin(cluster)
  await options.checkInstall()
  const [id, earlier, { url: oldUrl, urlCA }] = await Promise.all([
    idOf(cluster),
    readRecord(cluster, platform),
    storedSettings(cluster),
  ])
  const { place, members } = await platform.find()
  requireSamePlace(earlier, platform, place)
  // A run that failed may have named things after the cluster before the deployment listed it.
  const unlisted = earlier && !members.some(({ name }) => name === earlier.member) ? [{ name: earlier.member, id }] : []
  const name = memberName([...members, ...unlisted], id, options.clusterName, cluster.name)
  const plan = await platform.plan({ cluster, id, name }, earlier?.route as Route | undefined)

  const before = earlier ? earlier.before : oldUrl ? { url: oldUrl, urlCA } : undefined
  const record = { ...earlier, place, member: name, route: plan.route, before }
  return { plan, record, members, oldUrl }
}

/** Deploys, upgrades or mends. Everything is checked before the first change, and it is safe to stop after any step. */
export async function deploy(cluster: Cluster, platform: Platform, options: DeployOptions): Promise<Deployed> {
  const { progress } = options
  const { plan, record, members, oldUrl } = await planDeployment(cluster, platform, options)
  const name = record.member
  const keep = async (more = {}) => plan.route && saveRecord(cluster, platform, { ...record, ...more })
  await keep()
  const addresses = await plan.provision()
  // User-data holds the address, so one that still works is kept.
  const url = (!options.domain && addresses.find((address) => address === oldUrl)) || (addresses[0] as string)
  await keep({ url })

  progress.step(`Installing kubejoin in context "${cluster.name}"`)
  const { settings, warnings } = await options.install(url)
  // A write whose answer was lost may still have happened, so a failure below must leave this credential working.
  const labels = { [DEPLOYMENT_LABEL]: labelOf(platform) }
  let issued: { name: string; uid: string } | undefined
  await plan.connect(async () => {
    const { token, secret } = await issueCredential(cluster, { context: name, lifeMs: TOKEN_LIFE, labels })
    issued = secret
    return token
  })

  progress.step(`Waiting for ${url}/readyz`)
  const { urlCA: ca } = await withCaText(cluster, { url, urlCA: settings.urlCA })
  const wait = (pods: string[] = []) =>
    waitUntilReady({ url, ca, credentials: issued ? [issued.uid] : pods }, options.readyWithin, plan.advice)
  if (plan.settle) warnings.push(...(await plan.settle(wait)))
  else await wait()
  await revokeCredentials(cluster, platform, issued?.name)
  await plan.prune?.()
  return { url, clusters: [...new Set([...members.map((member) => member.name), name])].sort(), warnings }
}
