// What a cluster keeps about a deployment that serves it. It is in kube-system, where the service cannot change it.
import * as z from 'zod'
import type { Cluster } from '../cluster/cluster.ts'
import { namespacesOf } from '../install/namespaces.ts'
import { applyObject } from '../install/objects.ts'
import { Problem } from '../lib/problems.ts'
import { parseJson } from '../lib/text.ts'
import { LABEL } from '../model/names.ts'
import type { Platform } from './platform.ts'

const DeploymentRecord = z.object({
  place: z.string(),
  member: z.string(),
  route: z.unknown(),
  /** The address that the deployment gave the cluster. */
  url: z.string().optional(),
  /** The cluster's address settings before the first run. Absent if that run installed kubejoin. */
  before: z.object({ url: z.string().optional(), urlCA: z.string().optional() }).optional(),
})
export type DeploymentRecord = z.infer<typeof DeploymentRecord>

type Named = Pick<Platform, 'kind' | 'name'>

const HOME = 'kube-system'
const nameOf = ({ kind, name }: Named) => `kubejoin-deploy-${kind}-${name}`

export async function readRecord(cluster: Cluster, platform: Named): Promise<DeploymentRecord | undefined> {
  const found = await cluster.configMaps(HOME).get(nameOf(platform))
  if (!found) return undefined
  const { data } = DeploymentRecord.safeParse(parseJson(found.data?.record ?? ''))
  if (data) return data
  throw new Problem('conflict', `ConfigMap ${HOME}/${nameOf(platform)} is damaged. Delete it, and run this again.`)
}

export const saveRecord = (cluster: Cluster, platform: Named, record: DeploymentRecord) =>
  applyObject(cluster, {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: nameOf(platform), namespace: HOME },
    data: { record: JSON.stringify(record) },
  })

export const deleteRecord = (cluster: Cluster, platform: Named) => cluster.configMaps(HOME).delete(nameOf(platform))

/** Marks what a deployment has made in the cluster. */
export const DEPLOYMENT_LABEL = LABEL.deployment
export const labelOf = ({ kind, name }: Named) => `${kind}.${name}`

/** Deletes the Secrets that the deployment's tokens are bound to, which ends those tokens. */
export async function revokeCredentials(cluster: Cluster, platform: Named, except?: string): Promise<void> {
  for (const { metadata } of await cluster.secrets.list({ labels: `${DEPLOYMENT_LABEL}=${labelOf(platform)}` }))
    if (metadata.name !== except) await cluster.secrets.delete(metadata.name)
}

/** Tells clusters apart, which their contexts' names do not. It outlives an uninstall. */
export const idOf = async (cluster: Cluster) => (await namespacesOf(cluster).get(HOME))?.metadata.uid ?? ''

/** Another account or region would get a second deployment, and leave the first one running unseen. */
export function requireSamePlace(record: DeploymentRecord | undefined, platform: Named, place: string): void {
  if (!record || record.place === place) return
  throw new Problem(
    'conflict',
    `This cluster's deployment "${platform.name}" is in ${record.place}, not in ${place}. Choose that one, or give another --name for a new deployment.`,
  )
}
