export const NAMESPACE = 'kubejoin'
/** For the pods of `node update`. The service has no right in it. */
export const UPDATES_NAMESPACE = 'kubejoin-updates'
export const NODE_LEASE_NAMESPACE = 'kube-node-lease'
export const GROUP = 'kubejoin.internal'
export const VERSION = 'v1alpha1'
export const API_VERSION = `${GROUP}/${VERSION}`

export const SERVICE_ACCOUNT = 'kubejoin'
export const SERVICE_USER = `system:serviceaccount:${NAMESPACE}:${SERVICE_ACCOUNT}`
export const ADMIN_AUDIENCE = 'kubejoin'

export const SETTINGS_CONFIG_MAP = 'kubejoin'
export const EVICTED_SECRET = 'kubejoin-evicted'
export const WORKERS_SECRET = 'kubejoin-workers'
export const FORMER_SECRET = 'kubejoin-former-certificates'
export const REFUSED_SECRET = 'kubejoin-refused-certificates'
/** An annotation of a long list: its keys, each between spaces. */
export const PACKED_KEYS = `${GROUP}/names`
export const STATE_SECRET = 'kubejoin-state'
export const SERVICE_CA_SECRET = 'kubejoin-ca'
export const WEBHOOK_SECRET = 'kubejoin-webhook'
export const SSO_SECRET = 'kubejoin-sso'

export const ALERT_TYPES = ['join.failed', 'join.waiting', 'grant.expiring', 'nodes.held', 'doctor.failed'] as const
export const NODE_EVENT_TYPES = ['node.joined', 'node.retired', 'node.evicted'] as const
export type AlertType = (typeof ALERT_TYPES | typeof NODE_EVENT_TYPES)[number]
export const alertLease = (type: AlertType) => `alert-${type}`

/** May file CSRs and read what a join needs. Nothing approves its CSRs but the service. */
export const PINNED_GROUP = 'system:bootstrappers:kubejoin:pinned'
export const KUBELET_CLIENT_SIGNER = 'kubernetes.io/kube-apiserver-client-kubelet'

/** A kubelet's user name is this and its node's name. */
export const NODE_USER = 'system:node:'
/** From Kubernetes 1.32, a caller with a certificate has this extra. Its value is the prefix and the SHA-256 in hex. */
export const CREDENTIAL_ID = 'authentication.kubernetes.io/credential-id'
export const HASH_PREFIX = 'X509SHA256='

/** Of the requests by which a node shows who it is, for an update. Nothing signs them. */
export const UPDATE_SIGNER = `${GROUP}/update`

export const KUBELET_SERVING_SIGNER = 'kubernetes.io/kubelet-serving'

/** May read `KUBEADM_CERTS`. Only the token of the control-plane join that has the turn is in it. */
export const CONTROL_PLANE_GROUP = 'system:bootstrappers:kubejoin:control-plane'
/** The Secret in kube-system into which kubeadm uploads the cluster's keys, and kubeadm's own binding for reading it. */
export const KUBEADM_CERTS = 'kubeadm-certs'
export const KUBEADM_CERTS_BINDING = 'kubeadm:kubeadm-certs'

export const LABEL = {
  managedBy: 'app.kubernetes.io/managed-by',
  grant: `${GROUP}/grant`,
  grantUid: `${GROUP}/grant-uid`,
  node: `${GROUP}/node`,
  join: `${GROUP}/join`,
  role: `${GROUP}/role`,
  token: `${GROUP}/token`,
  state: `${GROUP}/state`,
  standing: `${GROUP}/standing`,
  failed: `${GROUP}/failed`,
  warned: `${GROUP}/warned`,
  adopted: `${GROUP}/adopted`,
  installed: `${GROUP}/installed`,
  deployment: `${GROUP}/deployment`,
  claim: `${GROUP}/claim`,
  decision: `${GROUP}/decision`,
  clash: `${GROUP}/clash`,
} as const

export const OURS = { [LABEL.managedBy]: 'kubejoin' }

/** A Node with any of these belongs to the control plane. No worker that kubejoin joined may give them to its own Node. */
export const CONTROL_PLANE_LABELS = [
  'node-role.kubernetes.io/control-plane',
  'node-role.kubernetes.io/master',
  'node-role.kubernetes.io/controlplane',
  'node-role.kubernetes.io/etcd',
]
/** MicroK8s's own mark. Any kubelet may set it, so it counts only with other evidence. */
export const MICROK8S_CONTROL_PLANE_LABEL = 'node.kubernetes.io/microk8s-controlplane'

/** The Lease that names the parts of the inventory's index. */
export const INVENTORY_INDEX = 'inventory'
