// Deleting a namespace deletes all that is in it, so kubejoin first looks at every kind that the cluster has.
import pLimit from 'p-limit'
import type { Cluster } from '../cluster/cluster.ts'
import type { Metadata, Stored } from '../kube/collection.ts'
import { someOf } from '../lib/text.ts'
import { GROUP } from '../model/names.ts'
import { describeObject, waitUntil } from './objects.ts'

const AT_ONCE = 8

export const namespacesOf = (cluster: Cluster) =>
  cluster.of<Stored>({ apiVersion: 'v1', kind: 'Namespace', path: '/api/v1/namespaces' })

/** Returns at once unless the namespace is being deleted. */
export const waitForDeletion = (cluster: Cluster, namespace: string) =>
  waitUntil(
    `namespace ${namespace} to go`,
    async () => !(await namespacesOf(cluster).get(namespace))?.metadata.deletionTimestamp,
    `See what holds it up with "kubectl describe namespace ${namespace}", and run this again.`,
  )

/** An object in a namespace. `path` is that of its collection. */
export interface Content {
  apiVersion: string
  kind: string
  path: string
  metadata: Metadata & { ownerReferences?: { uid: string }[] }
}

interface Resource {
  name: string
  kind: string
  namespaced: boolean
  verbs: string[]
}

/** The kinds that would go with the namespace, and the APIs that did not say which they have. */
async function discoverKinds(cluster: Cluster, namespace: string) {
  const { body } = await cluster.call<{ groups: { name: string; versions: { groupVersion: string }[] }[] }>({
    method: 'GET',
    path: '/apis',
  })
  // kubejoin's own kinds go with their definitions, and may have tens of thousands of objects.
  const others = body.groups.filter(({ name }) => name !== GROUP).flatMap(({ versions }) => versions)
  const silent: string[] = []
  const lists = await pLimit(AT_ONCE).map(['v1', ...others.map((one) => one.groupVersion)], async (apiVersion) => {
    const base = `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}`
    const reply = await cluster.call<{ resources: Resource[] }>({ method: 'GET', path: base, tolerate: [503] })
    if (!reply.ok) silent.push(apiVersion)
    return (reply.ok ? reply.body.resources : [])
      .filter(({ namespaced, verbs, kind }) => namespaced && kind !== 'Event' && verbs.includes('delete'))
      .filter(({ verbs }) => verbs.includes('list'))
      .map(({ name, kind }) => ({ apiVersion, kind, path: `${base}/namespaces/${namespace}/${name}` }))
  })
  return { kinds: lists.flat(), silent }
}

/** Kubernetes puts these into every namespace. */
const isStandard = ({ kind, metadata: { name } }: Content) =>
  (kind === 'ServiceAccount' && name === 'default') || (kind === 'ConfigMap' && name === 'kube-root-ca.crt')

export interface NamespaceSurvey {
  name: string
  /** What kubejoin made in it. */
  ours: Content[]
  /** Why the namespace itself must stay. Absent if it can go. */
  keptBecause?: string
}

export interface Ownership {
  madeNamespace(namespace: Stored): boolean
  made(object: Content): boolean
}

/** Sorts a namespace's contents into kubejoin's and others'. Undefined if there is no such namespace. */
export async function surveyNamespace(
  cluster: Cluster,
  name: string,
  ownership: Ownership,
): Promise<NamespaceSurvey | undefined> {
  const namespace = await namespacesOf(cluster).get(name)
  if (!namespace) return undefined
  const { kinds, silent } = await discoverKinds(cluster, name)
  const lists = await pLimit(AT_ONCE).map(kinds, async (kind) =>
    (await cluster.of(kind).list({ metadataOnly: true })).map(({ metadata }): Content => ({ ...kind, metadata })),
  )
  // An object is listed once for each version of its API.
  const all = new Map(lists.flat().map((object) => [object.metadata.uid, object]))
  // An object whose owners are all here, such as a Deployment's pod, shares their fate.
  const isDependent = ({ metadata: { ownerReferences = [] } }: Content) =>
    ownerReferences.length > 0 && ownerReferences.every(({ uid }) => all.has(uid))
  const contents = [...all.values()].filter((object) => !isStandard(object) && !isDependent(object))
  const others = contents.filter((object) => !ownership.made(object) && !object.metadata.deletionTimestamp)
  const reasons = [
    !ownership.madeNamespace(namespace) && 'kubejoin did not make it',
    others.length > 0 && `it holds ${someOf(others.map(describeObject).sort())}`,
    silent.length > 0 && `it may hold objects of ${someOf(silent.sort())}, which does not answer`,
  ]
  return { name, ours: contents.filter(ownership.made), keptBecause: reasons.filter(Boolean).join('; ') || undefined }
}

/** Deletes the namespace or, if that must stay, only what kubejoin made in it. */
export async function clearNamespace(cluster: Cluster, { name, ours, keptBecause }: NamespaceSurvey): Promise<void> {
  if (keptBecause) {
    await pLimit(AT_ONCE).map(ours, ({ metadata, ...kind }) =>
      cluster.of(kind).delete(metadata.name, { uid: metadata.uid }),
    )
    return
  }
  await namespacesOf(cluster).delete(name)
  await waitForDeletion(cluster, name)
}
