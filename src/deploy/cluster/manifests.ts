// The service on a stock Node image. Its code is in ConfigMaps, which the service has no right to read or write.
import { gzipSync } from 'node:zlib'
import type { Manifest } from '../../kube/objects.ts'
import { hostOf, portOf } from '../../lib/addresses.ts'
import { sha256Hex } from '../../lib/certificates.ts'
import { CONFINED_CONTAINER, onNodesWith, SERVICE_POD, serviceContainer } from '../../manifests/workload.ts'
import { GROUP, NAMESPACE, OURS } from '../../model/names.ts'
import { DEPLOYMENT_LABEL, labelOf } from '../record.ts'
import { type Choices, pinned } from './options.ts'

export const DEPLOYMENT = { kind: 'cluster', name: 'kubejoin' } as const
export const SELECTOR = `${DEPLOYMENT_LABEL}=${labelOf(DEPLOYMENT)}`
export const CHOICES = `${GROUP}/choices`

const POD_LABELS = { 'app.kubernetes.io/name': 'kubejoin', [DEPLOYMENT_LABEL]: labelOf(DEPLOYMENT) }
const metadataOf = (name: string) => ({ name, namespace: NAMESPACE, labels: { ...POD_LABELS, ...OURS } })

/** A ConfigMap holds 1 MiB, and an apply sends it in base64. */
const PART_SIZE = 700 * 1024

export interface Code {
  /** Of the packed bundle. */
  sha256: string
  configMaps: Manifest[]
}

/** The names follow the contents, so an upgrade leaves the running pods' code as it is. */
export function packCode(bundle: Buffer): Code {
  const packed = gzipSync(bundle, { level: 9 })
  const sha256 = sha256Hex(packed)
  const configMaps = Array.from({ length: Math.ceil(packed.length / PART_SIZE) }, (_, part) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: metadataOf(`kubejoin-code-${sha256.slice(0, 12)}-${part}`),
    immutable: true,
    binaryData: { [`part-${part}`]: packed.subarray(part * PART_SIZE, (part + 1) * PART_SIZE).toString('base64') },
  }))
  return { sha256, configMaps }
}

const UNPACK = `const fs = require('node:fs')
const [, parts, sha256, from, to] = process.argv
const packed = Buffer.concat(Array.from({ length: Number(parts) }, (_, part) => fs.readFileSync(from + '/part-' + part)))
if (require('node:crypto').createHash('sha256').update(packed).digest('hex') === sha256) {
  fs.writeFileSync(to, require('node:zlib').gunzipSync(packed))
} else {
  console.error('The code is not what was deployed. Run: kubejoin deploy cluster')
  process.exitCode = 1
}`

export interface Workload {
  code: Code
  choices: Choices
  port: number
  nodeLabels: string[]
  /** Where nodes reach the API server. The `kubernetes` Service may be waiting for a network plugin. */
  nodeEndpoint?: string
}

export function podOf({ code, choices, port, nodeLabels, nodeEndpoint }: Workload) {
  const common = {
    image: pinned(choices.image),
    imagePullPolicy: 'IfNotPresent',
    resources: { requests: { cpu: '50m', memory: '128Mi' }, limits: { memory: '512Mi' } },
  }
  const program = '/app/kubejoin.mjs'
  const unpack = {
    ...common,
    ...CONFINED_CONTAINER,
    name: 'unpack',
    command: ['node', '-e', UNPACK, String(code.configMaps.length), code.sha256, '/packed', program],
    volumeMounts: [
      { name: 'packed', mountPath: '/packed', readOnly: true },
      { name: 'app', mountPath: '/app' },
    ],
  }
  const serve = {
    ...common,
    ...serviceContainer('HTTPS'),
    command: ['node', program],
    args: ['serve', `--listen=:${port}`, '--every-port'],
    env: nodeEndpoint
      ? [
          { name: 'KUBERNETES_SERVICE_HOST', value: hostOf(nodeEndpoint) },
          { name: 'KUBERNETES_SERVICE_PORT', value: String(portOf(nodeEndpoint)) },
        ]
      : [],
    ports: [{ name: 'api', containerPort: port, hostPort: port }],
    volumeMounts: [{ name: 'app', mountPath: '/app', readOnly: true }],
  }
  const sources = code.configMaps.map(({ metadata: { name } }) => ({ configMap: { name } }))
  return {
    ...SERVICE_POD,
    hostNetwork: true,
    // The cluster's own DNS may be waiting for a worker.
    dnsPolicy: 'Default',
    affinity: { nodeAffinity: onNodesWith(nodeLabels) },
    // A new cluster's nodes are tainted until they have a network plugin, or a cloud provider has seen them.
    tolerations: [{ operator: 'Exists' }],
    initContainers: [unpack],
    containers: [serve],
    volumes: [
      { name: 'packed', projected: { sources } },
      { name: 'app', emptyDir: {} },
    ],
  }
}

/** A DaemonSet, so that each control-plane node answers, whichever of them a name or a virtual address leads to. */
export const daemonSetOf = (workload: Workload): Manifest => ({
  apiVersion: 'apps/v1',
  kind: 'DaemonSet',
  metadata: { ...metadataOf(DEPLOYMENT.name), annotations: { [CHOICES]: JSON.stringify(workload.choices) } },
  spec: {
    selector: { matchLabels: POD_LABELS },
    // A pod whose port is taken looks ready until it exits, because the other program answers its probes.
    minReadySeconds: 10,
    template: { metadata: { labels: POD_LABELS }, spec: podOf(workload) },
  },
})
