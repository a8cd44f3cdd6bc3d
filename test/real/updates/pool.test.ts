// Three real nodes, and one command for each change of their grant.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { CLI, runImage, startDaemon, waitFor, waitForReady } from '../../lab/index.ts'
import { serveRegistry } from '../../machine/host/registry.ts'
import { startSite } from '../../machine/host/site.ts'
import { fromSecret, kubeletFlags, SLOWLY, startsOf, updatesAt } from '../../machine/host/updates.ts'

const NAMES = ['w1', 'w2', 'w3']
const BUDGETS = '/apis/policy/v1/namespaces/default/poddisruptionbudgets'
let site, at, grant, registry, machines
let login = 'robot:first-password'

const uids = () => Promise.all(NAMES.map(async (name) => (await site.node(name)).metadata.uid))
const everyNode = (drift) => Object.fromEntries(NAMES.map((name) => [name, drift]))
const update = () => at.cli.attempt(`node update --grant ${grant.name}`)

beforeAll(async () => {
  site = await startSite({ plane: { controllerManagerFlags: ['--controllers=disruption'] } })
  at = updatesAt(site)
  registry = await serveRegistry('192.0.2.1', () => login)
  await at.setSecret('registry', { password: 'first-password' })
  grant = await site.grant({
    nodeName: undefined,
    caCertificates: [registry.ca],
    registries: [
      { host: new URL(registry.url).host, username: 'robot', passwordFrom: fromSecret('registry', 'password') },
    ],
  })
  machines = await Promise.all(NAMES.map((name) => at.join(grant, name)))
  await Promise.all(NAMES.map((name) => at.startPod(name)))
  await at.api('POST', BUDGETS, {
    metadata: { name: 'web' },
    spec: { minAvailable: 2, selector: { matchLabels: { app: 'web' } } },
  })
}, 900_000)
afterAll(async () => {
  registry?.stop()
  await site?.stop()
})

test("a registry's new password reaches every node, and no pod, kubelet or Node is disturbed", async () => {
  const kubelets = () => Promise.all(machines.map((machine) => startsOf(machine, 'kubelet')))
  const before = [await uids(), await at.containers(), await kubelets()]
  expect(await at.drift(grant)).toEqual(everyNode([]))
  login = 'robot:second-password'
  await at.setSecret('registry', { password: 'second-password' })
  expect(await at.drift(grant)).toEqual(everyNode(['secret/registry']))

  const { status, stderr } = await update()

  expect(status, stderr).toBe(0)
  for (const nodeName of NAMES) {
    const image = `${new URL(registry.url).host}/after-the-change:1`
    expect(await runImage(site.plane, image, 'echo pulled', { nodeName, hostNetwork: true })).toBe('pulled\n')
  }
  expect([await uids(), await at.containers(), await kubelets()]).toEqual(before)
  expect(await at.drift(grant)).toEqual(everyNode([]))
  await at.expectNothingLeft()
  const needles = ['first-password', btoa('robot:first-password'), 'second-password'].join('\n')
  const found = await machines[0].exec('grep -rlsFf - /etc /var/lib/kubejoin /var/log /run/kubejoin*', {
    input: needles,
  })
  expect(found.stdout).toBe('')
})

test('a bad kubelet flag stops the rollout at the first node, which goes back to working', async () => {
  const before = [
    await at.containers(),
    await kubeletFlags(machines[0]),
    await startsOf(machines[1]),
    await startsOf(machines[2]),
  ]
  await at.edit(grant, { kubeletArgs: { 'no-such-flag': '1' } })

  const { status, stdout, stderr } = await update()

  expect(status, stderr).toBe(3)
  expect(stdout).toMatch(/Failed: w1\nNot started: w2, w3\n.*unknown flag: --no-such-flag.*earlier settings are back/s)
  await waitForReady(site.plane, 'w1')
  expect([
    await at.containers(),
    await kubeletFlags(machines[0]),
    await startsOf(machines[1]),
    await startsOf(machines[2]),
  ]).toEqual(before)
  expect(await at.drift(grant)).toEqual(everyNode(['kubeletArgs']))
  await at.expectNothingLeft()
  await at.edit(grant, { kubeletArgs: null })
  expect(await at.drift(grant)).toEqual(everyNode([]))
})

test('after a power cut and a killed command, the node comes back as it was, and the same command finishes', async () => {
  const [machine] = machines
  await at.edit(grant, { kubeletArgs: { 'max-pods': '77' }, files: [{ path: '/etc/site.conf', content: 'new\n' }] })
  const args = [CLI, 'node', 'update', 'w1']
  const command = startDaemon(process.execPath, args, {
    env: { KUBECONFIG: site.plane.kubeconfig },
    log: `${site.plane.dir}/update.log`,
  })
  const isHalfDone = async () => (await machine.read('/var/lib/kubelet/kubeadm-flags.env')).includes('max-pods')
  await waitFor('the new flag to be written', isHalfDone, { ...SLOWLY, interval: 50, guard: command.assertRunning })
  await Promise.all([machine.powerOff(), command.stop()])
  expect((await site.node('w1')).spec.unschedulable).toBe(true)

  await machine.reboot()
  expect(await waitFor('the kubelet', () => kubeletFlags(machine), SLOWLY)).not.toContain('max-pods')
  expect((await machine.exec('test -e /etc/site.conf')).status).toBe(1)
  await at.cli.ok('node update w1')

  await expect.poll(async () => (await site.node('w1')).status.capacity.pods, SLOWLY).toBe('77')
  expect(await machine.read('/etc/site.conf')).toBe('new\n')
  expect((await at.drift(grant)).w1).toEqual([])
  await at.expectNothingLeft()
})

test('a disruption budget stops a drain before the node is touched, and its cordon is lifted', async () => {
  const before = [await at.containers(), await startsOf(machines[1])]

  const { status, stdout } = await at.cli.attempt(`node update --grant ${grant.name} --timeout 5s`)

  expect([status, stdout]).toEqual([3, expect.stringMatching(/Failed: w2.*budget web/s)])
  expect([await at.containers(), await startsOf(machines[1])]).toEqual(before)
  await at.expectNothingLeft()
})
