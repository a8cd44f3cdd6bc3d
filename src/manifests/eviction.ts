import type { Manifest } from '../kube/objects.ts'
import { CONTROL_PLANE_LABELS, EVICTED_SECRET, NAMESPACE, REFUSED_SECRET } from '../model/names.ts'
import { type Confinement, confine, confineWorkers, IS_LISTED, IS_NODE, isListed } from './builders.ts'

/** The refusal for each list, by which it is told from any other. */
export const REFUSALS = {
  [EVICTED_SECRET]: 'this node was evicted. Let it in again with: kubejoin node readmit NAME',
  [REFUSED_SECRET]:
    "this certificate is an earlier machine's, and another has joined under its name since. To join this machine again, run kubejoin-reset on it, and then its user-data",
}

/**
 * The service cannot act as a node to test a policy. Instead it makes a dry run of creating a Lease with that policy's
 * name from here, whose holder lists names or hashes. The policy refuses it if one of its lists has them all.
 */
export const PROBES = { entry: 'kubejoin-eviction-probe', writes: 'kubejoin-eviction-writes-probe' }

function refuseListed(probe: string, scope: Omit<Confinement, 'validations'>): Manifest[] {
  const isProbe = `request.resource.resource == "leases" && request.operation == "CREATE" && has(request.name) && request.name == "${probe}" && request.namespace == "${NAMESPACE}"`
  const isAllListed = `dyn(object).spec.holderIdentity.split(",").all(key, ${isListed('key')})`
  // The match reads the list, so that a heartbeat costs the API server one copy of it and not four.
  return confine(
    { name: 'listed', expression: `${IS_NODE} ? ${IS_LISTED} : (${isProbe} && ${isAllListed})` },
    {
      ...scope,
      lists: Object.keys(REFUSALS),
      validations: Object.entries(REFUSALS).map(([list, message]) => ({
        expression: `params.metadata.name != "${list}"`,
        message,
      })),
    },
  )
}

const creating = (apiGroup: string, resource: string) => ({
  apiGroups: [apiGroup],
  apiVersions: ['v1'],
  operations: ['CREATE'],
  resources: [resource],
})

/** The admission policies that refuse every write to evicted nodes, and to the certificates of a name's earlier machines. */
export const evictionPolicies = (): Manifest[] => [
  // A Node or a renewal would outlast the moment in which it slipped through, so this one fails closed. Kubelets retry both.
  ...refuseListed(PROBES.entry, {
    name: 'kubejoin-evicted',
    resources: ['nodes'],
    operations: ['CREATE'],
    alsoOn: [
      creating('certificates.k8s.io', 'certificatesigningrequests'),
      { ...creating('coordination.k8s.io', 'leases'), resourceNames: [PROBES.entry] },
    ],
  }),
  // This one sees every write in the cluster, so it must not fail closed.
  ...refuseListed(PROBES.writes, {
    name: 'kubejoin-evicted-writes',
    apiGroup: '*',
    resources: ['*/*'],
    operations: ['*'],
    failurePolicy: 'Ignore',
  }),
]

/** CEL: whether a list or map in the Node's metadata had this entry before the request. */
const hadAlready = (field: string, entry: string) =>
  `oldObject != null && has(oldObject.metadata.${field}) && ${entry} in oldObject.metadata.${field}`

/** The admission policy that stops a worker that kubejoin joined from making its Node impossible to evict. */
export const kubeletPolicies = (): Manifest[] =>
  confineWorkers({
    name: 'kubejoin-kubelets',
    // A status update can change the metadata too.
    resources: ['nodes', 'nodes/status'],
    operations: ['CREATE', 'UPDATE'],
    validations: [
      {
        expression: `!has(object.metadata.finalizers) || object.metadata.finalizers.all(one, ${hadAlready('finalizers', 'one')})`,
        message: 'a kubelet may not add a finalizer to a Node, as kubejoin admitted a worker under this name',
      },
      {
        // The NodeRestriction plugin refuses this too, but MicroK8s does not run it, and Canonical Kubernetes patches it.
        expression: `!has(object.metadata.labels) || ${JSON.stringify(CONTROL_PLANE_LABELS)}.all(one, !(one in object.metadata.labels) || ${hadAlready('labels', 'one')})`,
        message: 'a kubelet may not mark a Node as control plane, as kubejoin admitted a worker under this name',
      },
    ],
  })
