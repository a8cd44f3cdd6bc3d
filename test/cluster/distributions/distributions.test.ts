import { gunzipSync } from 'node:zlib'
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { createApp } from '../../../src/api/app.ts'
import { bootstrapTokens } from '../../../src/cluster/bootstrap-tokens.ts'
import { createCluster } from '../../../src/cluster/cluster.ts'
import { DISTRIBUTIONS } from '../../../src/distributions/table.ts'
import { detectDistribution } from '../../../src/distributions/target.ts'
import { install } from '../../../src/install/install.ts'
import { sha256Hex } from '../../../src/lib/certificates.ts'
import { connect } from '../../../src/runtimes/node/connect.ts'
import { loadClusters } from '../../../src/runtimes/node/load-clusters.ts'
import { startControlPlane, startKubejoin, succeeded } from '../../lab/index.ts'

const CONTROL_PLANE = { 'node-role.kubernetes.io/control-plane': '' }
const MICROK8S = { 'microk8s.io/cluster': 'true' }
const CONFIG_MAPS = '/api/v1/namespaces/kube-system/configmaps'

let plane, kubejoin, serviceToken

const tokenOf = async (namespace, account) =>
  (await plane.kubectl(['-n', namespace, 'create', 'token', account])).trim()

beforeAll(async () => {
  plane = await startControlPlane({ layout: 'bare' })
  kubejoin = await startKubejoin(plane, { serve: false, installFlags: ['--node-endpoint', '192.0.2.10:6443'] })
  serviceToken = await tokenOf('kubejoin', 'kubejoin')
})
afterAll(() => plane?.stop())
afterEach(async () => {
  await succeeded(plane.api('DELETE', '/api/v1/nodes'))
  await succeeded(plane.api('DELETE', `${CONFIG_MAPS}?labelSelector=test`))
})

/** Detects with the service's own rights. The version is the one thing that the real server cannot be made to say. */
async function detect({ version = '', token = serviceToken } = {}) {
  const real = connect({
    context: 'lab',
    server: plane.server,
    ca: plane.ca,
    authorization: `Bearer ${token}`,
    actAs: {},
  })
  const fetch = async (url, init) =>
    version && url.endsWith('/version') ? Response.json({ gitVersion: version }) : real.fetch(url, init)
  return (await detectDistribution(createCluster({ name: 'lab', connection: { ...real, fetch } }))).name
}

const addNode = (name, labels, osImage = 'Ubuntu 24.04 LTS') =>
  succeeded(plane.api('POST', '/api/v1/nodes', { metadata: { name, labels }, status: { nodeInfo: { osImage } } }))
const addConfigMap = (name) => succeeded(plane.api('POST', CONFIG_MAPS, { metadata: { name, labels: { test: '' } } }))

test.each([
  ['v1.31.5+k3s1', 'k3s'],
  ['v1.31.5+rke2r1', 'rke2'],
  ['v1.33.2+k0s', 'k0s'],
  ['v1.33.2-eks-4f4795d', 'generic'],
])('version %s means %s', async (version, expected) => {
  expect(await detect({ version })).toBe(expected)
})

test('a Node with the MicroK8s label means MicroK8s', async () => {
  await addNode('one', MICROK8S)
  await expect.poll(detect).toBe('microk8s')
})

test('a worker cannot change the kind of a kubeadm cluster by what it says of itself', async () => {
  await addConfigMap('kubeadm-config')
  await addNode('control', CONTROL_PLANE)
  await addNode('worker', MICROK8S, 'Talos (v1.11.0)')
  await expect.poll(detect).toBe('kubeadm')
})

test("a Talos control plane means Talos, even with kubeadm's ConfigMap left from a migration", async () => {
  await addConfigMap('kubeadm-config')
  await addNode('control', CONTROL_PLANE, 'Talos (v1.11.0)')
  await expect.poll(detect).toBe('talos')
})

test('Talos is known by its ConfigMap before any Node has registered', async () => {
  await addConfigMap('kubeconfig-in-cluster')
  await expect.poll(detect).toBe('talos')
})

test('a cluster that refuses the reads is not taken for a generic one', async () => {
  await expect(detect({ token: await tokenOf('default', 'default') })).rejects.toThrow(
    /kubejoin install --distribution/,
  )
})

describe('with the distribution set', () => {
  const asService = ['--as', 'system:serviceaccount:kubejoin:kubejoin', '-n', 'kubejoin']
  const mayCreatePods = async () =>
    /^pods\s.*create/m.test(await plane.kubectl(['auth', 'can-i', '--list', ...asService]))
  const review = async (token) =>
    (await plane.api('POST', '/apis/authentication.k8s.io/v1/tokenreviews', { spec: { token } })).body.status.user

  /** Installs with these settings, and gives a new instance of the service. */
  async function serveAs(distribution) {
    const clusters = await loadClusters({ kubeconfig: plane.kubeconfig, identity: 'caller' })
    const { warnings } = await install(clusters[0], {
      settings: { url: kubejoin.url, distribution, nodeEndpoint: '192.0.2.10:6443' },
    })
    const app = createApp({ clusters, trustCaller: true, log() {} })
    const post = async (path, body, headers = {}): Promise<any> => {
      const init = {
        method: 'POST',
        body: JSON.stringify(body),
        headers: { 'content-type': 'application/json', ...headers },
      }
      return (await app.fetch(new Request(`${kubejoin.url}/v1${path}`, init))).json()
    }
    const admin = (path, body = {}) => post(`/clusters/default${path}`, body)
    const script = async (pass) => (await app.fetch(new Request(`${kubejoin.url}/v1/join/${pass}`))).text()
    async function join(name) {
      await admin('/grants', { name, spec: { expiresAt: new Date(Date.now() + 3_600_000).toISOString() } })
      const pass = (await admin(`/grants/${name}/user-data`, { format: 'pass' })).userData.trim()
      const request = { nodeName: name, machineKey: 'a'.repeat(64) }
      return { script: await script(pass), ...(await post('/joins', request, { authorization: `Bearer ${pass}` })) }
    }
    return { warnings: warnings.join('\n'), admin, script, join }
  }

  test('the setting wins over what the cluster looks like, until it is unset', async () => {
    await addConfigMap('kubeadm-config')
    expect(await (await serveAs('rke2')).join('set')).toMatchObject({
      distribution: 'rke2',
      endpoint: 'https://192.0.2.10:9345',
    })
    expect(await (await serveAs('')).join('unset')).toMatchObject({ distribution: 'kubeadm' })
    await expect(serveAs('k8s')).rejects.toThrow(/k3s, rke2, k0s, microk8s, talos, kubeadm, generic/)
  })

  test.each([
    ['generic', ['system:bootstrappers:kubejoin:classic']],
    ['k3s', ['system:bootstrappers:k3s:default-node-token']],
    ['rke2', ['system:bootstrappers:rke2:default-node-token']],
    ['talos', ['system:bootstrappers:nodes']],
    ['k0s', []],
  ])('a classic token on %s expires, and has the groups %j', async (distribution, groups) => {
    const { id } = await (await serveAs(distribution)).admin('/tokens')
    const { data } = await succeeded(plane.api('GET', `/api/v1/namespaces/kube-system/secrets/bootstrap-token-${id}`))
    expect(Date.parse(atob(data.expiration))).toBeGreaterThan(Date.now())
    await expect
      .poll(async () => (await review(`${id}.${atob(data['token-secret'])}`))?.groups?.sort())
      .toEqual(['system:authenticated', 'system:bootstrappers', ...groups])
  })

  test("a k3s token hashes the CA's own bytes, and its secret part authenticates", async () => {
    const [hash, bearer] = (await (await serveAs('k3s')).join('k3s')).token.split('::')
    expect(hash).toBe(`K10${sha256Hex(plane.ca)}`)
    await expect.poll(async () => (await review(bearer))?.groups).toContain('system:bootstrappers')
  })

  test("a k0s token names the nodes' address, although the service uses loopback", async () => {
    const { token } = await (await serveAs('k0s')).join('k0s')
    expect(plane.server).toContain('127.0.0.1')
    expect(parse(gunzipSync(Buffer.from(token, 'base64')).toString()).clusters[0].cluster.server).toBe(
      'https://192.0.2.10:6443',
    )
  })

  test('the right to create pods comes with MicroK8s and its warning, and goes with it', async () => {
    expect((await serveAs('microk8s')).warnings).toContain('as strong as cluster-admin')
    await expect.poll(mayCreatePods).toBe(true)
    await serveAs('k3s')
    await expect.poll(mayCreatePods).toBe(false)
  })

  test('Talos comes with a warning about upgrade-k8s, and takes k0s workers once install has added their profile', async () => {
    expect((await serveAs('talos')).warnings).toContain('talosctl upgrade-k8s')
    await kubejoin.cli(['grant', 'create', 'edge', '--node-software', 'k0s'])
    const pass = (await kubejoin.cli(['user-data', 'edge', '--format', 'pass'])).trim()
    expect(await (await serveAs('talos')).script(pass)).toContain('kubejoin install --set k0sWorkers=true')

    await kubejoin.cli(['install', '--set', 'k0sWorkers=true'])
    onTestFinished(() => kubejoin.cli(['install', '--set', 'k0sWorkers=']))
    expect(await (await serveAs('talos')).script(pass)).toContain('k0s_install worker')
  })

  test('the nodes of a generic cluster may renew their certificates, also after an uninstall', async () => {
    await serveAs('generic')
    await kubejoin.cli(['uninstall', '--yes'])
    const asNode = ['--as=system:node:one', '--as-group=system:nodes', '--as-group=system:authenticated']
    const renewal = ['create', 'certificatesigningrequests', '--subresource=selfnodeclient']
    expect(await plane.kubectl(['auth', 'can-i', ...renewal, ...asNode])).toBe('yes\n')
    expect(await plane.kubectl(['get', 'clusterroles', '-o', 'name'])).not.toContain('kubejoin-classic-tokens')
  })

  test('a new distribution needs only its line in the table', async () => {
    const hooks = ['software_install', 'software_write_settings', 'software_reset', 'software_join']
    const functions = hooks.map((hook) => `${hook}() { novelet ${hook}; }`).join('\n')
    const software = {
      name: 'novelet',
      usesCsr: true,
      modules: [`# module: novelet\n# defines: ${hooks.join(' ')}\n${functions}`],
      resident: [],
      upgrade: { ownTool: 'novelet upgrade' },
      takes: {},
      render: () => ({}),
      credential: ({ id, secret }, { endpoint }) => ({ token: `novel/${id}.${secret}`, endpoint }),
    }
    DISTRIBUTIONS.unshift({
      name: 'novel',
      detect: async (cluster) => Boolean(await cluster.configMaps('kube-system').get('novel')),
      software: [software],
      tokens: bootstrapTokens,
      classic: { groups: ['system:bootstrappers:novel'], signing: false, command: ({ token }) => `novelet ${token}` },
    })
    onTestFinished(() => void DISTRIBUTIONS.shift())
    await addConfigMap('novel')
    const service = await serveAs('')

    const { script, distribution, token } = await service.join('novel')
    expect([distribution, script]).toEqual(['novel', expect.stringContaining(functions)])
    await expect.poll(() => review(token.replace('novel/', ''))).toHaveProperty('username')
    expect((await service.admin('/tokens')).command).toMatch(/^novelet novel\//)
  })
})
