import type { Manifest } from '../kube/objects.ts'
import {
  ALERT_TYPES,
  alertLease,
  EVICTED_SECRET,
  FORMER_SECRET,
  GROUP,
  INVENTORY_INDEX,
  KUBELET_CLIENT_SIGNER,
  NAMESPACE,
  NODE_EVENT_TYPES,
  NODE_LEASE_NAMESPACE,
  PINNED_GROUP,
  REFUSED_SECRET,
  SERVICE_ACCOUNT,
  SERVICE_CA_SECRET,
  SETTINGS_CONFIG_MAP,
  SSO_SECRET,
  STATE_SECRET,
  WEBHOOK_SECRET,
  WORKERS_SECRET,
} from '../model/names.ts'
import { ON_NODES, USE_ANY_SECRET, USE_TRUSTED_LABELS } from '../model/rights.ts'
import { SECRETS_NAMESPACE } from '../model/secrets.ts'
import { account, boundRole, group, keepOnUninstall, rule, SERVICE } from './builders.ts'

const CERTIFICATES = 'certificates.k8s.io'
const RECORDS = ['joingrants', 'nodejoins', 'jointokens', 'joinmachines']
const KUBEADM_CONFIG_MAPS = ['kubeadm-config', 'kubelet-config']
const KEEP = ['get', 'list', 'create', 'update', 'delete']

/** To find the grants and Secrets that a caller's rights are limited to. */
const listing = (...roles: string[]) => rule('rbac.authorization.k8s.io', roles, ['list'])

export const ACCOUNTS = [SERVICE_ACCOUNT, 'kubejoin-admin', 'kubejoin-viewer']

export const serviceRights = (): Manifest[] => [
  ...boundRole(
    'kubejoin',
    NAMESPACE,
    [SERVICE],
    [
      rule(GROUP, RECORDS, KEEP),
      rule(GROUP, ['joinmachines'], ['watch']),
      rule(GROUP, ['joingrants/status'], ['update']),
      rule('coordination.k8s.io', ['leases'], ['get', 'list', 'create', 'delete']),
      rule('coordination.k8s.io', ['leases'], ['update'], [INVENTORY_INDEX]),
      rule('', ['secrets', 'events'], ['create']),
      rule('', ['secrets'], ['get'], [STATE_SECRET, EVICTED_SECRET, SERVICE_CA_SECRET, WEBHOOK_SECRET, SSO_SECRET]),
      rule('coordination.k8s.io', ['leases'], ['update'], [...ALERT_TYPES, ...NODE_EVENT_TYPES].map(alertLease)),
      rule('', ['secrets'], ['update'], [STATE_SECRET, EVICTED_SECRET]),
      rule('', ['secrets'], ['get', 'patch'], [WORKERS_SECRET, FORMER_SECRET, REFUSED_SECRET]),
      rule('', ['configmaps'], ['get'], [SETTINGS_CONFIG_MAP, 'kube-root-ca.crt']),
      rule('', ['serviceaccounts/token'], ['create'], [SERVICE_ACCOUNT]),
      listing('roles', 'rolebindings'),
    ],
  ),
  ...boundRole(
    'kubejoin',
    'kube-system',
    [SERVICE],
    [
      rule('', ['secrets'], ['create', 'delete']),
      rule('', ['configmaps'], ['get'], [...KUBEADM_CONFIG_MAPS, 'kube-proxy', 'kubeconfig-in-cluster']),
      rule('', ['services'], ['get'], ['kube-dns']),
    ],
  ),
  // The Secrets in it are the admin's, and may be the only copies.
  ...keepOnUninstall([{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: SECRETS_NAMESPACE } }]),
  ...boundRole(
    'kubejoin',
    SECRETS_NAMESPACE,
    [SERVICE],
    [rule('', ['secrets'], ['get']), listing('roles', 'rolebindings')],
  ),
  // A Node's Lease shows whether its kubelet still runs.
  ...boundRole('kubejoin', NODE_LEASE_NAMESPACE, [SERVICE], [rule('coordination.k8s.io', ['leases'], ['get', 'list'])]),
  ...boundRole('kubejoin', 'kube-public', [SERVICE], [rule('', ['configmaps'], ['get'], ['cluster-info'])]),
  ...boundRole(
    'kubejoin',
    'default',
    [SERVICE],
    [
      rule('', ['services'], ['get'], ['kubernetes']),
      rule('discovery.k8s.io', ['endpointslices'], ['get'], ['kubernetes']),
      rule('discovery.k8s.io', ['endpointslices'], ['list']),
    ],
  ),
  ...boundRole(
    'kubejoin',
    undefined,
    [SERVICE],
    [
      rule('', ['nodes'], ['get', 'list', 'patch', 'delete']),
      rule(CERTIFICATES, ['certificatesigningrequests'], ['get', 'list', 'delete']),
      rule(CERTIFICATES, ['certificatesigningrequests/approval'], ['update']),
      rule(CERTIFICATES, ['signers'], ['approve'], [KUBELET_CLIENT_SIGNER]),
      rule('authentication.k8s.io', ['tokenreviews'], ['create']),
      rule('authorization.k8s.io', ['subjectaccessreviews'], ['create']),
      listing('clusterroles'),
      rule('networking.k8s.io', ['servicecidrs'], ['get'], ['kubernetes']),
      // For the doctor, which compares these with what this version installs.
      rule(
        'admissionregistration.k8s.io',
        ['validatingadmissionpolicies', 'validatingadmissionpolicybindings'],
        ['get', 'list'],
      ),
      rule(
        'apiextensions.k8s.io',
        ['customresourcedefinitions'],
        ['get'],
        RECORDS.map((plural) => `${plural}.${GROUP}`),
      ),
    ],
  ),
]

/**
 * What a join's token may do. Unlike kubeadm's own group, it gets no CSR approved, and cannot read kube-proxy's ConfigMap.
 * A worker does not need that ConfigMap, and kubeadm fails a join if it reads one that another tool has written.
 */
export const pinnedRights = (): Manifest[] => [
  ...boundRole(
    'kubejoin:pinned',
    undefined,
    [group(PINNED_GROUP)],
    [
      rule(CERTIFICATES, ['certificatesigningrequests'], ['create', 'get', 'list', 'watch']),
      rule('', ['nodes'], ['get']),
    ],
  ),
  ...boundRole(
    'kubejoin:pinned',
    'kube-system',
    [group(PINNED_GROUP)],
    [rule('', ['configmaps'], ['get'], KUBEADM_CONFIG_MAPS)],
  ),
]

/** The admin routes ask the cluster about these verbs and resources. Most subresources exist only for that. */
export const adminRights = (): Manifest[] => [
  ...boundRole(
    'kubejoin-admin',
    NAMESPACE,
    [account('kubejoin-admin')],
    [
      rule(GROUP, [...RECORDS, 'diagnoses'], ['get', 'list', 'watch']),
      rule(GROUP, ['joingrants', 'joinmachines'], ['create', 'update', 'patch', 'delete']),
      rule(GROUP, ['jointokens'], ['create', 'delete']),
      rule(
        GROUP,
        [ON_NODES.read.resource],
        Object.values(ON_NODES).map(({ verb }) => verb),
      ),
      rule(GROUP, [USE_ANY_SECRET.resource, USE_TRUSTED_LABELS.resource], ['use']),
      rule(
        GROUP,
        [
          ...['pass', 'rotate', 'pause', 'resume', 'revoke', 'inspect'].map((action) => `joingrants/${action}`),
          ...['approve', 'sweep'].map((action) => `nodejoins/${action}`),
          ...['evict', 'readmit', 'replace', 'remove', 'adopt'].map((action) => `nodes/${action}`),
          ...['freeze', 'thaw'].map((action) => `clusters/${action}`),
          'keys/rotate',
        ],
        ['create'],
      ),
    ],
  ),
  ...boundRole(
    'kubejoin-viewer',
    NAMESPACE,
    [account('kubejoin-viewer')],
    [rule(GROUP, [...RECORDS, 'diagnoses'], ['get', 'list', 'watch'])],
  ),
]
