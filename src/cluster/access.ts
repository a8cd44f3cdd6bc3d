import type { V1ResourceAttributes } from '@kubernetes/client-node/dist/gen/models/V1ResourceAttributes.js'
import { PINNED_GROUP } from '../model/names.ts'
import type { Cluster } from './cluster.ts'

export interface User {
  username: string
  uid?: string
  groups?: string[]
  extra?: Record<string, string[]>
  /** Why the user may have fewer rights than they expect. A refusal ends with it. */
  caveat?: string
}

/** Asks the cluster whose token this is. Undefined if it does not work, or is not meant for `audience`. */
export async function reviewToken(cluster: Cluster, token: string, audience?: string): Promise<User | undefined> {
  const { body } = await cluster.call<{ status: { authenticated?: boolean; audiences?: string[]; user: User } }>({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/tokenreviews',
    body: {
      apiVersion: 'authentication.k8s.io/v1',
      kind: 'TokenReview',
      spec: { token, audiences: audience && [audience] },
    },
  })
  const { authenticated, audiences, user } = body.status
  return authenticated && (!audience || audiences?.includes(audience)) ? user : undefined
}

/** Asks the cluster whether a user may do something. */
export async function isAllowed(
  cluster: Cluster,
  user: User,
  resourceAttributes: V1ResourceAttributes,
): Promise<boolean> {
  const { username, uid, groups, extra } = user
  const { body } = await cluster.call<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
    body: {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SubjectAccessReview',
      spec: { user: username, uid, groups, extra, resourceAttributes },
    },
  })
  return body.status.allowed
}

/** The same question about the connection's own user. */
export async function connectionMay(cluster: Cluster, resourceAttributes: V1ResourceAttributes): Promise<boolean> {
  const { body } = await cluster.call<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body: { spec: { resourceAttributes } },
  })
  return body.status.allowed
}

/** A stand-in for any join's token, for asking what such a token may do. */
export const PINNED_TOKEN_USER: User = {
  username: 'system:bootstrap:000000',
  groups: ['system:bootstrappers', PINNED_GROUP, 'system:authenticated'],
}

/** Whether the cluster would approve a join token's CSR by itself, whatever name it asks for. */
export const autoApprovesJoins = (cluster: Cluster): Promise<boolean> =>
  cluster.cache.get('auto-approval', () =>
    isAllowed(cluster, PINNED_TOKEN_USER, {
      verb: 'create',
      group: 'certificates.k8s.io',
      version: '*',
      resource: 'certificatesigningrequests',
      subresource: 'nodeclient',
    }),
  )

/** The user name that the cluster knows this connection by. Clusters before 1.28 cannot say. */
export const whoAmI = (cluster: Cluster): Promise<string> =>
  cluster.cache.get('self', async () => {
    const { ok, body } = await cluster.call<{ status: { userInfo: User } }>({
      method: 'POST',
      path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
      body: { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' },
      tolerate: [403, 404],
    })
    return ok ? body.status.userInfo.username : `kubeconfig:${cluster.name}`
  })
