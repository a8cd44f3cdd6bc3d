// Builds the roles, bindings and admission policies that kubejoin and its distributions install.
import type { V1NamedRuleWithOperations, V1PolicyRule } from '@kubernetes/client-node'
import type { Manifest } from '../kube/objects.ts'
import {
  CREDENTIAL_ID,
  FORMER_SECRET,
  GROUP,
  HASH_PREFIX,
  NAMESPACE,
  NODE_USER,
  PACKED_KEYS,
  SERVICE_ACCOUNT,
  SERVICE_USER,
  VERSION,
  WORKERS_SECRET,
} from '../model/names.ts'
import { attributesOf, type Right } from '../model/rights.ts'

const RBAC = 'rbac.authorization.k8s.io'

export interface Subject {
  kind: string
  name: string
  namespace?: string
  apiGroup?: string
}

export const account = (name: string): Subject => ({ kind: 'ServiceAccount', name, namespace: NAMESPACE })
export const group = (name: string): Subject => ({ kind: 'Group', name, apiGroup: RBAC })
export const SERVICE = account(SERVICE_ACCOUNT)

export const rule = (
  apiGroup: string,
  resources: string[],
  verbs: string[],
  resourceNames?: string[],
): V1PolicyRule => ({
  apiGroups: [apiGroup],
  resources,
  verbs,
  ...(resourceNames && { resourceNames }),
})

/** A role and its binding of the same name; cluster-wide without a namespace. */
export function boundRole(
  name: string,
  namespace: string | undefined,
  subjects: Subject[],
  rules: V1PolicyRule[],
): Manifest[] {
  const kind = namespace ? 'Role' : 'ClusterRole'
  const metadata = { name, ...(namespace && { namespace }) }
  return [
    { apiVersion: `${RBAC}/v1`, kind, metadata, rules },
    { apiVersion: `${RBAC}/v1`, kind: `${kind}Binding`, metadata, roleRef: { apiGroup: RBAC, kind, name }, subjects },
  ]
}

const apiVersion = 'admissionregistration.k8s.io/v1'

/** The minor version of Kubernetes that brought admission policies. */
export const FIRST_WITH_POLICIES = 30

export interface Confinement {
  name: string
  /** The core group by default. `*` is every group, in every version. */
  apiGroup?: string
  /** `v1` by default. */
  version?: string
  resources: string[]
  operations: ('CREATE' | 'UPDATE' | 'DELETE' | '*')[]
  /** Further requests that it applies to. */
  alsoOn?: V1NamedRuleWithOperations[]
  /** Whether it applies only in kubejoin's namespace, or only outside it. */
  namespace?: 'In' | 'NotIn'
  /** Objects to read as `params`. The validations must hold for each of them, and are skipped if there is none. */
  params?: { apiVersion: string; kind: string; namespace: string; labels: Record<string, string> }
  /**
   * Instead, Secrets in kubejoin's namespace to read as `params`, each with a binding of its own. Not ConfigMaps: once
   * the last binding to one goes, the API server never watches them again until it restarts
   * (kubernetes/kubernetes#130887). It watches Secrets in any case.
   */
  lists?: string[]
  /**
   * `Fail` by default. The API server loads `params` before it looks at who is calling. So while it cannot load them,
   * as when it has just started, `Fail` refuses these requests to every caller.
   */
  failurePolicy?: 'Fail' | 'Ignore'
  /** Named CEL expressions, for the validations to use. Each is evaluated only if it is needed. */
  variables?: { name: string; expression: string }[]
  /** CEL expressions that must all hold. */
  validations: { expression: string; message: string; messageExpression?: string }[]
}

/** The name of each of a policy's bindings, and what it gives the policy as `params`. */
function bindingsOf({ name, params, lists }: Confinement): [string, object?][] {
  if (params) return [[name, { namespace: params.namespace, selector: { matchLabels: params.labels } }]]
  if (!lists) return [[name]]
  return lists.map((list, index) => [index === 0 ? name : `${name}-${index + 1}`, { namespace: NAMESPACE, name: list }])
}

/** An admission policy, with its bindings, on what the callers that `who` matches may do to some resources. */
export function confine(who: { name: string; expression: string }, confinement: Confinement): Manifest[] {
  const { name, apiGroup = '', resources, operations, alsoOn = [], namespace, variables, validations } = confinement
  const params = confinement.lists ? { apiVersion: 'v1', kind: 'Secret' } : confinement.params
  const apiVersions = [apiGroup === '*' ? '*' : (confinement.version ?? 'v1')]
  return [
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata: { name },
      spec: {
        failurePolicy: confinement.failurePolicy ?? 'Fail',
        ...(params && { paramKind: { apiVersion: params.apiVersion, kind: params.kind } }),
        matchConstraints: {
          resourceRules: [{ apiGroups: [apiGroup], apiVersions, operations, resources }, ...alsoOn],
          ...(namespace && {
            namespaceSelector: {
              matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: namespace, values: [NAMESPACE] }],
            },
          }),
        },
        matchConditions: [who],
        ...(variables && { variables }),
        validations: validations.map((validation) => ({ ...validation, reason: 'Forbidden' })),
      },
    },
    ...bindingsOf(confinement).map(([binding, paramRef]) => ({
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name: binding },
      spec: {
        policyName: name,
        ...(paramRef && { paramRef: { ...paramRef, parameterNotFoundAction: 'Allow' } }),
        validationActions: ['Deny'],
      },
    })),
  ]
}

const IS_SERVICE = `request.userInfo.username == "${SERVICE_USER}"`

export const confineService = (confinement: Confinement) =>
  confine({ name: 'service', expression: IS_SERVICE }, confinement)

export const confinesService = ({ spec }: Manifest) =>
  (spec as { matchConditions?: { expression: string }[] }).matchConditions?.[0]?.expression === IS_SERVICE

/** Applies to all who write kubejoin's own resources but the service, which checks its callers' rights itself. */
export const confineAuthors = (confinement: Omit<Confinement, 'operations'>, ...when: string[]) =>
  confine(
    { name: 'not-the-service', expression: [`request.userInfo.username != "${SERVICE_USER}"`, ...when].join(' && ') },
    { ...confinement, apiGroup: GROUP, version: VERSION, operations: ['CREATE', 'UPDATE'] },
  )

/** CEL: whether the caller has a right, on the name that the expression `name` gives or else on all. */
export function callerMay(right: Right, name?: string): string {
  const { verb, group, resource, subresource, namespace } = attributesOf(right)
  const narrowed = `${subresource ? `.subresource("${subresource}")` : ''}.namespace("${namespace}")${name ? `.name(${name})` : ''}`
  return `authorizer.group("${group}").resource("${resource}")${narrowed}.check("${verb}").allowed()`
}

/** CEL: whether the caller is a kubelet. */
export const IS_NODE = `request.userInfo.username.startsWith("${NODE_USER}")`

const NODE_NAME = `request.userInfo.username.substring(${NODE_USER.length})`
const EXTRA = 'request.userInfo.extra'
const NOTES = 'params.metadata.annotations'

/** CEL: whether the list in `params` has the key that this expression gives. */
export const isListed = (key: string) =>
  `((has(params.data) && ${key} in params.data) || (has(${NOTES}) && "${PACKED_KEYS}" in ${NOTES} && ${NOTES}["${PACKED_KEYS}"].contains(" " + ${key} + " ")))`

/** CEL: whether it has the calling kubelet's name, or the hash of its certificate. */
export const IS_LISTED = `(${isListed(NODE_NAME)} || (has(${EXTRA}) && "${CREDENTIAL_ID}" in ${EXTRA} && ${EXTRA}["${CREDENTIAL_ID}"].exists(id, ${isListed(`id.replace("${HASH_PREFIX}", "")`)})))`

/**
 * Applies to the kubelets of the workers that kubejoin joined, and to no other node. `when` narrows that. The API server
 * copies a list once to match a request, and three more times to validate it, so only a write that will be refused matches.
 */
export function confineWorkers(confinement: Omit<Confinement, 'variables'>, ...when: string[]) {
  const isFaulty = `!(${confinement.validations.map(({ expression }) => `(${expression})`).join(' && ')})`
  return confine(
    { name: 'worker', expression: [IS_NODE, ...when, isFaulty, IS_LISTED].join(' && ') },
    { ...confinement, lists: [WORKERS_SECRET, FORMER_SECRET], failurePolicy: 'Ignore' },
  )
}

const KEEP = `${GROUP}/outlasts-uninstall`

/** Marks objects that joined nodes go on needing, so that neither `uninstall` nor Helm removes them. */
export const keepOnUninstall = (manifests: Manifest[]): Manifest[] =>
  manifests.map((manifest) => ({
    ...manifest,
    metadata: { ...manifest.metadata, annotations: { [KEEP]: 'true', 'helm.sh/resource-policy': 'keep' } },
  }))

export const isKeptOnUninstall = ({ metadata }: Manifest) => metadata.annotations?.[KEEP] === 'true'
