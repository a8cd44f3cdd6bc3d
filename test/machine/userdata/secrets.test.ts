import { afterAll, beforeAll, expect, test } from 'vitest'
import { parse } from 'yaml'
import {
  boot,
  loadPodImage,
  startControlPlane,
  startKubejoin,
  succeeded,
  waitFor,
  waitForReady,
} from '../../lab/index.ts'
import { serveRegistry } from '../host/registry.ts'
import { startProxy } from '../host/servers.ts'
import { leaveCluster } from '../host/site.ts'

const REGISTRY = `Zq7"x'$(id) \\é@:/%registry`
const MIRROR = 'Zq7-mirror-password'
const PROXY = 'Zq7-proxy.password'
const TOKEN = 'Zq7 two  words\n\tZq7-second-line\n'
const KEYTAB = Buffer.from('\x05\x02\0\xffuser=Zq7-in-a-file\r\n', 'latin1')

// Each notes its arguments, which any user of the machine could have read while it ran.
const WATCHED = ['awk', 'base64', 'curl', 'env', 'grep', 'sed', 'timeout', 'tr']
const watchers = Object.fromEntries(
  WATCHED.map((name) => [
    `/usr/local/sbin/${name}`,
    `#!/bin/sh\necho "$*" >>/root/arguments\nexec /usr/bin/${name} "$@"\n`,
  ]),
)

let plane, kubejoin, registry, mirror, proxy, machine
beforeAll(async () => {
  plane = await startControlPlane()
  kubejoin = await startKubejoin(plane)
  registry = await serveRegistry('198.51.100.1', `robot$ci:${REGISTRY}`)
  mirror = await serveRegistry('198.51.100.1', `cache:${MIRROR}`)
  proxy = await startProxy(PROXY)
  const metadata = { name: 'site' }
  const stringData = { registry: `${REGISTRY}\n`, mirror: MIRROR, proxy: PROXY, token: TOKEN }
  const secret = { metadata, stringData, data: { keytab: KEYTAB.toString('base64') } }
  await succeeded(plane.api('POST', '/api/v1/namespaces/kubejoin-secrets/secrets', secret))
})
afterAll(async () => {
  for (const part of [machine, proxy, mirror, registry, kubejoin, plane]) await part?.stop()
})

const from = (key) => ({ secretKeyRef: { name: 'site', key } })
const hostOf = ({ url }) => new URL(url).host
const logins = () => [
  { host: hostOf(registry), username: 'robot$ci', passwordFrom: from('registry') },
  { host: hostOf(mirror), username: 'cache', passwordFrom: from('mirror') },
]
const values = {
  env: [{ name: 'TOKEN', valueFrom: from('token') }],
  files: [{ path: '/etc/a b/keytab', contentFrom: from('keytab') }],
}

async function userDataOf(name: string, spec, format = 'cloud-config') {
  const grant = {
    apiVersion: 'kubejoin.internal/v1alpha1',
    kind: 'JoinGrant',
    metadata: { name },
    spec: { expiresAt: '2035-01-01', ...spec },
  }
  await kubejoin.cli(['grant', 'apply', '-f', '-'], { input: JSON.stringify(grant) })
  return kubejoin.cli(['user-data', name, '--format', format])
}

async function expectPull(nodeName: string, image: string) {
  const pods = '/api/v1/namespaces/default/pods'
  const containers = [{ name: 'main', image, imagePullPolicy: 'Always', command: ['true'] }]
  const spec = {
    nodeName,
    hostNetwork: true,
    restartPolicy: 'Never',
    tolerations: [{ operator: 'Exists' }],
    containers,
  }
  const { metadata } = await succeeded(plane.api('POST', pods, { metadata: { generateName: 'pull-' }, spec }))
  await waitFor(`a pod of ${image}`, async () => {
    const { status } = await succeeded(plane.api('GET', `${pods}/${metadata.name}`))
    if (status.phase !== 'Succeeded') throw new Error(JSON.stringify(status.containerStatuses))
    return true
  })
}

const NEEDLES = [
  'Zq7',
  ...[`robot$ci:${REGISTRY}`, `cache:${MIRROR}`].map((login) => Buffer.from(login).toString('base64')),
]
const filesWithValues = async () =>
  (
    await machine.exec(
      '/usr/bin/grep -rlsFf - /etc /root /tmp /var/log /var/lib/cloud /var/lib/kubejoin /run/cloud-init | sort',
      { input: NEEDLES.join('\n') },
    )
  ).stdout

async function expectNoValueShown(...texts: string[]) {
  const stored = await plane.kubectl(['get', 'kubejoin,events', '-n', 'kubejoin', '-o', 'yaml'])
  const shown = [...texts, stored, kubejoin.log(), await machine.run('journalctl -q -o cat')].join('\n')
  for (const needle of NEEDLES) expect(shown).not.toContain(needle)
}

test('a machine has no value while it waits for approval, and then pulls through a proxy from registries that demand passwords', async () => {
  const userData = await userDataOf('rack', {
    ...values,
    approval: 'manual',
    caCertificates: [registry.ca, mirror.ca],
    registries: logins(),
    registryMirrors: { 'registry.example.com': [mirror.url] },
    proxy: { url: proxy.url.replace(`:${PROXY}`, ''), passwordFrom: from('proxy') },
    preJoin: ['printf %s "$TOKEN" >/srv/token', 'hostname renamed'],
  })
  machine = await boot({ name: 'w1', userData, files: watchers })
  const [, code] = await waitFor('the code', async () => /--code (\w{4}-\w{4})/.exec(await machine.output()), {
    timeout: 300_000,
  })
  expect(await filesWithValues()).toBe('')

  await kubejoin.cli(['join', 'approve', 'w1', '--code', code])

  expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
  await waitForReady(plane, 'w1')
  await loadPodImage(machine)
  await expectPull('w1', `${hostOf(registry)}/private/app:1`)
  await expectPull('w1', 'registry.example.com/private/app:1')
  expect(await proxy.log()).toContain(`CONNECT ${hostOf(registry)}`)
  expect(await machine.read('/srv/token')).toBe(TOKEN)
  expect(await machine.run('base64 "/etc/a b/keytab"')).toBe(`${KEYTAB.toString('base64')}\n`)
  const holders = ['/etc/a b/keytab', '/etc/containerd/config.toml', '/etc/kubejoin/containerd-proxy.env']
  expect(await filesWithValues()).toBe(`${holders.join('\n')}\n`)
  expect(await machine.run(`stat -c %a "${holders.join('" "')}"`)).toBe('600\n'.repeat(3))
  expect(await machine.read('/root/arguments')).toContain('/v1/admissions')
  await expectNoValueShown(userData, await machine.output())
})

test('a command that prints values and fails is reported without them', async () => {
  await leaveCluster(machine)
  const print = 'echo before $TOKEN after; echo "$TOKEN"; cat "/etc/a b/keytab"; cut -d= -f2 "/etc/a b/keytab"; exit 3'
  const stub = await userDataOf('loud', { ...values, nodeName: 'loud', preJoin: [print] }, 'sh')

  const { stdout } = await machine.exec('sh -x 2>&1', { input: stub })

  expect(stdout).toMatch(/preJoin command 1 exited with status 3\nbefore \[redacted\].* after/)
  await expectNoValueShown(stdout)
})

test("with skipPrepare the runtime's settings stay, and the kubelet pulls with the password", async () => {
  await leaveCluster(machine)
  await machine.run("sed -i '/^ *auth = /d' /etc/containerd/config.toml && systemctl restart containerd")
  const stub = await userDataOf('baked', { nodeName: 'baked', skipPrepare: true, registries: logins() }, 'sh')

  expect((await machine.exec('sh 2>&1', { input: stub })).stdout).toContain('Node baked has joined')

  await expectPull('baked', `${hostOf(registry)}/private/app:2`)
  expect(
    await machine.run('stat -c %a /var/lib/kubelet/config.json; grep -c "auth =" /etc/containerd/config.toml || :'),
  ).toBe('600\n0\n')
})

// Each program is a stub that only gives its version, so the join fails soon after the file has been written.
test.each([
  ['CRI-O', 'kubeadm', '/etc/crio/kubejoin-auth.json', (text) => JSON.parse(text).auths, ({ auth }) => auth],
  ['RKE2', 'rke2', '/etc/rancher/rke2/registries.yaml', (text) => parse(text).configs, ({ auth }) => auth.auth],
  ['k0s', 'k0s', '/var/lib/k0s/kubelet/config.json', (text) => JSON.parse(text).auths, ({ auth }) => auth],
])('%s gets the credentials in a file that only root reads', async (_, distribution, path, byHost, loginOf) => {
  await leaveCluster(machine)
  const version = (await plane.api('GET', '/version')).body.gitVersion.replace(/[-+].*/, '')
  const stub = `#!/bin/sh\ncase $1 in *version) echo ${version}+${distribution} ;; *) exit 1 ;; esac\n`
  await machine.write({ '/usr/local/bin/crio': stub, '/usr/local/bin/rke2': stub, '/usr/local/bin/k0s': stub })
  await kubejoin.cli(['install', '--distribution', distribution, '--node-endpoint', '192.0.2.1:6443'])
  await kubejoin.stop()
  await kubejoin.serve()
  const own = distribution === 'kubeadm' ? { runtime: 'crio' } : { skipPrepare: true }
  const hub = { host: 'docker.io', username: 'cache', passwordFrom: from('mirror') }
  const spec = { ...own, nodeName: distribution, waitFor: '0', registries: [logins()[0], hub] }

  const { stdout } = await machine.exec('sh 2>&1', { input: await userDataOf(distribution, spec, 'sh') })

  expect((await machine.exec(`stat -c %a ${path}`)).stdout, stdout).toBe('600\n')
  const found = Object.entries(byHost(await machine.read(path))).map(([host, entry]) => [host, loginOf(entry)])
  const [, ofRegistry, ofHub] = NEEDLES
  expect(Object.fromEntries(found)).toMatchObject({
    [hostOf(registry)]: ofRegistry,
    'docker.io': ofHub,
    'registry-1.docker.io': ofHub,
  })
  await expectNoValueShown(stdout)
})
