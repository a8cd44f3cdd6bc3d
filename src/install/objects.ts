import type { Cluster } from '../cluster/cluster.ts'
import type { Manifest } from '../kube/objects.ts'
import { doubling, poll } from '../lib/poll.ts'
import { Problem } from '../lib/problems.ts'
import { MINUTE, SECOND } from '../lib/time.ts'
import { LABEL } from '../model/names.ts'

export const FIELD_MANAGER = 'kubejoin'

/** Every kind that `install` can make, apart from namespaces, in the order of removal: rights go before the policies that confine them. */
const KINDS = [
  ...['RoleBinding', 'ClusterRoleBinding', 'Role', 'ClusterRole'].map((kind) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind,
  })),
  ...['ValidatingAdmissionPolicyBinding', 'ValidatingAdmissionPolicy'].map((kind) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
  })),
  { apiVersion: 'v1', kind: 'ConfigMap' },
  { apiVersion: 'v1', kind: 'ServiceAccount' },
  { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' },
]

function pathOfKind({ apiVersion, kind }: Pick<Manifest, 'apiVersion' | 'kind'>, namespace?: string): string {
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie')}s`
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${namespace ? `/namespaces/${namespace}` : ''}/${plural}`
}

export const pathOf = (manifest: Manifest) =>
  `${pathOfKind(manifest, manifest.metadata.namespace)}/${manifest.metadata.name}`

export const describeObject = ({ kind, metadata: { namespace, name } }: Pick<Manifest, 'kind' | 'metadata'>) =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`

/**
 * The stored form of each manifest, or undefined where there is none. Admission policies are many, so each of their two
 * kinds is listed in one call. Whatever that does not find is asked for by name.
 */
export async function readObjects(cluster: Cluster, manifests: Manifest[]): Promise<(Manifest | undefined)[]> {
  const policies = manifests.filter(({ kind }) => kind.startsWith('ValidatingAdmissionPolicy'))
  const listed = new Map<string, Manifest>()
  const list = async (path: string) => {
    const query = { labelSelector: LABEL.installed }
    const { ok, body } = await cluster.call<{ items: Manifest[] }>({ method: 'GET', path, query, tolerate: [403, 404] })
    for (const item of ok ? body.items : []) listed.set(`${path}/${item.metadata.name}`, item)
  }
  await Promise.all([...new Set(policies.map((policy) => pathOfKind(policy)))].map(list))
  const get = async (path: string) => {
    const { ok, body } = await cluster.call<Manifest>({ method: 'GET', path, tolerate: [404] })
    return ok ? body : undefined
  }
  return Promise.all(manifests.map(pathOf).map((path) => listed.get(path) ?? get(path)))
}

export async function applyObject(cluster: Cluster, manifest: Manifest): Promise<void> {
  // Server-side apply keeps fields that someone else added, and those can switch a policy off. So replace the spec first.
  if (manifest.kind.startsWith('ValidatingAdmissionPolicy'))
    await cluster.call({
      method: 'PATCH',
      path: pathOf(manifest),
      query: { fieldManager: FIELD_MANAGER },
      headers: { 'content-type': 'application/json-patch+json' },
      body: [{ op: 'replace', path: '/spec', value: manifest.spec }],
      tolerate: [404],
    })
  await cluster.call({
    method: 'PATCH',
    path: pathOf(manifest),
    query: { fieldManager: FIELD_MANAGER, force: 'true' },
    headers: { 'content-type': 'application/apply-patch+yaml' },
    body: manifest,
  })
}

export async function deleteObject(cluster: Cluster, manifest: Manifest): Promise<void> {
  await cluster.call({ method: 'DELETE', path: pathOf(manifest), tolerate: [404, 409] })
}

/** Leaves an object in the cluster as no longer ours. */
export async function disownObject(cluster: Cluster, manifest: Manifest): Promise<void> {
  await cluster.call({
    method: 'PATCH',
    path: pathOf(manifest),
    headers: { 'content-type': 'application/merge-patch+json' },
    body: { metadata: { labels: { [LABEL.installed]: null } } },
    tolerate: [404],
  })
}

/** The objects that have the label of an install, in the order of removal. */
export async function labelledObjects(cluster: Cluster): Promise<Manifest[]> {
  const lists = KINDS.map(async (kind) => {
    const query = { labelSelector: `${LABEL.installed}=true` }
    const { ok, body } = await cluster.call<{ items?: Manifest[] }>({
      method: 'GET',
      path: pathOfKind(kind),
      query,
      tolerate: [404],
    })
    // Kubernetes 1.30 leaves `items` out of an empty list of policies.
    return ok ? (body.items ?? []).map(({ metadata }) => ({ ...kind, metadata })) : []
  })
  return (await Promise.all(lists)).flat()
}

/** Checked first, so that too few rights leave nothing half done. */
export async function requireClusterAdmin(cluster: Cluster): Promise<void> {
  const { body } = await cluster.call<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body: {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SelfSubjectAccessReview',
      spec: { resourceAttributes: { verb: '*', group: '*', resource: '*' } },
    },
  })
  if (!body.status.allowed)
    throw new Problem(
      'forbidden',
      `Context "${cluster.name}" is not cluster-admin, which this needs. Use an admin's kubeconfig, or hand an admin the output of: kubejoin install --print`,
    )
}

/** Gives the control plane time to catch up. `fix` is what to tell the admin if it does not. */
export async function waitUntil(
  what: string,
  check: () => Promise<unknown>,
  fix = 'Check the control plane, and run kubejoin install again.',
  within = MINUTE,
): Promise<void> {
  if (await poll(check, { within, pause: doubling(50, 500) })) return
  throw new Problem('cluster_unavailable', `Waited ${within / SECOND} s for ${what}. ${fix}`)
}
