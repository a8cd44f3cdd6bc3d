// Nodes that this release did not set up, and machines that must get nothing.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { boot, runPod, waitFor } from '../../lab/index.ts'
import { hasJoined } from '../../machine/host/joined.ts'
import { backToRelease, RECORDED, releasedStub } from '../../machine/host/released.ts'
import { startSite } from '../../machine/host/site.ts'
import { fromSecret, kubeletFlags, SLOWLY, updatesAt } from '../../machine/host/updates.ts'

const KEYTAB = '/etc/site.keytab'
let site, at, grant, machine

const hasValue = async (one, value: string) =>
  (await one.exec(`grep -rlsF ${value} /etc /var/lib/kubejoin /var/log`)).stdout !== ''

beforeAll(async () => {
  site = await startSite()
  at = updatesAt(site)
  await at.cli.ok('install --allow serving-certificates')
  await at.setSecret('site', { keytab: 'Zq7-first' })
  grant = await site.grant({
    nodeName: undefined,
    files: [{ path: KEYTAB, contentFrom: fromSecret('site', 'keytab') }],
    labels: { pool: 'blue' },
    kubeletArgs: { 'image-gc-high-threshold': '91' },
    servingCertificates: true,
  })
  machine = await boot({ name: 'by-hand' })
  await machine.waitForCloudInit()
}, 900_000)
afterAll(() => site?.stop())

test('a machine that has only the pass gets nothing', async () => {
  const { status, stdout } = await at.byScript(machine, grant)

  expect([status, stdout]).toEqual([1, expect.stringContaining('has not joined')])
  expect(await hasValue(machine, 'Zq7-first')).toBe(false)
})

test('a node that joined by hand gets nothing until it is adopted and someone has said yes, and keeps its own flags', async () => {
  await machine.run(`sysctl -w net.ipv4.ip_forward=1; ${(await at.cli.json('token create')).command}`)
  await machine.run(`sed -i 's/="/="--v=1 /' /var/lib/kubelet/kubeadm-flags.env`)
  await at.giveImage(machine)
  const { uid } = (await site.node('by-hand')).metadata
  expect((await at.byScript(machine, grant)).stdout).toContain('kubejoin node adopt by-hand')
  await at.cli.ok(`node adopt by-hand --grant ${grant.name} --yes`)

  const [byScript, byCommand] = [await at.byScript(machine, grant), await at.cli.attempt('node update by-hand')]

  expect([byScript.status, byScript.stdout]).toEqual([
    1,
    expect.stringMatching(/apply files.*set label pool=blue.*--yes/),
  ])
  expect([byCommand.status, byCommand.stderr]).toEqual([
    2,
    expect.stringMatching(/apply files.*set label pool=blue.*--yes/s),
  ])
  expect(await hasValue(machine, 'Zq7-first')).toBe(false)

  await at.cli.ok('node update by-hand --yes')

  expect(await machine.read(KEYTAB)).toBe('Zq7-first')
  expect(await kubeletFlags(machine)).toMatch(/--v=1 .*--image-gc-high-threshold=91/)
  expect((await site.node('by-hand')).metadata).toMatchObject({ uid, labels: { pool: 'blue' } })
  await waitFor(
    'its serving certificate',
    () => machine.run('ls /var/lib/kubelet/pki/kubelet-server-current.pem'),
    SLOWLY,
  )
  expect(await runPod(site.plane, machine, 'echo works')).toBe('works\n')
  expect(await at.drift(grant)).toEqual({ 'by-hand': [] })
  await at.expectNothingLeft()
})

test('its next update does not ask', async () => {
  await at.setSecret('site', { keytab: 'Zq7-second' })

  await at.cli.ok('node update by-hand')

  expect(await machine.read(KEYTAB)).toBe('Zq7-second')
})

test('once it is evicted, it gets nothing', async () => {
  await at.cli.ok('node evict by-hand --yes')
  await at.setSecret('site', { keytab: 'Zq7-third' })

  const { status, stdout } = await at.byScript(machine, grant)

  expect([status, stdout]).toEqual([1, expect.stringContaining('evicted')])
  expect(await hasValue(machine, 'Zq7-third')).toBe(false)
  await machine.stop()
})

test("an earlier release's node gets today's guard and the new Secret, and not the taint that was lifted", async () => {
  const old = await site.grant({ ...RECORDED.spec, taints: [{ key: 'starting', effect: 'NoSchedule' }] })
  const node = await boot({ ...RECORDED.machine, userData: releasedStub(old) })
  onTestFinished(node.stop)
  await hasJoined(node)
  await node.waitForCloudInit()
  await backToRelease(node)
  const [join] = await site.joins(old)
  const path = `/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/nodejoins/${join.metadata.name}`
  await at.api('PATCH', path, { status: { setup: null, secretVersions: null } })
  await at.giveImage(node)
  await at.api('PATCH', '/api/v1/nodes/released', { spec: { taints: null } })
  await at.setSecret('site', { keytab: 'Zq7-fourth' })
  expect(await at.drift(old)).toEqual({ released: ['unknown'] })

  await at.cli.ok('node update released')

  expect(await node.read(KEYTAB)).toBe('Zq7-fourth')
  expect(await node.run('kubejoin-node status; cmp /etc/kubejoin/guard /usr/local/sbin/kubejoin-node')).toContain(
    'released',
  )
  expect((await site.node('released')).spec.taints).toBeUndefined()
  expect(await at.drift(old)).toEqual({ released: [] })
})
