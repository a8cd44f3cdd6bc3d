// What the capability control-plane-joins adds.
import type { Manifest } from '../kube/objects.ts'
import { CONTROL_PLANE_GROUP, GROUP, KUBEADM_CERTS, KUBEADM_CERTS_BINDING, NAMESPACE } from '../model/names.ts'
import { boundRole, group, rule, SERVICE } from './builders.ts'

const NAME = 'kubejoin-control-plane-joins'

/** CEL for "the capability is on". The policy kubejoin-tokens asks RBAC, so that it is the same text either way. */
export const JOINS_CONTROL_PLANES = `authorizer.group("${GROUP}").resource("capabilities").namespace("kube-system").name("control-plane-joins").check("use").allowed()`

/** What makes a bootstrap Secret a k0s controller's token. Releases before 1.32.1 read the second. */
export const CONTROLLER_USAGES = ['usage-bootstrap-controller-join', 'usage-controller-join']

/** CEL for "oldObject is what kubeadm's upload leaves": the keys, or the token of no use that owns them. */
export const IS_UPLOAD = `(oldObject.metadata.name == "${KUBEADM_CERTS}" || (has(oldObject.data) && "description" in oldObject.data && oldObject.data["description"] == "${btoa('Proxy for managing TTL for the kubeadm-certs secret')}"))`

export const controlPlaneRights = (): Manifest[] => [
  ...boundRole(
    NAME,
    'kube-system',
    [SERVICE],
    [
      rule(GROUP, ['capabilities'], ['use'], ['control-plane-joins']),
      rule('', ['pods'], ['list']),
      rule('', ['secrets'], ['get'], [KUBEADM_CERTS]),
      rule('rbac.authorization.k8s.io', ['rolebindings'], ['delete'], [KUBEADM_CERTS_BINDING]),
    ],
  ),
  // For the pod that uploads kubeadm's keys, and the Secret that gives it their key.
  ...boundRole(
    NAME,
    NAMESPACE,
    [SERVICE],
    [rule('', ['pods'], ['create', 'get', 'delete']), rule('', ['secrets'], ['get', 'update', 'delete'])],
  ),
  ...boundRole(
    'kubejoin:control-plane',
    'kube-system',
    [group(CONTROL_PLANE_GROUP)],
    [rule('', ['secrets'], ['get'], [KUBEADM_CERTS])],
  ),
]
