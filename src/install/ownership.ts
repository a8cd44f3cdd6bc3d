// Which objects are kubejoin's. Its label is not enough: a copy of an object has the label too, and release 0.1.0 put it
// on namespaces that the admin had made.
import type { Cluster } from '../cluster/cluster.ts'
import { DISTRIBUTIONS } from '../distributions/table.ts'
import type { Metadata, Stored } from '../kube/collection.ts'
import type { Manifest } from '../kube/objects.ts'
import { Problem } from '../lib/problems.ts'
import { someOf } from '../lib/text.ts'
import { isKeptOnUninstall } from '../manifests/builders.ts'
import { CAPABILITY_NAMES } from '../manifests/capabilities.ts'
import { LABEL, NAMESPACE, OURS } from '../model/names.ts'
import { isSettings, manifestsFor } from './manifests.ts'
import type { Ownership } from './namespaces.ts'
import { describeObject, FIELD_MANAGER, labelledObjects, pathOf } from './objects.ts'

/** The API server's record of who wrote some of an object's fields, and when. */
interface FieldWriter {
  manager: string
  time?: string
  fieldsV1?: { 'f:metadata'?: { 'f:labels'?: object } }
}

const writersOf = (metadata: object, label: string) =>
  (((metadata as Metadata).managedFields ?? []) as FieldWriter[]).filter(
    ({ fieldsV1 }) => `f:${label}` in (fieldsV1?.['f:metadata']?.['f:labels'] ?? {}),
  )

/** True if the namespace had kubejoin's label from the moment that it was created, whichever tool applied the manifest. */
function madeNamespace({ metadata }: Stored): boolean {
  const writers = writersOf(metadata, LABEL.installed)
  // Times are in whole seconds. An ordinary creation in the same second shows in the label that the API server adds.
  const creators = writersOf(metadata, 'kubernetes.io/metadata.name')
  return (
    writers.some(({ time }) => time !== undefined && time <= metadata.creationTimestamp) &&
    creators.every((creator) => writers.includes(creator))
  )
}

/** What earlier installs left in the cluster, apart from the namespaces, in the order of removal. */
export async function installedObjects(cluster: Cluster): Promise<Manifest[]> {
  const settings = { allow: CAPABILITY_NAMES.join(',') }
  const own = DISTRIBUTIONS.flatMap((distribution) => distribution.manifests?.(settings, undefined) ?? [])
  const known = new Set([...manifestsFor({ settings }), ...own].map(pathOf))
  return (await labelledObjects(cluster)).filter(
    (object) =>
      known.has(pathOf(object)) ||
      isKeptOnUninstall(object) ||
      writersOf(object.metadata, LABEL.installed).some(({ manager }) => manager === FIELD_MANAGER),
  )
}

/** What is kubejoin's in its two namespaces: the installed objects, what the service has stored, and the chart's workload. */
export function ownershipOf(installed: Manifest[]): Ownership {
  const names = new Set(installed.map(describeObject))
  return {
    madeNamespace,
    made(object) {
      const { namespace, labels = {} } = object.metadata
      const manager = labels[LABEL.managedBy]
      const isFromChart = manager === 'Helm' && labels['app.kubernetes.io/name'] === 'kubejoin'
      const isStored = manager === OURS[LABEL.managedBy]
      return names.has(describeObject(object)) || (namespace === NAMESPACE && (isStored || isFromChart))
    },
  }
}

/** Throws if applying the manifests would overwrite an object that kubejoin did not make. */
export async function refuseOverwriting(cluster: Cluster, manifests: Manifest[]): Promise<void> {
  // A namespace that exists is left as it is, and the settings that exist are kept.
  const applied = manifests.filter((manifest) => manifest.kind !== 'Namespace' && !isSettings(manifest))
  const labelled = new Set((await labelledObjects(cluster)).map(pathOf))
  const others: string[] = []
  for (const manifest of applied.filter((one) => !labelled.has(pathOf(one)))) {
    const { ok, body } = await cluster.call<Manifest>({ method: 'GET', path: pathOf(manifest), tolerate: [404] })
    if (ok && !isKeptOnUninstall(body)) others.push(describeObject(manifest))
  }
  if (others.length > 0)
    throw new Problem(
      'conflict',
      `kubejoin did not make ${someOf(others)}, and would overwrite that. Delete it, or hand it over with the label ${LABEL.installed}=true.`,
    )
}
