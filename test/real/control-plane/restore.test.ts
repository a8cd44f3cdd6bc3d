// Copies of the disk of a real kubeadm control-plane node. The cluster has two members, so it stops when either does.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { boot, startKubejoin, succeeded, waitFor } from '../../lab/index.ts'
import { copyOf, hasRunKubelet, isNode, withUuid } from '../../machine/host/hardware.ts'
import { hasJoined } from '../../machine/host/joined.ts'
import { bootWithImages, etcdMembers, initCluster, LOAD_IMAGES } from './kubeadm-cluster.ts'

const ADDRESSES = ['192.0.2.11', '192.0.2.12']
const LONG = { timeout: 600_000, interval: 2000 }
const KEPT = '/api/v1/namespaces/default/configmaps'
const machines = []
let plane, kubejoin, userData, original

const keysOf = (machine) => machine.run('cd /etc/kubernetes/pki; sha256sum ca.key sa.key etcd/ca.key')

async function bootCopy(options) {
  machines.push(await boot({ userData, ...(await copyOf(original, options)) }))
  return machines.at(-1)
}

beforeAll(async () => {
  plane = await initCluster(ADDRESSES)
  kubejoin = await startKubejoin(plane, { installFlags: ['--allow', 'control-plane-joins'] })
  await kubejoin.cli(['grant', 'create', 'cp', '--role', 'control-plane', '--single-use', '--pre-join', LOAD_IMAGES])
  userData = await kubejoin.cli(['user-data', 'cp'])
  original = await bootWithImages({ name: 'cp2', userData, interfaces: [[`${ADDRESSES[1]}/24`]], files: withUuid() })
  machines.push(plane.first, original)
  await hasJoined(original)
}, 900_000)
afterAll(async () => {
  await kubejoin?.stop()
  for (const machine of machines) await machine.stop()
  plane?.stop()
})

test('a clone beside its running original neither starts nor loses its data', async () => {
  const clone = await bootCopy({ name: 'clone' })

  await clone.waitForCloudInit()

  expect(await clone.run('journalctl -b -o cat')).toContain('another machine is running as Node cp2')
  expect(await hasRunKubelet(clone)).toBe(false)
  expect(await keysOf(clone)).toBe(await keysOf(original))
  await clone.stop()
})

test('a member that is restored under new hardware ids brings the quorum back, with its data and keys', async () => {
  await succeeded(plane.api('POST', KEPT, { metadata: { name: 'before' } }))
  const keys = await keysOf(original)

  const restored = await bootCopy({ powerOff: true, interfaces: [[`${ADDRESSES[1]}/24`]] })

  await waitFor('a write', () => succeeded(plane.api('POST', KEPT, { metadata: { generateName: 'after-' } })), LONG)
  await waitFor('its kubelet to report', () => isNode(plane, restored, 'cp2'), LONG)
  await restored.waitForCloudInit()
  expect(await restored.run('journalctl -b -o cat')).toContain("holds a control plane's data. It starts.")
  expect(await etcdMembers(restored)).toEqual(['cp1', 'cp2'])
  expect(await keysOf(restored)).toBe(keys)
  await succeeded(plane.api('GET', `${KEPT}/before`))
})
