// Real kubeadm control planes in lab machines. Each test goes on from the cluster that the one before it left.
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { boot, startKubejoin, succeeded, waitFor, waitForReady } from '../../lab/index.ts'
import { bootWithImages, etcdMembers, initCluster, LOAD_IMAGES, startExternalEtcd } from './kubeadm-cluster.ts'

const ADDRESSES = ['192.0.2.11', '192.0.2.12', '192.0.2.13']
const LONG = { timeout: 600_000, interval: 2000 }
const MANIFESTS = '/etc/kubernetes/manifests'
let plane, kubejoin
const machines = []

async function start(...config) {
  plane = await initCluster(ADDRESSES, ...config)
  machines.push(plane.first)
  kubejoin = await startKubejoin(plane, { installFlags: ['--allow', 'control-plane-joins'] })
}

async function stop() {
  await kubejoin?.stop()
  for (const machine of machines.splice(0)) await machine.stop()
  plane?.stop()
}

/** Its first interface leads elsewhere, so only the grant's nodeIP can give the right address. */
async function bootControlPlane(name: string, address: string, files = {}) {
  const flags = ['--role', 'control-plane', '--single-use', '--node-ip-cidr', '192.0.2.0/24', '--pre-join', LOAD_IMAGES]
  await kubejoin.cli(['grant', 'create', name, ...flags, '--wait-for', '20m'])
  const interfaces = [[`${address.replace('192.0.2', '198.51.100')}/24`], [`${address}/24`]]
  const userData = await kubejoin.cli(['user-data', name])
  const machine = await bootWithImages({ name, userData, interfaces, gateway: '198.51.100.1', files })
  machines.push(machine)
  return machine
}

const joinOf = async (name) =>
  (
    await succeeded(
      plane.api(
        'GET',
        `/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/nodejoins?labelSelector=kubejoin.internal/node=${name}`,
      ),
    )
  ).items[0]?.status
const has = (machine, path) =>
  machine.read(path).then(
    () => true,
    () => false,
  )
const canWrite = () =>
  succeeded(plane.api('POST', '/api/v1/namespaces/default/configmaps', { metadata: { generateName: 'quorum-' } }))

/** Waits until the script has ended, and gives the join's state and failure. */
async function outcomeOf(machine): Promise<string> {
  const ended = async () => {
    const { state, failure = '' } = await joinOf(machine.name)
    if (
      state === 'failed' ||
      (state === 'joined' && (failure || !(await has(machine, '/var/lib/kubejoin/machine-key'))))
    )
      return `${state} ${failure}`.trim()
    throw new Error(
      `${state} ${failure}\n${await machine.output()}\n${await machine.read('/var/lib/kubejoin/run/log')}`,
    )
  }
  return waitFor(`the join of ${machine.name} to end`, ended, LONG)
}

describe('stacked etcd', () => {
  beforeAll(() => start(), 600_000)
  afterAll(stop)

  test('two machines that boot at once join in turn, and a worker joins after the first has gone', async () => {
    const [cp2, cp3] = await Promise.all([bootControlPlane('cp2', ADDRESSES[1]), bootControlPlane('cp3', ADDRESSES[2])])
    expect(await Promise.all([cp2, cp3].map(outcomeOf))).toEqual(['joined', 'joined'])
    expect(await etcdMembers(cp2)).toEqual(['cp1', 'cp2', 'cp3'])
    expect((await cp2.output()) + (await cp3.output())).toContain('machines do that one after another')
    expect(await cp3.read(`${MANIFESTS}/kube-apiserver.yaml`)).toContain(`--advertise-address=${ADDRESSES[2]}`)
    expect((await waitForReady(plane, cp3)).spec.taints).toContainEqual({
      key: 'node-role.kubernetes.io/control-plane',
      effect: 'NoSchedule',
    })
    const secrets = (await succeeded(plane.api('GET', '/api/v1/secrets'))).items.map(({ metadata }) => metadata.name)
    // One token is left, the one that kubeadm init made.
    expect(secrets.filter((name) => /certs|keys|bootstrap/.test(name))).toEqual([
      expect.stringMatching(/^bootstrap-token/),
    ])
    expect((await cp2.output()) + kubejoin.log()).not.toMatch(/PRIVATE KEY|\b[0-9a-f]{64}\b(?<!sha256:.{64})/)

    await kubejoin.cli(['grant', 'create', 'workers'])
    const userData = await kubejoin.cli(['user-data', 'workers'])
    await plane.first.stop()
    const worker = await boot({ name: 'w1', userData })
    machines.push(worker)
    await waitForReady(plane, worker, LONG)
  })
})

describe('a power cut', () => {
  beforeAll(() => start(), 600_000)
  afterAll(stop)

  // While it exists, the machine's etcd cannot start, so its member stays a learner.
  const BLOCK = '/var/lib/lab/block-etcd'
  const blockEtcd = {
    [BLOCK]: '',
    '/usr/local/sbin/kubeadm': `#!/bin/sh
[ "$1" != join ] || [ ! -e ${BLOCK} ] || iptables -I OUTPUT -p tcp --dport 2380 -j REJECT
[ "$1" != join ] || [ ! -e ${BLOCK} ] || iptables -I INPUT -p tcp --dport 2380 -j REJECT
[ -x /usr/local/bin/kubeadm ] && exec /usr/local/bin/kubeadm "$@"
exec /usr/bin/kubeadm "$@"
`,
  }
  const isLearner = async () => (await etcdMembers(plane.first)).some((member) => member.includes('learner'))

  test('with the keys, as a learner and as a voter, leaves the cluster its quorum, and the machine then joins', async () => {
    const cp2 = await bootControlPlane('cp2', ADDRESSES[1], blockEtcd)
    await waitFor('the keys to arrive', () => has(cp2, '/etc/kubernetes/pki/ca.key'), { ...LONG, interval: 50 })
    await cp2.reboot('cut')
    await canWrite()

    await waitFor('a learner', isLearner, LONG)
    await cp2.run(`rm ${BLOCK}`)
    await cp2.powerOff()
    await canWrite()
    await cp2.reboot()
    expect(await outcomeOf(cp2)).toBe('joined')
    expect(await etcdMembers(plane.first)).toEqual(['cp1', 'cp2'])

    const cp3 = await bootControlPlane('cp3', ADDRESSES[2])
    await waitFor('a third voter', async () => (await etcdMembers(plane.first)).includes('cp3'), {
      ...LONG,
      interval: 200,
    })
    await cp3.powerOff()
    await waitFor('a write', canWrite)
    expect((await joinOf('cp3')).state).not.toBe('joined')
    await cp3.reboot()
    expect(await outcomeOf(cp3)).toBe('joined')
    expect(await etcdMembers(plane.first)).toEqual(['cp1', 'cp2', 'cp3'])
  })

  test('the steps that retire gives take a member out, and a join that is revoked half way takes itself out', async () => {
    const { stderr } = await kubejoin.attempt(['node', 'retire', 'cp3', '--yes'])
    const cp3 = machines.at(-1)
    await cp3.run(/On cp3, [^:]*: (.*?) \(\d\)/.exec(stderr)[1], { timeout: 300_000 })
    await waitFor('the Node to go', () => succeeded(plane.api('DELETE', '/api/v1/nodes/cp3')))
    expect(await etcdMembers(plane.first)).toEqual(['cp1', 'cp2'])
    await cp3.stop()

    const cp4 = await bootControlPlane('cp4', ADDRESSES[2], blockEtcd)
    await waitFor('a learner', isLearner, LONG)
    await kubejoin.cli(['grant', 'revoke', 'cp4'])
    await expect.poll(cp4.output, LONG).toContain('It has left the control plane again')
    expect([await etcdMembers(plane.first), await has(cp4, '/etc/kubernetes/pki/ca.key')]).toEqual([
      ['cp1', 'cp2'],
      false,
    ])
    expect((await plane.api('GET', '/api/v1/namespaces/kube-system/secrets/kubeadm-certs')).status).toBe(404)
  })
})

describe('external etcd, and API servers on another port', () => {
  let etcd
  beforeAll(async () => {
    etcd = await startExternalEtcd()
    await start({ etcd: etcd.config }, etcd.files, 8443)
  }, 600_000)
  afterAll(async () => {
    await stop()
    await etcd?.stop()
  })

  test("a machine gets etcd's client key too, and runs no member", async () => {
    const cp2 = await bootControlPlane('cp2', ADDRESSES[1])
    expect(await outcomeOf(cp2)).toBe('joined')
    expect([await has(cp2, etcd.config.external.keyFile), await has(cp2, `${MANIFESTS}/etcd.yaml`)]).toEqual([
      true,
      false,
    ])
    expect(await cp2.read(`${MANIFESTS}/kube-apiserver.yaml`)).toContain('--secure-port=8443')
  })
})
