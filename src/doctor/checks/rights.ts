import type { V1PolicyRule, V1ResourceAttributes, V1ResourceRule } from '@kubernetes/client-node'
import pLimit from 'p-limit'
import { allowsEveryone } from '../../auth/admins.ts'
import { isAllowed, PINNED_TOKEN_USER, type User } from '../../cluster/access.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { readSettings } from '../../cluster/settings.ts'
import type { Manifest } from '../../kube/objects.ts'
import type { Subject } from '../../manifests/builders.ts'
import { allowedIn, describeCapability } from '../../manifests/capabilities.ts'
import { NAMESPACE, PINNED_GROUP, SERVICE_ACCOUNT, SERVICE_USER } from '../../model/names.ts'
import { type Check, failed, ok, orElse, REINSTALL, someOf, warning } from '../finding.ts'
import { wantedManifests } from './install.ts'

const SERVICE: User = {
  username: SERVICE_USER,
  groups: ['system:serviceaccounts', `system:serviceaccounts:${NAMESPACE}`, 'system:authenticated'],
}
const AT_ONCE = 8

function* rightsIn({ rules, metadata: { namespace } }: Manifest): Generator<V1ResourceAttributes> {
  for (const { apiGroups: [group] = [], resources = [], verbs, resourceNames = [undefined] } of rules as V1PolicyRule[])
    for (const [resource, subresource] of resources.map((path) => path.split('/')))
      for (const verb of verbs)
        for (const name of resourceNames) yield { verb, group, resource, subresource, name, namespace }
}

/** Each role has a binding of the same name. */
const rightsOf = (manifests: Manifest[], subject: string) =>
  manifests
    .filter(({ subjects }) => (subjects as Subject[] | undefined)?.some(({ name }) => name === subject))
    .flatMap(({ metadata: { name, namespace } }) =>
      manifests.filter((role) => role.rules && role.metadata.name === name && role.metadata.namespace === namespace),
    )
    .flatMap((role) => [...rightsIn(role)])

const describe = ({ verb, resource, subresource, name, namespace }: V1ResourceAttributes) =>
  [verb, subresource ? `${resource}/${subresource}` : resource, name, namespace && `in ${namespace}`]
    .filter(Boolean)
    .join(' ')

async function lacking(cluster: Cluster, who: string, user: User, rights: V1ResourceAttributes[]) {
  const allowed = await pLimit(AT_ONCE).map(rights, (right) => isAllowed(cluster, user, right))
  const refused = rights.filter((_, index) => !allowed[index]).map(describe)
  return refused.length > 0 && failed(`${who} may not: ${someOf(refused)}.`, REINSTALL)
}

async function excess(cluster: Cluster) {
  if (await allowsEveryone(cluster))
    return warning('The cluster allows everything to everyone, so the remote admin API is off.', 'Turn on RBAC.')
  return (
    (await isAllowed(cluster, SERVICE, { verb: 'get', resource: 'secrets', namespace: 'kube-system' })) &&
    warning(
      'The service may read Secrets in kube-system, which it does not need to.',
      'Remove the binding that allows it. Look for kubejoin in: kubectl get clusterrolebindings,rolebindings -A -o wide',
    )
  )
}

/** No RoleBinding can be in it, so a review of this namespace lists only cluster-wide rights. */
const NO_NAMESPACE = 'kubejoin.nowhere'

const covers = ({ apiGroups, resources, verbs, resourceNames }: V1ResourceRule, right: V1ResourceAttributes) => {
  const has = (given: string[] = [], wanted = '') => given.includes(wanted) || given.includes('*')
  const resource = [right.resource, right.subresource].filter(Boolean).join('/')
  const hasName = !resourceNames?.length || resourceNames.includes(right.name ?? '')
  return has(apiGroups, right.group) && has(resources, resource) && has(verbs, right.verb) && hasName
}

/** The service can list its own rules, with one call for each namespace. Only the rights that are not among them are in doubt. */
async function inDoubt(cluster: Cluster, rights: V1ResourceAttributes[]): Promise<V1ResourceAttributes[]> {
  if ((await cluster.tokenClaims())?.sub !== SERVICE_USER) return rights
  const doubts = await pLimit(AT_ONCE).map(new Set(rights.map(({ namespace }) => namespace)), async (namespace) => {
    const { ok, body } = await cluster.call<{ status: { resourceRules?: V1ResourceRule[] } }>({
      method: 'POST',
      path: '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews',
      body: { spec: { namespace: namespace ?? NO_NAMESPACE } },
      tolerate: [403],
    })
    const rules = (ok && body.status.resourceRules) || []
    return rights.filter((right) => right.namespace === namespace && !rules.some((rule) => covers(rule, right)))
  })
  return doubts.flat()
}

/** Asks the authoriser about each right, which covers a role that was edited as well as one that has gone. */
export const checkRights: Check = async ({ cluster }) => {
  const manifests = await wantedManifests(cluster)
  return orElse(
    [
      await lacking(cluster, 'The service', SERVICE, await inDoubt(cluster, rightsOf(manifests, SERVICE_ACCOUNT))),
      await lacking(cluster, "A join's token", PINNED_TOKEN_USER, rightsOf(manifests, PINNED_GROUP)),
      await excess(cluster),
    ],
    "The service and joins' tokens have the rights that they need.",
  )
}

export const checkCapabilities: Check = async ({ cluster }) => {
  const allowed = allowedIn(await readSettings(cluster))
  return allowed.length > 0 ? allowed.map((name) => ok(describeCapability(name))) : ok('No wider right is allowed.')
}
