// A real kubelet renews its certificate again and again, and is then replaced while it runs.
import { createHash, X509Certificate } from 'node:crypto'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { NODE_LEASES, NODES } from '../../cluster/nodes/credentials.ts'
import { boot, simulatedMachine, startControlPlane, startKubejoin, succeeded, waitForReady } from '../../lab/index.ts'

const CURRENT = '/var/lib/kubelet/pki/kubelet-client-current.pem'
let plane, kubejoin, machine

beforeAll(async () => {
  plane = await startControlPlane({ controllerManagerFlags: ['--cluster-signing-duration=3m'] })
  kubejoin = await startKubejoin(plane)
  await kubejoin.cli(['grant', 'create', 'workers'])
  machine = await boot({ name: 'w1', userData: await kubejoin.cli(['user-data', 'workers']) })
  expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
})
afterAll(async () => {
  await machine?.stop()
  await kubejoin?.stop()
  await plane?.stop()
})

const hashInUse = async () =>
  createHash('sha256')
    .update(new X509Certificate(await machine.run(`cat ${CURRENT}`)).raw)
    .digest('hex')
const lastHeartbeat = async () => (await succeeded(plane.api('GET', `${NODE_LEASES}/w1`))).spec.renewTime
const nextHeartbeat = async () => expect.poll(lastHeartbeat).not.toBe(await lastHeartbeat())
const kubeletLog = () => machine.run('journalctl --unit kubelet --output cat')

/** The signer dates a certificate five minutes back, and a kubelet renews at 70 to 90% of the whole span. */
async function nextRenewal() {
  await expect.poll(hashInUse, { interval: 2000, timeout: 180_000 }).not.toBe(await hashInUse())
  return hashInUse()
}

test('a kubelet that renews keeps working, through a restart of the API server and the loss of its Node', async () => {
  // A kubelet makes its Lease up to ten seconds after its Node.
  await expect.poll(lastHeartbeat).toBeDefined()
  await plane.restartApiServer()
  await nextHeartbeat()

  await succeeded(plane.api('DELETE', `${NODES}/w1`))
  await kubejoin.cli(['sweep'])
  await machine.run('systemctl restart kubelet')
  await waitForReady(plane, machine)
  const sha256 = await nextRenewal()
  await kubejoin.cli(['sweep'])
  const [join] = JSON.parse(await plane.kubectl(['get', 'nodejoins', '-n', 'kubejoin', '-o', 'json'])).items
  expect(join.status.renewals).toContainEqual({ sha256, key: expect.any(String), expiresAt: expect.any(String) })
  await nextHeartbeat()
  expect(await kubeletLog()).not.toMatch(/evicted-writes|earlier machine/)
})

test('once another machine has joined under its name, that kubelet can no longer write', async () => {
  await kubejoin.cli(['node', 'replace', 'w1', '--yes'])
  const pass = (await kubejoin.cli(['user-data', 'workers', '--format', 'pass'])).trim()
  const next = simulatedMachine({ service: kubejoin.api, server: plane.server, pass, name: 'w1' })
  await next.join()

  await expect.poll(kubeletLog, { interval: 1000 }).toMatch(/lease.*this certificate is an earlier machine's/i)
  await succeeded(next.asNode('PATCH', `${NODES}/w1/status`, { status: { phase: 'Running' } }))
})
