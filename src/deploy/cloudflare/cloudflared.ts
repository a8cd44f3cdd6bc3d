// cloudflared in the cluster. Its pod is the one of infra/cloudflare-tunnel, with a token in place of the files.
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { V1Deployment } from '@kubernetes/client-node/dist/gen/models/V1Deployment.js'
import { parseAllDocuments } from 'yaml'
import type { Cluster } from '../../cluster/cluster.ts'
import { podsIn } from '../../cluster/pods.ts'
import { clearNamespace, namespacesOf, surveyNamespace, waitForDeletion } from '../../install/namespaces.ts'
import { applyObject, pathOf, waitUntil } from '../../install/objects.ts'
import type { Manifest } from '../../kube/objects.ts'
import { sha256Hex } from '../../lib/certificates.ts'
import { Problem } from '../../lib/problems.ts'
import { MINUTE } from '../../lib/time.ts'
import type { Progress } from '../platform.ts'
import { DEPLOYMENT_LABEL, labelOf } from '../record.ts'
import { isOurPolicy } from './network-policy.ts'

export interface Connector {
  /** The deployment's name. */
  name: string
  token: string
  /** True while no node is ready, as before a network plugin is installed. A pod of its own network could not start. */
  hostNetwork: boolean
  /** The NetworkPolicy, unless the admin has their own. */
  policy?: Manifest
}

const METRICS_PORT = 20241
const ROLLOUT_WITHIN = 3 * MINUTE

export const namespaceOf = (deployment: string) => `${deployment}-cloudflared`
const ownLabel = (name: string) => labelOf({ kind: 'cloudflare', name })

/** Checks that the cluster can run cloudflared, and says how. */
export async function planConnector(cluster: Cluster, name: string): Promise<Pick<Connector, 'hostNetwork'>> {
  const namespace = await namespacesOf(cluster).get(namespaceOf(name))
  if (namespace && namespace.metadata.labels?.[DEPLOYMENT_LABEL] !== ownLabel(name))
    throw new Problem('conflict', `Namespace ${namespaceOf(name)} belongs to something else. Give another --name.`)
  let hasNodes = false
  for await (const { status } of cluster.nodes.each()) {
    if (status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True'))
      return { hostNetwork: false }
    hasNodes = true
  }
  if (hasNodes) return { hostNetwork: true }
  throw new Problem(
    'unsupported_cluster',
    'This cluster has no node that could run cloudflared, not even in its control plane. Run a tunnel on a host that reaches the API server, and give --tunnel ID and --api-server URL.',
  )
}

const checksum = (text: string) => sha256Hex(text).slice(0, 16)

async function manifestsOf({ name, token, hostNetwork, policy }: Connector, dist: string): Promise<Manifest[]> {
  const documents = parseAllDocuments(await readFile(join(dist, 'cloudflare/cloudflared.yaml'), 'utf8'))
  const { spec } = documents
    .map((one) => one.toJS())
    .find(({ kind }) => kind === 'Deployment') as Required<V1Deployment>
  const { metadata, spec: pod } = spec.template
  const namespace = namespaceOf(name)
  const listener = hostNetwork ? '127.0.0.1' : undefined
  const httpGet = { path: '/ready', port: METRICS_PORT, host: listener }
  const containers = pod?.containers.map((container) => ({
    ...container,
    // Workers VPC works only over QUIC.
    args: [
      'tunnel',
      '--no-autoupdate',
      '--protocol',
      'quic',
      '--metrics',
      `${listener ?? '0.0.0.0'}:${METRICS_PORT}`,
      'run',
    ],
    env: [{ name: 'TUNNEL_TOKEN', valueFrom: { secretKeyRef: { name: 'cloudflared', key: 'token' } } }],
    ports: [{ name: 'metrics', containerPort: METRICS_PORT }],
    readinessProbe: { ...container.readinessProbe, httpGet },
    livenessProbe: { ...container.livenessProbe, httpGet },
    volumeMounts: undefined,
  }))
  const notReady = hostNetwork ? [{ key: 'node.kubernetes.io/not-ready', operator: 'Exists' }] : []
  const labels = {
    [DEPLOYMENT_LABEL]: ownLabel(name),
    'pod-security.kubernetes.io/enforce': hostNetwork ? 'privileged' : 'restricted',
  }
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } },
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'cloudflared', namespace }, data: { token: btoa(token) } },
    ...(policy ? [policy] : []),
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'cloudflared', namespace },
      spec: {
        ...spec,
        // Two pods on one host's network would want the same port.
        replicas: hostNetwork ? 1 : spec.replicas,
        strategy: {
          rollingUpdate: hostNetwork ? { maxSurge: 0, maxUnavailable: 1 } : { maxSurge: 1, maxUnavailable: 0 },
        },
        template: {
          // A new token restarts the pods. So does a new policy, which would not be tried on connections that are open.
          metadata: {
            ...metadata,
            annotations: {
              'checksum/token': checksum(token),
              'checksum/policy': checksum(JSON.stringify(policy ?? '')),
            },
          },
          spec: {
            ...pod,
            hostNetwork,
            // The cluster's own DNS may be waiting for a worker.
            dnsPolicy: 'Default',
            tolerations: [...(pod?.tolerations ?? []), ...notReady],
            containers,
            volumes: undefined,
          },
        },
      },
    },
  ]
}

export async function runConnector(cluster: Cluster, connector: Connector, dist: string): Promise<void> {
  await waitForDeletion(cluster, namespaceOf(connector.name))
  for (const manifest of await manifestsOf(connector, dist)) await applyObject(cluster, manifest)
}

/** Throws while pods of an earlier run are left, because the service may be working only through those. */
export async function waitForRollout(cluster: Cluster, name: string): Promise<void> {
  const namespace = namespaceOf(name)
  const path = pathOf({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'cloudflared', namespace } })
  async function isRolledOut() {
    const { metadata, status } = (await cluster.call<V1Deployment>({ method: 'GET', path })).body
    if (!status?.replicas) return true
    return status.observedGeneration === metadata?.generation && status.replicas === status.updatedReplicas
  }
  const fix = `See why with "kubectl -n ${namespace} describe pods", and run this again.`
  await waitUntil("cloudflared's new pods to replace the old ones", isRolledOut, fix, ROLLOUT_WITHIN)
}

/** It waits for the pods to go, because a tunnel cannot be deleted while they are connected. */
export async function removeConnector(cluster: Cluster, name: string, progress: Progress): Promise<void> {
  const namespace = namespaceOf(name)
  if ((await namespacesOf(cluster).get(namespace))?.metadata.labels?.[DEPLOYMENT_LABEL] !== ownLabel(name)) return
  const survey = await surveyNamespace(cluster, namespace, {
    madeNamespace: () => true,
    made: (object) =>
      object.metadata.name === 'cloudflared' &&
      (object.kind === 'NetworkPolicy' ? isOurPolicy(object) : ['Secret', 'Deployment'].includes(object.kind)),
  })
  if (!survey) return
  await clearNamespace(cluster, survey)
  if (!survey.keptBecause) return
  progress.warn(`Namespace ${namespace} stays, because ${survey.keptBecause}.`)
  await waitUntil(
    "cloudflared's pods to go",
    async () => (await podsIn(cluster, namespace).list({ labels: 'app.kubernetes.io/name=cloudflared' })).length === 0,
    `See what holds them up with "kubectl -n ${namespace} describe pods", and run this again.`,
  )
}
