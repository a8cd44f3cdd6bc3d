// The rights that kubejoin asks the cluster's RBAC about, besides those that belong to one route.
import { GROUP, NAMESPACE } from './names.ts'
import { SECRETS_NAMESPACE } from './secrets.ts'

/** One verb on one resource, such as `create` on `joingrants/revoke`. By default in kubejoin's API group and namespace. */
export interface Right {
  verb: string
  resource: string
  group?: string
  namespace?: string
}

const onNodes = (verb: string): Right => ({ verb, resource: 'joingrants/nodes' })

/** Rights over the joins and nodes of the grants that a rule's `resourceNames` list. */
export const ON_NODES = {
  read: onNodes('get'),
  list: onNodes('list'),
  approve: onNodes('create'),
  adopt: onNodes('update'),
  remove: onNodes('delete'),
}

export const APPROVE_JOINS: Right = { verb: 'create', resource: 'nodejoins/approve' }

export const USE_SECRET: Right = { verb: 'use', resource: 'secrets', group: '', namespace: SECRETS_NAMESPACE }
/** A Role reaches only its own namespace, so this is how one in kubejoin's gives `USE_SECRET` on every Secret. */
export const USE_ANY_SECRET: Right = { verb: 'use', resource: 'grantsecrets' }
export const USE_TRUSTED_LABELS: Right = { verb: 'use', resource: 'trustedlabels' }

/** The right as an access review has it. */
export function attributesOf({ verb, resource: path, group = GROUP, namespace = NAMESPACE }: Right, name?: string) {
  const [resource = '', subresource] = path.split('/')
  return { verb, group, resource, subresource, name, namespace }
}

/** In the words of a Role's rule, such as `get on joingrants with resourceNames [red]`. */
export const describeRight = ({ verb, resource }: Right, names: string[] = []) =>
  `${verb} on ${resource}${names.length > 0 ? ` with resourceNames [${names.join(', ')}]` : ''}`

/** Where the rule for a right belongs. */
export const placeOf = ({ group = GROUP, namespace = NAMESPACE }: Right) =>
  `(API group ${group || '""'}, namespace ${namespace})`
