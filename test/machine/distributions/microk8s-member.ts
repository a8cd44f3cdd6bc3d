// A MicroK8s control-plane node's life. test/machine runs it with the stand-ins, and test/real with MicroK8s's own code.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { succeeded, waitFor, waitForReady } from '../../lab/index.ts'
import { expectRefusal } from '../host/reset.ts'
import { bootWithGrant, expectNodeOptions, joinOf, labVersion, NODE_OPTIONS } from '../stand-ins/joining.ts'
import { filesWith, SNAP_DATA, startStores } from '../stand-ins/microk8s.ts'

/** dqlite, which the lab lacks, keeps the lists of members that this writes. */
async function expectDatastoreToBeKept(machine) {
  const backend = `${SNAP_DATA}/var/kubernetes/backend`
  const list = (own, ...others) =>
    machine.write({
      [`${backend}/info.yaml`]: `Address: ${own}:19001\n`,
      [`${backend}/cluster.yaml`]: [own, ...others].map((address) => `- Address: ${address}:19001\n`).join(''),
    })
  await list('192.0.2.21')
  await expectRefusal(machine, 'it is the last member')
  await list('192.0.2.99', '192.0.2.10')
  await expectRefusal(machine, 'does not have the IPv4 address')
  await list('192.0.2.21', '192.0.2.10')
  const volume = '/var/snap/microk8s/common/default-storage/claim'
  await machine.write({ [volume]: 'data' })
  await expectRefusal(machine, 'would also delete the volumes')
  await machine.run(`rm ${volume}`)
}

/** Joins a machine with these files to the control plane, and resets it. */
export async function liveAsMember({ plane, kubejoin, name, files, hasDqlite = true }) {
  const stores = await startStores()
  const spec = { ...NODE_OPTIONS, role: 'control-plane', singleUse: true, snap: { storeProxy: stores.http } }
  const machine = await bootWithGrant(kubejoin, name, spec, { files })

  // It has had nothing of the cluster's, so a reset leaves its MicroK8s installed.
  expect(await machine.finished()).toContain(
    "microk8s is v1.34.1, and a control-plane node needs exactly the cluster's",
  )
  expect(await joinOf(plane, name)).not.toHaveProperty('token')
  await machine.run('kubejoin-reset && snap list microk8s')
  await machine.write({ '/var/lib/snapd/version': await labVersion() })

  const members = `${SNAP_DATA}/var/kubernetes/backend/cluster.yaml`
  await machine.write({ [members]: '- Address: 192.0.2.21:19001\n- Address: 192.0.2.77:19001\n' })
  expect(await machine.runAgain()).toContain('is in the control plane of a MicroK8s cluster')
  await machine.run(`rm ${members}`)

  const running = machine.runAgain()
  const node = await waitForReady(plane, machine, { timeout: 200_000 })
  expectNodeOptions(node)
  expect(await machine.read(`${SNAP_DATA}/args/kube-apiserver`)).toContain('\n--advertise-address=192.0.2.21\n')
  const issued = await joinOf(plane, name)
  expect(issued.state, JSON.stringify(issued.failure)).toBe('issued')
  // The stand-in for kubelite has no API server, which would keep this Lease.
  const labels = { 'apiserver.kubernetes.io/identity': 'kube-apiserver', 'kubernetes.io/hostname': name }
  const leases = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases'
  await succeeded(plane.api('POST', leases, { metadata: { name: `apiserver-${name}`, labels } }))
  expect(await running).toContain(`Node ${name} has joined`)
  expect((await joinOf(plane, name)).state).toBe('joined')

  const lineOfKey = readFileSync(join(plane.dir, 'pki/ca.key'), 'utf8').split('\n')[3]
  expect(await filesWith(machine, lineOfKey)).toContain('certs/ca.key')
  if (hasDqlite) await expectDatastoreToBeKept(machine)
  // With an etcd of its own, the lab's cluster has too few API servers to show that the keys are elsewhere too.
  else await expectRefusal(machine, 'no other API server')
  await machine.run(`kubejoin-reset ${hasDqlite ? '' : '--force'}`, { timeout: 200_000 })
  expect(await filesWith(machine, lineOfKey)).toBe('')

  await plane.kubectl(['delete', 'node', name])
  await waitFor('its removal', () => kubejoin.cli(['node', 'remove', name, '--yes']).then(() => true))
  return machine
}
