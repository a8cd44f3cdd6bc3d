import type { Cluster } from '../cluster/cluster.ts'
import { actOf, type Context } from '../cluster/context.ts'
import { readEvicted, replaceLostState, updateState } from '../cluster/state.ts'
import { revokeScope } from '../containment/apply.ts'
import type { Manifest } from '../kube/objects.ts'
import { ifAllowed } from '../kube/reads.ts'
import { Problem } from '../lib/problems.ts'
import { hasPassed } from '../lib/time.ts'
import { isKeptOnUninstall } from '../manifests/builders.ts'
import { isTrusted } from '../model/join.ts'
import { API_VERSION, LABEL, NAMESPACE, UPDATES_NAMESPACE } from '../model/names.ts'
import { SECRETS_NAMESPACE } from '../model/secrets.ts'
import { clearNamespace, type NamespaceSurvey, surveyNamespace } from './namespaces.ts'
import { deleteObject, describeObject, disownObject, requireClusterAdmin, waitUntil } from './objects.ts'
import { installedObjects, ownershipOf } from './ownership.ts'

/** What uninstalling means for a cluster. */
export interface UninstallPlan {
  installed: boolean
  /** Their user-data stops working for good. */
  grants: string[]
  /** The entries of inventories, as `GRANT/NODE`. */
  machines: string[]
  /** The ids of the tokens that still work. */
  tokens: string[]
  /** How many records of joins and of classic tokens go. */
  records: number
  /** These keep their certificates, and go on as they are. */
  trusted: string[]
  /** These were evicted, and can register again once the policy has gone. */
  readmitted: string[]
  /** All else that is deleted, by kind and name. */
  objects: string[]
  kept: { object: string; reason: string }[]
}

async function surveyNamespaces(cluster: Cluster, installed: Manifest[]): Promise<NamespaceSurvey[]> {
  const surveys = [NAMESPACE, SECRETS_NAMESPACE, UPDATES_NAMESPACE].map((name) =>
    surveyNamespace(cluster, name, ownershipOf(installed)),
  )
  return (await Promise.all(surveys)).filter((survey) => survey !== undefined)
}

/** kubejoin ignores its kinds in other namespaces, but they go with their definitions. */
async function listStrays(cluster: Cluster): Promise<string[]> {
  const lists = ['JoinGrant', 'JoinMachine'].map(async (kind) => {
    const all = cluster.of({ apiVersion: API_VERSION, kind, path: `/apis/${API_VERSION}/${kind.toLowerCase()}s` })
    const strays = await ifAllowed(all.list({ fields: `metadata.namespace!=${NAMESPACE}`, metadataOnly: true }))
    return (strays ?? []).map(({ metadata }) => describeObject({ kind, metadata }))
  })
  return (await Promise.all(lists)).flat()
}

export async function planUninstall(cluster: Cluster): Promise<UninstallPlan> {
  await requireClusterAdmin(cluster)
  const [installed, grants = [], machines = [], joins = [], tokens = [], evicted, strays] = await Promise.all([
    installedObjects(cluster),
    ifAllowed(cluster.grants.list()),
    ifAllowed(cluster.machines.list()),
    ifAllowed(cluster.joins.list()),
    ifAllowed(cluster.tokens.list()),
    readEvicted(cluster),
    listStrays(cluster),
  ])
  const namespaces = await surveyNamespaces(cluster, installed)
  const objects = new Set([
    ...namespaces.flatMap(({ name, keptBecause }) => (keptBecause ? [] : `Namespace ${name}`)),
    ...[...installed.filter((one) => !isKeptOnUninstall(one)), ...namespaces.flatMap(({ ours }) => ours)].map(
      describeObject,
    ),
    ...strays,
  ])
  const records = [...joins, ...tokens]
  return {
    installed: objects.size > 0,
    grants: grants.map(({ metadata }) => metadata.name),
    machines: machines.map(({ spec }) => `${spec.grant}/${spec.nodeName}`).sort(),
    tokens: records.flatMap(({ status }) =>
      status?.token && !status.token.deletedAt && !hasPassed(status.token.expiresAt, cluster.now())
        ? status.token.id
        : [],
    ),
    records: records.length,
    trusted: joins
      .filter(isTrusted)
      .map(({ spec }) => spec.nodeName)
      .sort(),
    readmitted: Object.keys(evicted),
    objects: [...objects].sort(),
    kept: [
      ...namespaces.flatMap(({ name, keptBecause: reason }) => (reason ? { object: `Namespace ${name}`, reason } : [])),
      ...installed
        .filter(isKeptOnUninstall)
        .map((one) => ({ object: describeObject(one), reason: 'joined nodes need it' })),
    ],
  }
}

/** Deletes the tokens while their records still exist, because nothing could find them afterwards. */
async function deleteAllTokens(ctx: Context): Promise<void> {
  const act = actOf(ctx, 'kubejoin is being uninstalled')
  await replaceLostState(ctx.cluster)
  await updateState(ctx.cluster, (state) => ({ ...state, frozen: state.frozen ?? act }))
  for (;;) {
    const { complete, deleted, failed } = await revokeScope(ctx, { classic: true }, { state: 'expired', act })
    if (complete) return
    if (failed.length > 0 || deleted.length === 0)
      throw new Problem(
        'cluster_unavailable',
        `Not every token could be deleted, so joins are frozen and nothing else was removed. Run it again. ${failed[0]?.detail ?? ''}`,
      )
  }
}

/** Removes all that `install` made, with every grant, token and record. Nodes, what they need, and all that others made, stay. It can be repeated. */
export async function uninstall(ctx: Context): Promise<void> {
  const { cluster } = ctx
  await requireClusterAdmin(cluster)
  const kinds = await Promise.all(
    [cluster.joins, cluster.tokens].map((kind) => ifAllowed<{ items: unknown[] }>(kind.page({ limit: 1 }))),
  )
  if (kinds.every(Boolean) && kinds.some((page) => page?.items.length)) await deleteAllTokens(ctx)
  const installed = await installedObjects(cluster)
  for (const object of installed) await (isKeptOnUninstall(object) ? disownObject : deleteObject)(cluster, object)
  // The service has lost its rights by now, so it stores nothing after this survey.
  const cleared = (await surveyNamespaces(cluster, installed)).map(async (survey) => {
    await clearNamespace(cluster, survey)
    if (survey.keptBecause)
      await disownObject(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: survey.name } })
  })
  await Promise.all(cleared)
  cluster.cache.clear()
  await waitUntil(
    'the custom resources to go',
    async () => (await installedObjects(cluster)).length === 0,
    `See what holds them up with "kubectl get crds -l ${LABEL.installed}", and run this again.`,
  )
}
