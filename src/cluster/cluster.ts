import { decodeJwt, type JWTPayload } from 'jose'
import { type Client, type Connection, type CredentialOwner, createClient } from '../kube/client.ts'
import { serverClock } from '../kube/clock.ts'
import { type Collection, collection, type Kind, type Stored, withoutManagedFields } from '../kube/collection.ts'
import type { ConfigMap, Csr, KubeNode, Lease, Secret } from '../kube/objects.ts'
import { type Cache, cache, coalescer, type Shared, unshared } from '../kube/reads.ts'
import { SECOND } from '../lib/time.ts'
import type { StoredGrant } from '../model/grant.ts'
import { inCurrentForm, type Join, withJoinLabels } from '../model/join.ts'
import type { StoredMachine } from '../model/machine.ts'
import { API_VERSION, NAMESPACE, SERVICE_USER } from '../model/names.ts'
import type { ClassicToken } from '../model/token.ts'

export interface Cluster {
  /** The kubeconfig context's name. */
  name: string
  identity: CredentialOwner
  call: Client
  /** The API server's time, in milliseconds since the epoch, as its latest answers gave it. */
  now(): number
  /** The same cluster with the service's own rights. An admin's connection impersonates the service. */
  asService(): Promise<Cluster>
  /** What the connection's bearer token says of itself, if it is a JWT. */
  tokenClaims(): Promise<JWTPayload | undefined>
  /** Coalesces reads that must be fresh. */
  shared: Shared
  /** Keeps a value for 30 seconds. Only for what no revocation depends on. */
  cache: Cache
  grants: Collection<StoredGrant>
  joins: Collection<Join>
  tokens: Collection<ClassicToken>
  machines: Collection<StoredMachine>
  claims: Collection<Lease>
  nodes: Collection<KubeNode>
  csrs: Collection<Csr>
  secrets: Collection<Secret>
  configMaps(namespace?: string): Collection<ConfigMap>
  /** Any other kind. */
  of<T extends Stored>(kind: Kind<T>): Collection<T>
}

/** The Secret that a ServiceAccount's token is bound to. */
export const boundSecretOf = (claims: JWTPayload | undefined) =>
  (claims?.['kubernetes.io'] as { secret?: { name: string; uid: string } } | undefined)?.secret

/** The same for the token of a pod. */
export const boundPodOf = (claims: JWTPayload | undefined) =>
  (claims?.['kubernetes.io'] as { pod?: { name: string; uid: string } } | undefined)?.pod

export interface ClusterOptions {
  name: string
  connection: Connection
  /** `caller` for the command line, which uses the admin's own credentials. */
  identity?: CredentialOwner
  /** False on Workers, where requests cannot wait on each other's promises. */
  shareReads?: boolean
}

export function createCluster({ name, connection, identity = 'service', shareReads = true }: ClusterOptions): Cluster {
  const clock = serverClock()
  const call = createClient(connection, identity, clock)
  const shared = shareReads ? coalescer() : unshared
  const of = <T extends Stored>(kind: Kind<T>) =>
    collection<T>(call, identity, { ...kind, pageSize: connection.pageSize })
  const namespaced = (apiVersion: string, kind: string, namespace = NAMESPACE) => ({
    apiVersion,
    kind,
    path: `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/namespaces/${namespace}/${kind.toLowerCase()}s`,
  })
  async function tokenClaims() {
    const { authorization = '' } = await connection.headers()
    try {
      return decodeJwt(authorization.replace(/^Bearer /, ''))
    } catch {
      return undefined
    }
  }
  const cluster: Cluster = {
    name,
    identity,
    call,
    now: clock.now,
    tokenClaims,
    async asService() {
      if (identity === 'service' || (await tokenClaims())?.sub === SERVICE_USER) return cluster
      const headers = async () => ({ ...(await connection.headers()), 'impersonate-user': SERVICE_USER })
      return createCluster({ name, connection: { ...connection, headers }, identity, shareReads })
    },
    shared,
    cache: cache(30 * SECOND, shared),
    grants: of(namespaced(API_VERSION, 'JoinGrant')),
    joins: of({
      ...namespaced(API_VERSION, 'NodeJoin'),
      beforeWrite: withJoinLabels,
      afterRead: (join: Join) => inCurrentForm(withoutManagedFields(join)),
    }),
    tokens: of(namespaced(API_VERSION, 'JoinToken')),
    machines: of(namespaced(API_VERSION, 'JoinMachine')),
    claims: of(namespaced('coordination.k8s.io/v1', 'Lease')),
    secrets: of(namespaced('v1', 'Secret')),
    configMaps: (namespace) => of(namespaced('v1', 'ConfigMap', namespace)),
    nodes: of({ apiVersion: 'v1', kind: 'Node', path: '/api/v1/nodes', afterRead: withoutManagedFields<KubeNode> }),
    csrs: of({
      apiVersion: 'certificates.k8s.io/v1',
      kind: 'CertificateSigningRequest',
      path: '/apis/certificates.k8s.io/v1/certificatesigningrequests',
    }),
    of,
  }
  return cluster
}
