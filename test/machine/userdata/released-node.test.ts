// A node that has the guard, the reset and the user-data of release 34d43dc.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { boot, succeeded, waitForReady } from '../../lab/index.ts'
import { copyOf, hasRunKubelet, isNode, SHORT_LEASE, withUuid } from '../host/hardware.ts'
import { hasJoined } from '../host/joined.ts'
import { backToRelease, filesOf, RECORDED, releasedStub } from '../host/released.ts'
import { startSite } from '../host/site.ts'

const CREDENTIAL = '/var/lib/kubelet/pki/kubelet-client-current.pem'
const SLOWLY = { timeout: 180_000, interval: 1000 }
let site, grant, node

const becomesTheNode = (machine) => expect.poll(() => isNode(site.plane, machine, 'released'), SLOWLY).toBe(true)
const guardScript = () => commandLine({ KUBECONFIG: site.plane.kubeconfig }).out(`script ${grant.name} --action guard`)

async function turnOn() {
  if (!node.isOn()) await node.reboot()
  await becomesTheNode(node)
}

async function bootCopy(options = {}) {
  const copy = await boot({ userData: releasedStub(grant), ...(await copyOf(node, options)) })
  onTestFinished(copy.stop)
  return copy
}

beforeAll(async () => {
  site = await startSite({ plane: SHORT_LEASE })
  await succeeded(site.plane.api('POST', '/api/v1/namespaces/kubejoin-secrets/secrets', RECORDED.secret))
  grant = await site.grant(RECORDED.spec)
  node = await boot({ ...RECORDED.machine, userData: releasedStub(grant) })
  await hasJoined(node)
  await node.waitForCloudInit()
  await backToRelease(node)
})
afterAll(async () => {
  await node?.stop()
  await site?.stop()
})

test('its clone beside it is not reset by the old user-data, and does not start', async () => {
  const clone = await bootCopy()

  await clone.waitForCloudInit()

  expect(await clone.output()).toContain('another machine is running as Node released')
  expect(await hasRunKubelet(clone)).toBe(false)
  expect(await clone.run(`cat ${CREDENTIAL}`)).toBe(await node.run(`cat ${CREDENTIAL}`))
})

test('restored under new hardware ids, it is got running again by its old user-data', async () => {
  const [credential, { metadata }] = [await node.run(`cat ${CREDENTIAL}`), await site.node('released')]
  const copy = await bootCopy({ powerOff: true, files: { '/var/lib/etcd/member/snap/db': 'data' } })

  expect((await copy.waitForCloudInit()).errors).toEqual([])

  await becomesTheNode(copy)
  expect((await waitForReady(site.plane, copy)).metadata.uid).toBe(metadata.uid)
  expect(await copy.run(`cat ${CREDENTIAL} /var/lib/etcd/member/snap/db`)).toBe(`${credential}data`)
})

test('with a new board, which the old guard stops, it runs once the guard is replaced, though its grant is revoked', async () => {
  await site.revoke(grant)
  const copy = await bootCopy({ powerOff: true })
  await copy.waitForCloudInit()
  expect(await hasRunKubelet(copy)).toBe(false)

  await copy.run('sh', { input: await guardScript() })

  await becomesTheNode(copy)
})

test("the guard's script refuses another cluster's node, and changes nothing", async () => {
  await turnOn()
  const before = await filesOf(node)
  const otherCa = (await guardScript()).replace(/^KJ_CLUSTER_CA='[^']*'/m, `KJ_CLUSTER_CA='${site.ca}'`)

  const { status, stdout } = await node.exec('sh', { input: otherCa })

  expect({ status, stdout }).toEqual({ status: 1, stdout: expect.stringContaining('belongs to another cluster') })
  expect(await filesOf(node)).toEqual(before)
})

test('one command replaces the guard and the reset, holds no pass, and does not stop the kubelet', async () => {
  await turnOn()
  const running = () => node.run('systemctl show -P InvocationID kubelet containerd')
  const [script, before, files] = [await guardScript(), await running(), await filesOf(node)]
  expect(script).not.toContain(grant.pass)

  expect(await node.run('sh', { input: script })).toContain('The guard and kubejoin-reset are up to date')

  expect(await running()).toBe(before)
  const now = await filesOf(node)
  for (const path of ['/etc/kubejoin/guard', '/usr/local/sbin/kubejoin-reset'])
    expect(now[path]).not.toEqual(files[path])
  expect(now['/etc/kubejoin/node'].content).toContain(files['/etc/kubejoin/node'].content)
  await node.write(withUuid())
  await node.reboot()
  await becomesTheNode(node)

  await node.run('kubejoin-reset')
  expect((await node.exec('grep -rlFf - /etc /var/lib', { input: RECORDED.secret.stringData.keytab })).stdout).toBe('')
})

describe('a node with no guard, as the first release or a pasted line leaves it', () => {
  let unguarded, anyName
  beforeAll(async () => {
    await node.stop()
    anyName = await site.grant({ nodeName: undefined })
    unguarded = await boot({ name: 'host', userData: (await site.grant({ nodeName: 'unguarded' })).sh })
    await hasJoined(unguarded)
    await unguarded.run('rm -r /etc/kubejoin /etc/systemd/system/kubelet.service.d/kubejoin-guard.conf')
  })
  afterAll(() => unguarded?.stop())

  test('has its clone stopped by the script, because another machine is running as that node', async () => {
    const clone = await boot({ name: 'second', copyOf: unguarded, userData: anyName.sh })
    onTestFinished(clone.stop)

    await clone.waitForCloudInit()

    expect(await clone.output()).toMatch(/credential of Node unguarded, and another machine is running as that node/)
    expect((await clone.exec('systemctl is-active kubelet; systemctl is-enabled kubelet')).stdout).toBe(
      'inactive\ndisabled\n',
    )
  })

  test('runs on when it is restored, which looks the same but for the Lease', async () => {
    await unguarded.powerOff()
    const copy = await boot({ name: 'host', copyOf: unguarded, userData: anyName.sh })
    onTestFinished(copy.stop)

    await copy.waitForCloudInit()

    expect(await copy.output()).toMatch(/credential of Node unguarded. It was left as it is/)
    await expect.poll(() => copy.exec('systemctl is-active kubelet').then(({ stdout }) => stdout)).toBe('active\n')
    expect(await isNode(site.plane, copy, 'unguarded')).toBe(true)
  })
})
