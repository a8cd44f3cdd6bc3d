// Kubernetes says whether a user has a right on one name, but lists a user's rules only to that user. A review for each
// grant would exceed what a Worker may call, so the names are read from the user's RoleBindings.
import type { RbacV1Subject, V1PolicyRule } from '@kubernetes/client-node'
import type { User } from '../cluster/access.ts'
import type { Cluster } from '../cluster/cluster.ts'
import type { Stored } from '../kube/collection.ts'
import { attributesOf, type Right } from '../model/rights.ts'

const apiVersion = 'rbac.authorization.k8s.io/v1'

interface Role extends Stored {
  rules?: V1PolicyRule[] | null
}

interface RoleBinding extends Stored {
  roleRef: { kind: string; name: string }
  subjects?: RbacV1Subject[]
}

function listAll<T extends Stored>(cluster: Cluster, kind: string, namespace?: string, fields?: string): Promise<T[]> {
  const path = `/apis/${apiVersion}${namespace ? `/namespaces/${namespace}` : ''}/${kind.toLowerCase()}s`
  return cluster.shared(`${path} ${fields}`, () => cluster.of<T>({ apiVersion, kind, path }).list({ fields }))
}

function isBound({ username, groups = [] }: User, { subjects = [], metadata }: RoleBinding): boolean {
  return subjects.some(({ kind, name, namespace }) => {
    if (kind === 'Group') return groups.includes(name)
    return username === (kind === 'User' ? name : `system:serviceaccount:${namespace || metadata.namespace}:${name}`)
  })
}

/** The rules that the RoleBindings of a namespace give to a user. It takes at most three listings. */
export async function readRules(cluster: Cluster, user: User, namespace: string): Promise<V1PolicyRule[]> {
  const bindings = (await listAll<RoleBinding>(cluster, 'RoleBinding', namespace)).filter((one) => isBound(user, one))
  async function rulesOf(kind: string, where?: string) {
    const bound = bindings.flatMap(({ roleRef }) => (roleRef.kind === kind ? roleRef.name : []))
    // All ClusterRoles can come to a megabyte, and most people are bound to one.
    const fields = bound.length === 1 && /^[\w.:-]+$/.test(`${bound}`) ? `metadata.name=${bound}` : undefined
    const roles = bound.length > 0 ? await listAll<Role>(cluster, kind, where, fields) : []
    return roles.flatMap(({ metadata, rules }) => (bound.includes(metadata.name) ? (rules ?? []) : []))
  }
  return (await Promise.all([rulesOf('Role', namespace), rulesOf('ClusterRole')])).flat()
}

const hasOneOf = (listed: string[] = [], ...wanted: string[]) => ['*', ...wanted].some((one) => listed.includes(one))

/** The `resourceNames` of the rules that give this right. */
export function namesIn(rules: V1PolicyRule[], right: Right): string[] {
  const { verb, group, subresource } = attributesOf(right)
  const spellings = [right.resource, ...(subresource ? [`*/${subresource}`] : [])]
  const giving = rules.filter(
    ({ verbs, apiGroups, resources }) =>
      hasOneOf(verbs, verb) && hasOneOf(apiGroups, group) && hasOneOf(resources, ...spellings),
  )
  return [...new Set(giving.flatMap(({ resourceNames = [] }) => resourceNames))].sort()
}
