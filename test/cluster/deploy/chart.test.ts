import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { CHART, helm, objectsIn, renderChart } from '../../lab/helm.ts'
import { CLI, jsonApi, run, simulatedMachine, startControlPlane, succeeded, waitFor } from '../../lab/index.ts'
import { isolated, metricsOf, startCommand } from '../runtimes/deploy.ts'

const image = { repository: 'registry.example.com/kubejoin' }
const BASE = { url: 'https://192.0.2.10:30443', image }
const INGRESS = {
  url: 'https://join.example.com',
  image,
  expose: 'Ingress',
  ingress: { trustedProxies: ['127.0.0.1'] },
}
const DEPLOYMENT = '/apis/apps/v1/namespaces/kubejoin/deployments/kubejoin'
let plane

const release = (command: string[], values?) => helm([...command, '--namespace=kube-system'], values, plane.kubeconfig)
const upgrade = (values) => release(['upgrade', '--install', 'kubejoin', CHART], values)
const cli = (...args) => run(process.execPath, [CLI, ...args], { env: { ...isolated(), KUBECONFIG: plane.kubeconfig } })
const get = (path) => succeeded(plane.api('GET', path))

async function passOf(grant) {
  await cli('grant', 'create', grant)
  return (await cli('user-data', grant, '--format', 'pass')).trim()
}

/** Runs the Deployment's arguments as its ServiceAccount. Only the listening addresses and the mount's path differ. */
async function runDeployment(tlsDirectory = '') {
  const { serviceAccountName, containers } = (await get(DEPLOYMENT)).spec.template.spec
  const token = (await plane.kubectl(['-n', 'kubejoin', 'create', 'token', serviceAccountName])).trim()
  const kubeconfig = {
    clusters: [{ name: 'c', cluster: { server: plane.server, 'certificate-authority-data': btoa(plane.ca) } }],
    users: [{ name: 'u', user: { token } }],
    contexts: [{ name: 'default', context: { cluster: 'c', user: 'u' } }],
  }
  const args = containers[0].args.map((arg) =>
    arg.replace(/listen=:\d+$/, 'listen=127.0.0.1:0').replace(containers[0].volumeMounts?.[0].mountPath, tlsDirectory),
  )
  const service = await startCommand(args, { KUBEJOIN_KUBECONFIG: JSON.stringify(kubeconfig) })
  onTestFinished(service.stop)
  return { ...service, container: containers[0] }
}

async function expectProbesAndJoin({ url, container }, ca, name) {
  const service = jsonApi(url, ca)
  for (const { httpGet } of [container.startupProbe, container.livenessProbe, container.readinessProbe]) {
    expect(new URL(url).protocol).toBe(`${httpGet.scheme.toLowerCase()}:`)
    expect((await service('GET', httpGet.path)).status).toBe(200)
  }
  await simulatedMachine({ service, server: plane.server, pass: await passOf(name), name }).join()
  expect((await get(`/api/v1/nodes/${name}`)).metadata.name).toBe(name)
}

beforeAll(async () => {
  plane = await startControlPlane()
  await upgrade(BASE)
})
afterAll(() => plane?.stop())

test("the chart's command line serves a join with the service's own CA, and metrics", async () => {
  const service = await runDeployment()
  const ca = atob((await get('/api/v1/namespaces/kubejoin/secrets/kubejoin-ca')).data['tls.crt'])
  await expectProbesAndJoin(service, ca, 'own-ca')
  expect(await metricsOf(service)).toContain('kubejoin_decisions_total{')
})

test('with tlsSecret, it serves that certificate', async () => {
  const dir = mkdtempSync(join(plane.dir, 'tls-'))
  for (const part of ['crt', 'key'])
    writeFileSync(join(dir, `tls.${part}`), readFileSync(join(plane.dir, `pki/apiserver.${part}`)))
  await upgrade({ ...BASE, tlsSecret: 'join-tls', urlCA: plane.ca })
  await expectProbesAndJoin(await runDeployment(dir), plane.ca, 'given-ca')
})

test('behind an Ingress, it serves plain HTTP', async () => {
  await upgrade(INGRESS)
  await expectProbesAndJoin(await runDeployment(), undefined, 'ingress')
})

test.each([
  ['NodePort', 'https://192.0.2.10:30444'],
  ['HostPort', 'https://192.0.2.10'],
  ['HostNetwork', 'https://[2001:db8::10]:8443'],
  ['LoadBalancer', 'https://join.example.com'],
  ['Ingress', 'https://join.example.com'],
])('the API server accepts every field of the output for %s', async (expose, url) => {
  const objects = await renderChart({ url, image: { ...image, pullSecrets: ['pull'] }, expose, tlsSecret: 'tls' })
  // Under other names, so that they are checked as new objects and not as changes to the release's.
  const items = objects
    .filter(({ metadata }) => metadata.labels['app.kubernetes.io/instance'])
    .map((object) => ({ ...object, metadata: { ...object.metadata, name: `${object.metadata.name}-new` } }))
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items })
  const created = await plane.kubectl(['create', '--dry-run=server', '--validate=strict', '-f', '-'], { input })
  expect(created).toContain('deployment.apps/kubejoin-new created')
})

test('an upgrade does not take control-plane-joins back while such a join has a token', async () => {
  await upgrade({ ...BASE, allow: ['control-plane-joins'] })
  const joins = '/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/nodejoins'
  const leases = '/apis/coordination.k8s.io/v1/namespaces/kubejoin/leases'
  const { metadata, spec } = (await get(joins)).items[0]
  const setStanding = (standing) =>
    succeeded(
      plane.api('PATCH', `${joins}/${metadata.name}`, {
        metadata: { labels: { 'kubejoin.internal/standing': standing } },
      }),
    )
  const turn = { name: 'control-plane', labels: { 'kubejoin.internal/join': metadata.name } }
  await succeeded(plane.api('POST', leases, { metadata: turn }))
  // kubejoin did not make this Lease, so it would keep the namespace from being uninstalled.
  onTestFinished(() => plane.api('DELETE', `${leases}/${turn.name}`))
  await setStanding('token')
  await expect(upgrade(BASE)).rejects.toThrow(`kubejoin grant pause ${spec.grant}`)
  await setStanding('trusted')
  await upgrade(BASE)
})

async function expectRestrictedPod(deployment, namespace) {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' }
  await succeeded(plane.api('PATCH', `/api/v1/namespaces/${namespace}`, { metadata: { labels } }))
  const create = (spec) =>
    plane.api('POST', `/api/v1/namespaces/${namespace}/pods?dryRun=All`, { metadata: { name: 'pod' }, spec })
  const { spec } = deployment.spec.template
  await expect.poll(async () => (await create({ ...spec, hostPID: true })).body.message).toContain('PodSecurity')
  await waitFor('the pod to be admitted', () => succeeded(create(spec)))
}

test('its pods meet the restricted Pod Security Standard', async () => {
  await expectRestrictedPod(await get(DEPLOYMENT), 'kubejoin')
})

test('an upgrade leaves user-data as it was, and a revoked grant revoked', async () => {
  await upgrade(INGRESS)
  await passOf('kept')
  const [before, pass] = [await cli('user-data', 'kept'), await passOf('revoked')]
  await cli('grant', 'revoke', 'revoked')
  await release(['upgrade', 'kubejoin', CHART, '--reset-then-reuse-values'], { replicas: 3 })

  expect(await cli('user-data', 'kept')).toBe(before)
  const { url } = await runDeployment()
  const machine = simulatedMachine({ service: jsonApi(url), server: plane.server, pass, name: 'late' })
  expect((await machine.requestToken()).body.code).toBe('grant_revoked')
})

test('on RKE2, the chart leaves out the policy that Windows Nodes cannot work with once there is one', async () => {
  const hasPolicy = async () => {
    await upgrade({ ...INGRESS, distribution: 'rke2' })
    return (await plane.kubectl(['get', 'validatingadmissionpolicies', '-o', 'name'])).includes('kubejoin-rke2-tokens')
  }
  expect(await hasPolicy()).toBe(true)
  const metadata = { name: 'windows', labels: { 'kubernetes.io/os': 'windows' } }
  await succeeded(plane.api('POST', '/api/v1/nodes', { metadata }))
  expect(await hasPolicy()).toBe(false)
})

test('user-data and evictions survive helm uninstall, a move to kubejoin install, and a move back', async () => {
  await upgrade(INGRESS)
  await passOf('moved')
  const before = await cli('user-data', 'moved')
  await cli('node', 'evict', 'ingress', '--yes')

  await release(['uninstall', 'kubejoin'])
  expect((await plane.api('GET', DEPLOYMENT)).status).toBe(404)
  await get('/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/kubejoin-evicted')
  const asNode = ['--as=system:node:ingress', '--as-group=system:nodes', '--validate=false']
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'ingress' } })
  await expect(plane.kubectl(['create', ...asNode, '-f', '-'], { input })).rejects.toThrow('evicted')
  await cli('install', '--url', INGRESS.url, '--url-ca', 'public')
  await release(['install', 'kubejoin', CHART, '--take-ownership', '--force-conflicts'], INGRESS)

  expect(await cli('user-data', 'moved')).toBe(before)
})

test('a release that takes over from up keeps its port and user-data, and takes back rights that it does not list', async () => {
  const url = 'https://192.0.2.5:8443'
  await release(['uninstall', 'kubejoin'])
  await cli(
    'install',
    '--url',
    url,
    '--url-ca',
    'service',
    '--allow',
    'serving-certificates',
    '--allow',
    'control-plane-joins',
  )
  await passOf('taken-over')
  const before = await cli('user-data', 'taken-over')
  const can = async (...what) =>
    (
      await plane.kubectl(['auth', 'can-i', '--as=system:serviceaccount:kubejoin:kubejoin', ...what]).catch(() => 'no')
    ).trim()
  const rights = () => Promise.all([can('list', 'services'), can('-n', 'kubejoin', 'create', 'pods')])
  const settings = async () => (await get('/api/v1/namespaces/kubejoin/configmaps/kubejoin')).data
  expect(await rights()).toEqual(['yes', 'yes'])

  await release(['install', 'kubejoin', CHART, '--take-ownership', '--force-conflicts'], { url, image })

  await get('/apis/apps/v1/namespaces/kubejoin/daemonsets/kubejoin')
  expect(await cli('user-data', 'taken-over')).toBe(before)
  await expect.poll(rights).toEqual(['no', 'no'])
  expect((await settings()).allow).toBe('')

  await release(['upgrade', 'kubejoin', CHART, '--force-conflicts'], INGRESS)
  expect(JSON.parse((await settings()).earlierUrls)).toEqual([{ url, urlCA: 'service' }])
  await upgrade({ ...INGRESS, forgetUrls: [url] })
  expect((await settings()).earlierUrls).toBe('')
})

test('kubejoin uninstall and then helm uninstall leave only what nodes need, and Helm can install again', async () => {
  await cli('uninstall', '--yes')
  await release(['uninstall', 'kubejoin'])
  const kinds = 'namespaces,crds,clusterroles,clusterrolebindings,roles,rolebindings,validatingadmissionpolicies'
  const left = async () =>
    (await plane.kubectl(['get', kinds, '--all-namespaces', '--output=name'])).match(/[^/]*kubejoin.*/g)
  await expect.poll(left, { interval: 1000 }).toEqual(Array(2).fill('kubejoin-certificate-renewal'))
  await upgrade(BASE)
})

test("the tunnel's manifests apply, and its restricted pods verify the API server with the cluster's CA", async () => {
  await plane.kubectl(['apply', '--validate=strict', '-k', join(CHART, '../../cloudflare-tunnel')])
  const deployment = await get('/apis/apps/v1/namespaces/kubejoin-tunnel/deployments/cloudflared')
  await expectRestrictedPod(deployment, 'kubejoin-tunnel')
  const policy = await get('/apis/networking.k8s.io/v1/namespaces/kubejoin-tunnel/networkpolicies/cloudflared')
  expect(policy.spec.podSelector.matchLabels).toEqual(deployment.spec.template.metadata.labels)

  const { containers, volumes } = deployment.spec.template.spec
  const volumeOf = (path) => {
    const mount = containers[0].volumeMounts.find(({ mountPath }) => mountPath === join(path, '..'))
    return volumes.find(({ name }) => name === mount.name)
  }
  const read = async (path) =>
    (await get(`/api/v1/namespaces/kubejoin-tunnel/configmaps/${volumeOf(path).configMap.name}`)).data[
      path.split('/').pop()
    ]
  const [config] = objectsIn(await read(containers[0].args[containers[0].args.indexOf('--config') + 1]))
  const { caPool, originServerName, access, noTLSVerify } = config.ingress[0].originRequest

  expect(volumeOf(config['credentials-file']).secret.secretName).toBe('cloudflared')
  expect([access.required, noTLSVerify]).toEqual([true, undefined])
  const asCloudflared = jsonApi(plane.server, await waitFor('the CA', () => read(caPool)))
  // Node takes the name to verify from this header.
  expect((await asCloudflared('GET', '/version', undefined, { headers: { host: originServerName } })).status).toBe(200)
})
