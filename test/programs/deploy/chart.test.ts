import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { generatedFiles } from '../../../scripts/chart/files.ts'
import { packCode, podOf } from '../../../src/deploy/cluster/manifests.ts'
import { controlPlaneLabelsOf } from '../../../src/distributions/control-plane.ts'
import { DISTRIBUTIONS } from '../../../src/distributions/table.ts'
import { printableManifests } from '../../../src/install/install.ts'
import { manifestsFor } from '../../../src/install/manifests.ts'
import { CAPABILITY_NAMES } from '../../../src/manifests/capabilities.ts'
import { CHART, helm, renderChart } from '../../lab/helm.ts'

const url = 'https://join.example.com:30443'
const BASE = { url, image: { repository: 'registry.example.com/kubejoin' } }
const CA = readFileSync(new URL('../../vectors/ca-single.pem', import.meta.url), 'utf8')

const find = (objects, kind) => objects.find((object) => object.kind === kind)

const withoutEmpty = (record) => Object.fromEntries(Object.entries(record).filter(([, value]) => value !== ''))

function comparable(objects) {
  // The chart's empty roles and settings only stand in the place of what `install` may have left.
  const text = JSON.stringify(objects, (key, value) => (key === 'data' ? withoutEmpty(value) : value))
  const entries = JSON.parse(text)
    .filter(({ rules }) => rules?.length !== 0)
    .map(({ metadata: { annotations, ...metadata }, ...rest }) => {
      const { 'helm.sh/resource-policy': _, ...others } = annotations ?? {}
      return [`${rest.kind}/${metadata.namespace}/${metadata.name}`, { ...rest, metadata, annotations: others }]
    })
  expect(new Set(entries.map(([key]) => key)).size).toBe(entries.length)
  return Object.fromEntries(entries)
}

test('the generated files are current (if not, run: npm run generate)', () => {
  const files = generatedFiles()
  const stale = Object.keys(files).filter((path) => readFileSync(join(CHART, path), 'utf8') !== files[path])
  const left = readdirSync(join(CHART, 'templates/generated')).filter((name) => !files[`templates/generated/${name}`])
  expect([...stale, ...left]).toEqual([])
})

test('helm lint has no complaint', async () => {
  expect(await helm(['lint', '--strict', '--kube-version=v1.34.3', CHART], BASE)).toContain('0 chart(s) failed')
})

test.each([
  ...DISTRIBUTIONS.map(({ name }) => [name, 'v1.34.3', {}]),
  ['k0s', 'v1.31.2+k0s', {}],
  ['talos', 'v1.33.0', { k0sWorkers: 'true' }],
  ['microk8s', 'v1.32.1', { microk8sImage: 'registry.example.com/busybox:1', microk8sAgentPort: '25001' }],
  ['rke2', 'v1.34.3+rke2r1', { rke2ControllerTokens: 'allow' }],
  ['kubeadm', 'v1.29.9', {}],
])('for %s %s with %j, the chart holds what install applies', async (name, kubernetesVersion, settings) => {
  const unconfined = kubernetesVersion.startsWith('v1.29')
  const values = { url, serve: false, distribution: name, settings, allowUnconfined: unconfined }
  const installed = manifestsFor({
    settings: { url, distribution: name, ...settings, ...(unconfined && { allowUnconfined: 'true' }) },
    distribution: DISTRIBUTIONS.find((one) => one.name === name),
    kubernetesVersion,
    unconfined,
  })
  expect(comparable(await renderChart(values, kubernetesVersion))).toEqual(comparable(installed))
})

test.each([...CAPABILITY_NAMES.map((name) => [[name]]), [CAPABILITY_NAMES.toReversed()]])(
  'with allow=%j, the chart holds what install applies',
  async (allow) => {
    const installed = printableManifests({ settings: { url }, allow })
    expect(comparable(installed)).not.toEqual(comparable(printableManifests({ settings: { url } })))
    expect(comparable(await renderChart({ url, serve: false, allow }))).toEqual(comparable(installed))
  },
)

test("the chart has RKE2's policy on a cluster of that kind, even if no value names the distribution", async () => {
  const names = async (version) => (await renderChart(BASE, version)).map(({ metadata }) => metadata.name)
  expect(await names('v1.34.3+rke2r1')).toContain('kubejoin-rke2-tokens')
  expect(await names('v1.34.3+k3s1')).not.toContain('kubejoin-rke2-tokens')
})

test('with single sign-on and no console, the chart holds what install applies', async () => {
  const sso = { adminIssuer: 'https://login.example.com/realms/a', adminAudience: 'kubejoin', adminUserPrefix: '-' }
  expect(comparable(await renderChart({ url, serve: false, console: false, ...sso }))).toEqual(
    comparable(printableManifests({ settings: { url, console: 'off', ...sso } })),
  )
})

test("only on MicroK8s does a label that any kubelet may set attract the service's pods", async () => {
  const affinity = async (distribution) =>
    JSON.stringify(find(await renderChart({ ...BASE, distribution }), 'Deployment').spec.template.spec.affinity)
  expect(await affinity('')).not.toContain('microk8s')
  expect(await affinity('microk8s')).toContain('node.kubernetes.io/microk8s-controlplane')
})

test('by default two probed replicas run on control-plane nodes, and need no cluster DNS', async () => {
  const { replicas, template } = find(await renderChart(BASE), 'Deployment').spec
  const key = 'node-role.kubernetes.io/control-plane'
  expect(replicas).toBe(2)
  expect(template.spec).toMatchObject({ dnsPolicy: 'Default', securityContext: { runAsNonRoot: true } })
  expect(template.spec.tolerations).toContainEqual({ key, operator: 'Exists' })
  expect(
    template.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms,
  ).toContainEqual({
    matchExpressions: [{ key, operator: 'Exists' }],
  })
  expect(template.spec.containers[0]).toMatchObject({
    securityContext: { readOnlyRootFilesystem: true },
    livenessProbe: { httpGet: { path: '/healthz' } },
    readinessProbe: { httpGet: { path: '/readyz' } },
  })
})

test("with up's port, the chart runs the pod that deploy cluster does, apart from where its code comes from", async () => {
  const objects = await renderChart({ ...BASE, url: 'https://192.0.2.5:8443', metrics: { enabled: false } })
  const { initContainers, volumes, tolerations, containers, ...pod } = podOf({
    code: packCode(Buffer.from('')),
    choices: {},
    port: 8443,
    nodeLabels: controlPlaneLabelsOf('kubeadm'),
  })
  const { image, command, volumeMounts, ...container } = containers[0]
  expect(find(objects, 'DaemonSet').spec.template.spec).toMatchObject({ ...pod, containers: [container] })
  expect(find(objects, 'Service').spec.type).toBe('ClusterIP')
})

test("an Ingress asks for no access log, where a pass would be, beside the admin's own annotations", async () => {
  const values = { url: 'https://join.example.com', expose: 'Ingress', ingress: { annotations: { own: 'kept' } } }
  expect(find(await renderChart({ ...BASE, ...values }), 'Ingress').metadata.annotations).toEqual({
    'nginx.ingress.kubernetes.io/enable-access-log': 'false',
    own: 'kept',
  })
})

test('a key in the same file as urlCA does not reach the settings', async () => {
  const urlCA = `\ufeff-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n${CA}`.replaceAll('\n', '\r\n')
  expect(find(await renderChart({ ...BASE, tlsSecret: 'tls', urlCA }), 'ConfigMap').data.urlCA).toBe(CA)
})

test.each([
  ['no url', { url: '' }, /url is not set/],
  ['plain http', { url: 'http://join.example.com:30443' }, /'\/url'/],
  ['no image', { image: {} }, /Build the Dockerfile/],
  ['a misspelt value', { replica: 3 }, /'replica' not allowed/],
  ['a misspelt capability', { allow: ['any-token'] }, /'\/allow\/0'/],
  ['an issuer with no audience', { adminIssuer: 'https://login.example.com' }, /needs adminAudience/],
  ['a system: prefix', { adminGroupsPrefix: 'system:' }, /must not begin with system:/],
  ['a NodePort of 443', { url: 'https://join.example.com' }, /30000 to 32767/],
  ['a pod on every worker', { url: 'https://192.0.2.5:8443', controlPlaneOnly: false }, /Give a nodeSelector/],
  ['a path that nothing serves', { url: `${url}/join` }, /Leave the path out/],
  ['an Ingress for an IP address', { expose: 'Ingress', url: 'https://192.0.2.10' }, /DNS name/],
  ["a low port on the host's network", { expose: 'HostNetwork', port: 443 }, /expose=HostPort/],
  ['public trust in its own certificate', { urlCA: 'public' }, /would not trust/],
  ["another's CA for its own certificate", { urlCA: CA }, /would not trust/],
  ["a file's name for urlCA", { tlsSecret: 'tls', urlCA: 'ca.pem' }, /--set-file/],
  ["another distribution's setting", { settings: { k0sWorkers: 'true' } }, /no setting k0sWorkers/],
  ['a cluster without admission policies', {}, /allowUnconfined=true/, 'v1.29.9'],
])('%s is refused', async (_, values, message, version = undefined) => {
  await expect(renderChart({ ...BASE, ...values }, version)).rejects.toThrow(message)
})
