import type { Revocation } from '../containment/report.ts'
import type { GrantView, JoinView } from './views.ts'

const JOIN_ID = '5f0c1d7e9a3b48c2b6d4e8f0a1c3e5d7'
const GRANT_UID = '0b1e7c52-6f0d-4c55-9d0a-3f6b1f1d8a10'

export const SPEC_EXAMPLE = { expiresAt: '2030-01-31T00:00:00Z', maxNodes: 10, labels: { 'example.com/pool': 'batch' } }

export const CREDENTIAL_EXAMPLE = {
  distribution: 'kubeadm',
  endpoint: 'https://192.0.2.10:6443',
  token: 'abcdef.0123456789abcdef',
  expiresAt: '2030-01-01T09:15:00Z',
  caCertificate: '-----BEGIN CERTIFICATE-----\nMIIB...\n-----END CERTIFICATE-----\n',
  caCertHashes: ['sha256:28ceb63c55efa6e3f663705d7ba5e9fe5b8ae50d1c48cf8117133ed230844402'],
  kubernetesVersion: 'v1.34.3',
}

export const GRANT_EXAMPLE: GrantView = {
  name: 'workers',
  uid: GRANT_UID,
  resourceVersion: '4711',
  createdAt: '2030-01-01T08:00:00Z',
  state: 'active',
  spec: SPEC_EXAMPLE,
  status: { passes: [{ id: '9c41f2a07be3d865', kid: '27d0b6e1f49a53c8' }] },
}

export const JOIN_EXAMPLE: JoinView = {
  id: JOIN_ID,
  createdAt: '2030-01-01T09:00:00Z',
  trusted: false,
  grant: 'workers',
  grantUid: GRANT_UID,
  nodeName: 'w1',
  passId: '9c41f2a07be3d865',
  keyId: '27d0b6e1f49a53c8',
  source: '192.0.2.21',
  state: 'issued',
  pinned: true,
  token: { id: 'abcdef', distribution: 'kubeadm', expiresAt: '2030-01-01T09:15:00Z' },
  timeline: [{ at: '2030-01-01T09:00:00Z', event: 'token abcdef' }],
}

export const REVOCATION_EXAMPLE: Revocation = {
  complete: true,
  deleted: ['abcdef'],
  failed: [],
  remaining: 0,
  tokensValidUntil: '2030-01-01T09:05:11Z',
  stillTrusted: [{ nodeName: 'w1', join: JOIN_ID, registered: true }],
  unpinned: 0,
}
