import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { runPod, startControlPlane, startKubejoin, waitFor, waitForReady } from '../../lab/index.ts'
import {
  applyGrant,
  bootstrapTokens,
  bootWithGrant,
  expectNodeOptions,
  joinOf,
  labVersion,
  NODE_OPTIONS,
  prepareForK0s,
} from '../stand-ins/joining.ts'
import { ARCH, standIn, startReleaseMirror, startSupervisor } from '../stand-ins/servers.ts'

const registryMirrors = { 'docker.io': ['https://mirror.example.com'] }

let plane, mirror, version, common

beforeAll(async () => {
  plane = await startControlPlane({ layout: 'bare' })
  mirror = await startReleaseMirror()
  version = await labVersion()
  common = { ...NODE_OPTIONS, releaseMirror: mirror.url, caCertificates: [mirror.ca], registryMirrors }
})
afterAll(() => {
  mirror?.stop()
  return plane?.stop()
})

async function serveAs(distribution, nodeEndpoint = '192.0.2.1:6443') {
  const installFlags = ['--distribution', distribution, '--node-endpoint', nodeEndpoint]
  const kubejoin = await startKubejoin(plane, { installFlags })
  onTestFinished(kubejoin.stop)
  return kubejoin
}

async function expectToSurviveReboot(machine) {
  await machine.reboot()
  await machine.waitForCloudInit()
  expect(await runPod(plane, machine, 'echo back')).toBe('back\n')
}

test('k3s: each fault is named, the token lasts until the Node exists, and the Node outlives it', async () => {
  const release = `${version}+k3s1`
  const program = standIn('agent.py', release)
  const file = ARCH === 'amd64' ? 'k3s' : 'k3s-arm64'
  const path = mirror.publish('k3s-io/k3s', release, file, program, `sha256sum-${ARCH}.txt`)
  // A real k3s server has the API and the supervisor on one port; here the API server has taken 6443.
  const supervisor = startSupervisor(plane, 'k3s', 7443)
  const spec = { ...common, softwareVersion: release, nodeExternalIP: { interface: 'eth0' } }
  const files = {
    '/etc/systemd/system/k3s-agent.service.d/lab.conf': '[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestartSec=0.2\n',
  }

  mirror.files.set(path, `${program}# damaged`)
  const machine = await bootWithGrant(await serveAs('k3s', '192.0.2.1:7443'), 'k3s-1', spec, { files })
  expect(await machine.finished()).toMatch(/step install failed: k3s\S* does not have the SHA-256 checksum/)
  expect((await machine.exec('ls /usr/local/bin/k3s')).status).not.toBe(0)
  expect(await joinOf(plane, 'k3s-1')).not.toHaveProperty('token')
  mirror.files.set(path, program)

  supervisor.passwords.set('k3s-1', 'of an earlier machine')
  expect(await machine.runAgain({ ...spec, waitFor: '0' })).toMatch(
    /join failed: .* delete secret k3s-1.node-password.k3s/,
  )
  await machine.run('systemctl stop k3s-agent')
  supervisor.passwords.clear()

  expect(await machine.runAgain({ ...spec, kubeletArgs: { 'no-such-flag': '1' } })).toMatch(
    /keeps exiting[\s\S]*no-such-flag/,
  )
  await machine.run('systemctl stop k3s-agent')
  expect(await bootstrapTokens(plane)).toBe('')

  // The agent restarts when it has its certificate but no Node, and so needs its token again.
  Object.assign(supervisor, { ready: false, admitted: [] })
  const running = machine.runAgain(spec)
  await waitFor('a certificate', () => supervisor.admitted.length === 1, { timeout: 200_000 })
  await machine.run('systemctl restart --no-block k3s-agent')
  await waitFor('another certificate', () => supervisor.admitted.length === 2)
  const { token, failure } = await joinOf(plane, 'k3s-1')
  const { id } = token
  expect(await bootstrapTokens(plane), failure).toContain(id)
  supervisor.ready = true
  const output = await running

  expect(output).toContain('Node k3s-1 has joined')
  expectNodeOptions(await waitForReady(plane, machine))
  expect(supervisor.admitted).toEqual([`system:bootstrap:${id}`, `system:bootstrap:${id}`])
  expect(await joinOf(plane, 'k3s-1')).toMatchObject({ state: 'joined', pinned: false })
  expect(await bootstrapTokens(plane)).toBe('')
  expect(mirror.asked.filter((url) => url.endsWith(file))).toHaveLength(2)
  const configFile = '/etc/rancher/k3s/config.yaml.d/50-kubejoin.yaml'
  const config = parse(await machine.read(configFile))
  expect(config).toMatchObject({ 'flannel-iface': 'eth1', 'node-external-ip': '198.51.100.15' })
  expect(await machine.run(`stat -c %a ${configFile}`)).toBe('600\n')
  expect(output).not.toContain(config.token.slice(-16))
  await expectToSurviveReboot(machine)
})

test("RKE2: the agent registers at port 9345, keeps the machine's own settings, and can join again", async () => {
  const release = `${version}+rke2r1`
  await mirror.publishRke2(release)
  const supervisor = startSupervisor(plane, 'rke2', 9345)
  const kubejoin = await serveAs('rke2')
  const own = {
    '/etc/rancher/rke2/config.yaml': 'node-label: [example.com/image=baked]\n',
    '/etc/NetworkManager/NetworkManager.conf': '[main]\n',
  }
  const machine = await bootWithGrant(kubejoin, 'rke2-1', { ...common, softwareVersion: release }, { files: own })

  expect(await machine.finished()).toContain('Node rke2-1 has joined')
  const node = await waitForReady(plane, machine)
  expectNodeOptions(node)
  expect(node.metadata.labels['example.com/image']).toBe('baked')
  expect(supervisor.admitted).toHaveLength(1)
  expect(await machine.read('/etc/NetworkManager/conf.d/kubejoin-rke2.conf')).toMatch(/unmanaged-devices\+=.*:cali\*/)
  expect(await machine.run('systemctl show -P FragmentPath rke2-agent')).toContain('/usr/local/lib/')
  expect(parse(await machine.read('/etc/rancher/rke2/registries.yaml'))).toEqual({
    mirrors: { 'docker.io': { endpoint: registryMirrors['docker.io'] } },
  })

  // The manual's way back for an agent whose Node was deleted, with an image that is too new and then one that is right.
  await machine.run('systemctl stop rke2-agent && rm /var/lib/rancher/rke2/agent/client-kubelet.crt')
  await plane.kubectl(['delete', 'node', 'rke2-1'])
  await machine.write({ '/usr/local/bin/rke2': standIn('agent.py', 'v1.35.0+rke2r1') })
  expect(await machine.runAgain({ ...common, skipPrepare: true })).toContain('rke2 is v1.35.0+rke2r1, newer than')
  await machine.write({ '/usr/local/bin/rke2': standIn('agent.py', release) })
  expect(await machine.runAgain()).toContain('Node rke2-1 has joined')
  expect(new Set(supervisor.admitted).size).toBe(2)
})

test("k0s: the token, decoded, bootstraps a real kubelet, with the first build of the cluster's version", async () => {
  mirror.publishK0s(`${version}+k0s.0`)
  const { addProfile } = await prepareForK0s(plane)
  const kubejoin = await serveAs('k0s')
  const machine = await bootWithGrant(kubejoin, 'k0s-1', { ...common, labels: {} })
  expect(await machine.finished()).toMatch(/keeps exiting: .*"worker-config-default-1.34" not found/)
  await machine.run('systemctl stop k0sworker')

  // It has its certificate by now, and still takes what has changed in the grant.
  await addProfile()
  expect(await machine.runAgain(common)).toContain('Node k0s-1 has joined')

  expectNodeOptions(await waitForReady(plane, machine))
  expect(await joinOf(plane, 'k0s-1')).toMatchObject({ state: 'joined', pinned: false })
  expect(await bootstrapTokens(plane)).toBe('')
  expect(await machine.read('/etc/k0s/containerd.d/certs.d/docker.io/hosts.toml')).toContain('mirror.example.com')
  await expectToSurviveReboot(machine)

  // As early in a boot, when k0s has not yet written its CA under /run.
  await machine.run('systemctl stop k0sworker && rm -r /run/k0s /var/lib/kubejoin')
  await machine.run('systemd-run --on-active=5 --timer-property=AccuracySec=1s systemctl start k0sworker')
  expect(await machine.runAgain()).toContain('this machine has already joined')

  await machine.run('mount --bind /bin/false /usr/bin/kubelet; kill $(pidof kubelet)')
  await expect.poll(async () => (await machine.exec('kubejoin-node status')).stdout).toMatch(/FAULT k0s: .*its kubelet/)

  await machine.run('umount /usr/bin/kubelet; kubejoin-reset')
  const check = async (releaseMirror: string) => {
    const input = await applyGrant(kubejoin, 'k0s-1', { ...common, releaseMirror })
    return JSON.parse((await machine.exec('KUBEJOIN_DRY_RUN=1 KUBEJOIN_OUTPUT=json sh', { input })).stdout).faults
  }
  await machine.run('rm /usr/local/bin/k0s')
  expect(await check(`${mirror.url}/typo`)).toContainEqual({
    check: 'programs',
    message: expect.stringContaining('404'),
  })
  expect((await check(mirror.url)).map(({ check }) => check)).not.toContain('programs')

  await machine.write({ '/var/lib/k0s/pki/ca.key': 'a controller' })
  const refusal = 'of a control plane, and the grant is for workers'
  expect(await check(mirror.url)).toContainEqual({ check: 'earlier-join', message: expect.stringContaining(refusal) })
  expect(await machine.runAgain()).toContain(refusal)
})
