// Restores, new boards and clones of a node's disk. Each test leaves one machine running as Node "original".
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { boot, runPod, waitFor, waitForReady } from '../../lab/index.ts'
import { copyOf, hasRunKubelet, isNode, SHORT_LEASE, withUuid } from '../host/hardware.ts'
import { hasJoined } from '../host/joined.ts'
import { startSite } from '../host/site.ts'

const CREDENTIAL = '/var/lib/kubelet/pki/kubelet-client-current.pem'
const SLOWLY = { timeout: 180_000, interval: 1000 }
let site, grant, original, uid, credential

const credentialOf = (machine) => machine.run(`cat ${CREDENTIAL}`)
const guardSaid = (machine) => machine.run('journalctl -b -o cat -u kubelet -u kubejoin-guard')
const becomesTheNode = (machine) => expect.poll(() => isNode(site.plane, machine, 'original'), SLOWLY).toBe(true)

async function bootCopy(options = {}) {
  const copy = await boot({ userData: grant.sh, ...(await copyOf(original, options)) })
  onTestFinished(() => copy === original || copy.stop())
  return copy
}

/** The copy is the node now, with all that the original had. */
async function hasTakenOver(copy) {
  await becomesTheNode(copy)
  expect((await waitForReady(site.plane, 'original')).metadata.uid).toBe(uid)
  expect(await credentialOf(copy)).toBe(credential)
  expect(await copy.read('/var/lib/kubelet/pods/kept')).toBe('data')
  await original.stop()
  original = copy
}

beforeAll(async () => {
  site = await startSite({ plane: SHORT_LEASE })
  grant = await site.grant({ nodeName: undefined })
  original = await boot({ name: 'original', userData: grant.sh, files: withUuid() })
  await hasJoined(original)
  await original.write({ '/var/lib/kubelet/pods/kept': 'data' })
  uid = (await site.node('original')).metadata.uid
  credential = await credentialOf(original)
})
afterAll(async () => {
  await original?.stop()
  await site?.stop()
})

test('a clone under a new host name keeps the credential until it is admitted, and never uses it', async () => {
  const manual = await site.grant({ nodeName: undefined, approval: 'manual' })
  const clone = await bootCopy({ name: 'clone', userData: manual.sh })
  await waitFor('it to wait', async () => (await clone.output()).includes('join approve'), SLOWLY)
  expect(await credentialOf(clone)).toBe(credential)
  expect(await hasRunKubelet(clone)).toBe(false)

  await site.approve((await site.joins(manual)).find(({ status }) => status.code))
  await clone.waitForCloudInit()

  expect(await clone.output()).toContain('Node clone has joined')
  expect(await guardSaid(clone)).not.toContain('node="original"')
  expect(await isNode(site.plane, original, 'original')).toBe(true)
  const search = 'grep -rlFf - /etc /var/lib/kubelet /var/lib/kubejoin'
  expect((await clone.exec(search, { input: credential.trim().split('\n').at(-2) })).stdout).toBe('')
})

test('a clone under the same host name and machine id waits while its original runs, also through its reboot', async () => {
  const clone = await bootCopy()
  await clone.waitForCloudInit()
  expect(await clone.output()).toMatch(/another machine is running as Node original/)

  await original.reboot()
  await becomesTheNode(original)
  expect(await hasRunKubelet(clone)).toBe(false)

  await original.run('systemctl stop kubelet')
  await becomesTheNode(clone)

  // The original, whose ids are all as they were, is now the one that must wait.
  expect((await original.exec('systemctl start kubelet')).status).toBe(1)
  await original.reboot()
  await expect.poll(() => guardSaid(original), SLOWLY).toContain('another machine is running as Node original')
  expect(await hasRunKubelet(original)).toBe(false)
  await hasTakenOver(clone)
  expect(await clone.run('sh', { input: grant.sh })).toContain('already joined')
})

test('a clone that differs only in its machine id and hardware joins under the name that its grant gives it', async () => {
  await original.run('systemctl stop kubelet')
  onTestFinished(() => original.run('systemctl start kubelet'))
  const suffixed = await site.grant({ nodeName: undefined, nodeNameFrom: 'suffixed' })
  const clone = await bootCopy({ userData: suffixed.sh, files: { '/etc/machine-id': `${'c'.repeat(32)}\n` } })

  await clone.waitForCloudInit()

  expect(await clone.output()).toMatch(/Node original-[0-9a-f]{8} has joined/)
  expect(await guardSaid(clone)).not.toContain('node="original"')
})

test('a node that is restored with new hardware and a new machine id runs on, as its user-data gives it the same name', async () => {
  const copy = await bootCopy({ powerOff: true, files: { '/etc/machine-id': `${'d'.repeat(32)}\n` } })

  expect((await copy.waitForCloudInit()).errors).toEqual([])

  await hasTakenOver(copy)
})

test('a node that is restored under new hardware ids runs on, though its grant has been revoked', async () => {
  await site.revoke(grant)
  const copy = await bootCopy({ powerOff: true })

  expect((await copy.waitForCloudInit()).errors).toEqual([])

  await hasTakenOver(copy)
  const addresses = async () => (await site.node('original')).status.addresses
  await expect.poll(addresses).toContainEqual({ type: 'InternalIP', address: copy.address })
  expect(await runPod(site.plane, copy, 'echo restored')).toBe('restored\n')
})

test('a node with a new board starts, also while the API server cannot be reached', async () => {
  await site.plane.stopApiServer()
  await original.write(withUuid())
  await original.reboot()

  await expect.poll(() => hasRunKubelet(original), SLOWLY).toBe(true)

  await site.plane.restartApiServer()
  await becomesTheNode(original)
})

test('a guard that is damaged does not keep the kubelet from starting', async () => {
  const guard = await original.read('/etc/kubejoin/guard')
  onTestFinished(() => original.write({ '/etc/kubejoin/guard': guard }))
  await original.write({ '/etc/kubejoin/guard': guard.slice(0, guard.indexOf('() {') + 4) })

  expect(await original.run('systemctl restart kubelet; systemctl is-active kubelet')).toBe('active\n')
})

test("a copy with a control plane's data starts and warns, and no user-data resets it", async () => {
  const data = { '/var/lib/etcd/member/snap/db': 'data', '/etc/kubernetes/pki/ca.key': 'key' }
  const userData = (await site.grant({ nodeName: undefined })).sh
  const copy = await bootCopy({ name: 'renamed', powerOff: true, files: data, userData })

  await copy.waitForCloudInit()

  expect(await copy.output()).toMatch(/holds a control plane's data.*left as it is/)
  await becomesTheNode(copy)
  expect(await guardSaid(copy)).toMatch(/warning: this disk was Node original's on another machine/)
  for (const [path, content] of Object.entries(data)) expect(await copy.read(path)).toBe(content)
})
