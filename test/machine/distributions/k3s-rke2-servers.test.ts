import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { NO_KUBELETS, startControlPlane, startKubejoin, succeeded, waitForReady } from '../../lab/index.ts'
import { expectRefusal } from '../host/reset.ts'
import { bootWithGrant, expectNodeOptions, joinOf, labVersion, NODE_OPTIONS } from '../stand-ins/joining.ts'
import { ARCH, SERVER_PASSWORD, standIn, startReleaseMirror, startSupervisor } from '../stand-ins/servers.ts'

const ROLE = 'node-role.kubernetes.io/control-plane'
const DISTRIBUTIONS = [
  {
    program: 'k3s',
    mark: 'k3s1',
    unit: 'k3s',
    port: 7443,
    endpoint: '192.0.2.1:7443',
    network: ['flannel-backend', 'none'],
  },
  {
    program: 'rke2',
    mark: 'rke2r1',
    unit: 'rke2-server',
    port: 9345,
    endpoint: '192.0.2.1:6443',
    network: ['cni', 'cilium'],
  },
]

let plane, mirror, version

beforeAll(async () => {
  plane = await startControlPlane({ ...NO_KUBELETS, layout: 'bare' })
  mirror = await startReleaseMirror()
  version = await labVersion()
  const file = ARCH === 'amd64' ? 'k3s' : 'k3s-arm64'
  mirror.publish('k3s-io/k3s', `${version}+k3s1`, file, standIn('agent.py', `${version}+k3s1`), `sha256sum-${ARCH}.txt`)
  await mirror.publishRke2(`${version}+rke2r1`)
})
afterAll(() => {
  mirror?.stop()
  return plane?.stop()
})

/** Does to a Node what a server does to its own, with rights that the stand-in lacks. */
async function markAsServer(name: string, ...conditions: string[]) {
  const patch = (path, body) =>
    plane.kubectl(['patch', 'node', name, ...path, '--type=strategic', '-p', JSON.stringify(body)])
  await patch([], { metadata: { labels: { [ROLE]: 'true', 'node-role.kubernetes.io/etcd': 'true' } } })
  if (conditions.length > 0)
    await patch(['--subresource=status'], {
      status: { conditions: conditions.map((type) => ({ type, status: 'True' })) },
    })
}

async function storeServerToken(token: string) {
  const secrets = '/api/v1/namespaces/kubejoin-secrets/secrets'
  await plane.api('DELETE', `${secrets}/server`)
  await succeeded(plane.api('POST', secrets, { metadata: { name: 'server' }, stringData: { token } }))
}

test.each(DISTRIBUTIONS)(
  'a $program stand-in joins as a server, and keeps the server token neither after a failure nor after a reset',
  async ({ program, mark, unit, port, endpoint, network: [key, value] }) => {
    const supervisor = startSupervisor(plane, program, port)
    const installFlags = ['--distribution', program, '--node-endpoint', endpoint, '--allow', 'control-plane-joins']
    const kubejoin = await startKubejoin(plane, { installFlags })
    onTestFinished(kubejoin.stop)
    await storeServerToken('not-the-password')
    const name = `${program}-2`
    const spec = {
      ...NODE_OPTIONS,
      role: 'control-plane',
      singleUse: true,
      serverTokenFrom: { secretKeyRef: { name: 'server', key: 'token' } },
      softwareVersion: `${version}+${mark}`,
      releaseMirror: mirror.url,
      caCertificates: [mirror.ca],
    }
    const files = {
      [`/etc/systemd/system/${unit}.service.d/lab.conf`]:
        '[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestartSec=0.2\n',
    }
    const machine = await bootWithGrant(kubejoin, name, spec, { files })
    const filesWith = async (text) =>
      (await machine.exec('grep -rlFf - /etc/rancher /var/lib/rancher /var/lib/kubejoin /var/log', { input: text }))
        .stdout

    expect(await machine.finished()).toContain('the cluster does not run etcd')
    expect(await joinOf(plane, name)).not.toHaveProperty('token')

    const taints = [
      { key: ROLE, effect: 'NoSchedule' },
      { key: 'CriticalAddonsOnly', value: 'true', effect: 'NoExecute' },
    ]
    const annotations = { [`${program}.io/node-args`]: JSON.stringify(['server', `--${key}`, value]) }
    const first = { metadata: { name: 'first', annotations }, spec: { taints } }
    await succeeded(plane.api('POST', '/api/v1/nodes', first))
    onTestFinished(() => plane.kubectl(['delete', 'node', 'first']))
    await markAsServer('first', 'Ready', 'EtcdIsVoter')
    expect(await machine.runAgain()).toMatch(new RegExp(`differ from the present servers'.*${key}: ${value}`))
    expect(await joinOf(plane, name)).not.toHaveProperty('token')

    await machine.write({ [`/etc/rancher/${program}/config.yaml.d/10-site.yaml`]: `${key}: ${value}\n` })
    expect(await machine.runAgain()).toMatch(/keeps exiting[\s\S]*401[\s\S]*It has left the control plane again/)
    expect(await filesWith('not-the-password')).toBe('')
    expect((await machine.exec(`systemctl is-enabled ${unit}`)).stdout).toBe('disabled\n')

    await storeServerToken(`K10${'0'.repeat(64)}::server:${SERVER_PASSWORD}\n`)
    const running = machine.runAgain()
    const node = await waitForReady(plane, machine)
    expectNodeOptions(node)
    for (const taint of taints) expect(node.spec.taints).toContainEqual(expect.objectContaining(taint))
    expect(supervisor.deletedAddOns).not.toContain('rke2-cilium')
    await markAsServer(name)
    expect((await joinOf(plane, name)).state).toBe('issued')
    await markAsServer(name, 'EtcdIsVoter')
    const output = await running
    expect(output).toContain(`Node ${name} has joined`)
    expect(output).not.toContain(SERVER_PASSWORD)
    expect(parse(await machine.read(`/etc/rancher/${program}/config.yaml.d/51-kubejoin-server.yaml`))).toEqual({
      'advertise-address': '192.0.2.21',
      'tls-san+': ['192.0.2.1'],
      'node-taint+': [`${ROLE}:NoSchedule`, 'CriticalAddonsOnly=true:NoExecute'],
    })
    expect(await machine.run('systemctl list-timers --all')).not.toContain('kubejoin-renew')

    await expectRefusal(machine, 'may still vote in etcd')
    await machine.run(`systemctl is-active ${unit}`)
    // A server that is merely stopped may have the only copy of the data.
    await machine.run(`systemctl stop ${unit}`)
    await expectRefusal(machine, 'may still vote in etcd')
    expect(await filesWith(SERVER_PASSWORD)).toContain('server/token')
    await plane.kubectl(['delete', 'node', name])
    const db = `/var/lib/rancher/${program}/server/db`
    await machine.write({ [`${db}/etcd/tombstone`]: '', [`${db}/snapshots/nightly`]: 'a backup' })
    expect(await machine.run('kubejoin-reset')).toContain(`${db}/snapshots/nightly`)
    expect(await machine.run(`find ${db} -type f`)).toBe(`${db}/snapshots/nightly\n`)
    expect(await filesWith(SERVER_PASSWORD)).toBe('')
    await kubejoin.cli(['node', 'remove', name, '--yes'])
  },
)
