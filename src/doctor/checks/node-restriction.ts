import { randomBytes } from 'node:crypto'
import type { User } from '../../cluster/access.ts'
import { NODE_USER } from '../../model/names.ts'
import { AS_ADMIN, type Check, failed, ok, unchecked } from '../finding.ts'

const NODES_GROUP = 'system:nodes'
const BY_HAND = 'Check that --enable-admission-plugins on kube-apiserver includes NodeRestriction.'
const FIX =
  "Add NodeRestriction to --enable-admission-plugins on every kube-apiserver, and restart it. MicroK8s has that flag in /var/snap/microk8s/current/args/kube-apiserver. On Kamaji, add it to the TenantControlPlane's spec.kubernetes.admissionControllers."

/** Acts as a node that does not exist, and makes a dry run of registering a Node of another name. */
export const checkNodeRestriction: Check = async ({ cluster }) => {
  const cannotAct = unchecked('This caller may not act as a node, so NodeRestriction was not tried.', AS_ADMIN)
  // The right to act as a node would let the service read any node's Secrets.
  if (cluster.identity === 'service') return cannotAct
  const name = `kubejoin-doctor-${randomBytes(6).toString('hex')}`
  const headers = { 'impersonate-user': NODE_USER + name, 'impersonate-group': NODES_GROUP }

  // A proxy in front of the API server may drop or replace those headers. The dry run would then prove nothing.
  const self = await cluster.call<{ status: { userInfo: User } }>({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    headers,
    body: { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' },
    tolerate: [403, 404],
  })
  if (self.status === 403) return cannotAct
  const { username, groups } = self.ok ? self.body.status.userInfo : ({} as Partial<User>)
  if (username !== NODE_USER + name || !groups?.includes(NODES_GROUP))
    return unchecked('The cluster did not take this caller for a node, so NodeRestriction was not tried.', BY_HAND)

  const { ok: allowed, message } = await cluster.call({
    method: 'POST',
    path: cluster.nodes.path,
    query: { dryRun: 'All' },
    headers,
    body: { metadata: { name: `${name}-other` } },
    tolerate: [400, 403, 422],
  })
  if (allowed)
    return failed('The NodeRestriction plugin is off, so any node can change other Nodes and their pods.', FIX)
  return message.includes(`node "${name}" is not allowed to modify node`)
    ? ok('NodeRestriction is on: a node was refused a dry run of registering another Node.')
    : unchecked(`Something else refused the test of NodeRestriction: ${message}`, BY_HAND)
}
