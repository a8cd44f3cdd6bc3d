// A grant with skipPrepare, on an image that `prepare` has set up and on one that it has not.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { boot } from '../../lab/index.ts'
import { runStubOn, startSite } from '../host/site.ts'
import { startsOf, updatesAt } from '../host/updates.ts'

const SETTINGS = '/etc/containerd/config.toml'
const proxyAt = (port: number) => ({ url: `http://192.0.2.1:${port}`, noProxy: ['192.0.2.1'] })
let site, at

beforeAll(async () => {
  site = await startSite()
  at = updatesAt(site)
})
afterAll(() => site?.stop())

async function start(name: string) {
  const machine = await boot({ name })
  onTestFinished(() => machine.stop())
  await machine.waitForCloudInit()
  return machine
}

const environmentOf = (machine) => machine.run('tr "\\0" " " </proc/$(pgrep -ox containerd)/environ')

test("the runtime that prepare set up keeps its settings, and gets the grant's proxy at the join and at an update", async () => {
  const files = [
    { path: SETTINGS, content: 'oom_score = -900\ndisabled_plugins = ["cri"]\n' },
    { path: '/etc/motd', content: "the grant's\n" },
  ]
  const grant = await site.grant({ skipPrepare: true, proxy: proxyAt(3128), files })
  const machine = await start(grant.name)
  await machine.run('sh', { input: await at.cli.out(`script ${grant.name} --action prepare`) })
  await machine.run('echo other >/etc/motd')
  const prepared = await machine.read(SETTINGS)
  expect(prepared).not.toContain('["cri"]')
  expect(await environmentOf(machine)).not.toContain('3128')

  const { changes } = JSON.parse(await machine.run('KUBEJOIN_DRY_RUN=1 KUBEJOIN_OUTPUT=json sh', { input: grant.sh }))
  const { status, stdout } = await runStubOn(machine, grant)

  expect(status, stdout).toBe(0)
  expect
    .soft(changes.filter((change) => /write \/|proxy/.test(change)))
    .toEqual(['write /etc/motd', "give containerd the grant's proxy, and restart it if that is new"])
  expect.soft([await machine.read(SETTINGS), await machine.read('/etc/motd')]).toEqual([prepared, "the grant's\n"])
  expect.soft(await environmentOf(machine)).toContain('HTTPS_PROXY=http://192.0.2.1:3128')

  await at.edit(grant, { proxy: proxyAt(3129) })
  expect(await at.byScript(machine, grant)).toMatchObject({ status: 0 })
  expect(await environmentOf(machine)).toContain('HTTPS_PROXY=http://192.0.2.1:3129')

  await at.edit(grant, { proxy: null })
  expect(await at.byScript(machine, grant)).toMatchObject({ status: 0 })
  expect(await environmentOf(machine)).not.toContain('3129')

  await at.edit(grant, { files: [{ path: SETTINGS, content: 'oom_score = -800\n' }] })
  const replaced = await at.byScript(machine, grant)
  expect(replaced).toMatchObject({ status: 0, stdout: expect.stringContaining('since this image was prepared') })
  expect(await machine.read(SETTINGS)).toBe('oom_score = -800\n')
  expect(stdout).not.toContain('since this image was prepared')
})

test("a runtime that the image's own builder set up gets no proxy, and is not restarted", async () => {
  const grant = await site.grant({ skipPrepare: true, proxy: proxyAt(3128) })
  const machine = await start(grant.name)
  const before = await startsOf(machine, 'containerd')

  expect(await runStubOn(machine, grant)).toMatchObject({ status: 0 })

  expect(await startsOf(machine, 'containerd')).toBe(before)
  expect(await machine.run('find /etc/systemd /etc/kubejoin -name "*proxy*"')).toBe('')
})
