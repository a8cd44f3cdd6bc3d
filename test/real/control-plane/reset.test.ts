// kubejoin-reset on a real kubeadm control plane. Each test goes on from the cluster that the one before it left.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { startKubejoin, succeeded, waitFor } from '../../lab/index.ts'
import { expectRefusal, holdersOfSecrets, PROXY_PASSWORD, storeSecrets, withSecrets } from '../../machine/host/reset.ts'
import { applyGrant } from '../../machine/stand-ins/joining.ts'
import { bootWithImages, etcdMembers, initCluster, LOAD_IMAGES } from './kubeadm-cluster.ts'

const ADDRESSES = ['192.0.2.11', '192.0.2.12']
const LONG = { timeout: 600_000, interval: 2000 }
const HELD = 'ls -d /etc/kubernetes/pki/ca.key /etc/kubernetes/admin.conf /var/lib/etcd/member 2>/dev/null || :'
let plane, kubejoin, cp2

async function attempt(name: string, fields = {}) {
  const spec = { role: 'control-plane', singleUse: true, preJoin: [LOAD_IMAGES], waitFor: '10m', ...fields }
  return (await cp2.exec('sh 2>&1', { input: await applyGrant(kubejoin, name, spec), ...LONG })).stdout
}
const join = async (name: string, fields?) => expect(await attempt(name, fields)).toContain(`Node ${name} has joined`)

beforeAll(async () => {
  plane = await initCluster(ADDRESSES)
  kubejoin = await startKubejoin(plane, { installFlags: ['--allow', 'control-plane-joins'] })
  await storeSecrets(plane)
  cp2 = await bootWithImages({ name: 'cp2', userData: '#cloud-config\n{}', interfaces: [[`${ADDRESSES[1]}/24`]] })
  await cp2.waitForCloudInit()
  // Nothing in this join has to pass the proxy.
  await join('cp2', withSecrets('http://rack:unused@192.0.2.1:3128', 'registry.example.com'))
}, 900_000)
afterAll(async () => {
  for (const part of [kubejoin, cp2, plane?.first, plane]) await part?.stop()
})

test("the proxy's password is not in the control plane's pods", async () => {
  const pods = JSON.stringify(await succeeded(plane.api('GET', '/api/v1/namespaces/kube-system/pods')))
  expect(pods).toContain('kube-apiserver-cp2')
  expect(pods).not.toContain(PROXY_PASSWORD)
})

test('a member that cannot be removed keeps its data and keys, also when onFailure asks', async () => {
  const rule = `OUTPUT -d ${ADDRESSES[0]} -p tcp --dport 2379 -j REJECT`
  await cp2.run(`iptables -I ${rule}`)
  await expectRefusal(cp2, 'no other member of etcd would list members')
  await expectRefusal(cp2, 'Nothing was changed', 'KUBEJOIN_FAILURE=failed kubejoin-reset')
  await cp2.run(`iptables -D ${rule}`)
  expect(await etcdMembers(plane.first)).toEqual(['cp1', 'cp2'])
})

test('a member that can be removed leaves etcd, and keeps no key and no value from a Secret', async () => {
  await cp2.write({ '/etc/kubernetes/manifests/.theirs': '' })
  await cp2.run('kubejoin-reset', LONG)

  expect(await waitFor('etcd', () => etcdMembers(plane.first))).toEqual(['cp1'])
  expect(await cp2.run(`${HELD}; ls -A /etc/kubernetes/manifests /etc/kubernetes/pki | grep -v '^/' | grep .`)).toBe(
    '.theirs\n',
  )
  expect(await cp2.run('ctr -n k8s.io containers list -q')).toBe('')
  expect(await holdersOfSecrets(cp2)).toEqual([])
})

test("a join that fails with the keys deletes them, and leaves the owner's files beside them", async () => {
  await waitFor('the Node to go', () => succeeded(plane.api('DELETE', '/api/v1/nodes/cp2')))
  await cp2.write({
    '/etc/kubernetes/pki/oidc.crt': '',
    '/usr/local/sbin/kubeadm': `#!/bin/sh
      [ "$1" = join ] || exec /usr/bin/kubeadm "$@"
      /usr/bin/kubeadm join phase control-plane-prepare all --config "$3" && echo 'error: the disk is full'; exit 1`,
  })

  expect(await attempt('failing')).toMatch(/the disk is full.*It has left the control plane again/s)

  expect(await cp2.run('cd /etc/kubernetes; find . -type f | sort')).toBe('./manifests/.theirs\n./pki/oidc.crt\n')
  await cp2.run('rm /usr/local/sbin/kubeadm && kubejoin-reset')
})

test('the last member keeps its data and keys, unless it is forced', async () => {
  await join('last')
  await plane.first.run('kubeadm reset --force', LONG)
  expect(await waitFor('etcd', () => etcdMembers(cp2))).toEqual(['last'])

  await expectRefusal(cp2, 'it is the only member of etcd')
  expect(await etcdMembers(cp2)).toEqual(['last'])

  await cp2.run('kubejoin-reset --force', LONG)
  expect(await cp2.run(HELD)).toBe('')
})
