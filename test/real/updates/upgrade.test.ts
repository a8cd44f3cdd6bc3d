// The control plane goes from 1.33 to 1.34, and the workers follow from a package repository.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { runPod, waitFor } from '../../lab/index.ts'
import { buildRepositories } from '../../machine/host/apt.ts'
import { serveFiles } from '../../machine/host/servers.ts'
import { startSite } from '../../machine/host/site.ts'
import { kubeletFlags, SLOWLY, startsOf, updatesAt } from '../../machine/host/updates.ts'

let site, at, mirror, grant, plainGrant, machines, plain, version

const nodes = async () => (await at.api('GET', '/api/v1/nodes')).items
const versionOf = async (name) => (await site.node(name)).status.nodeInfo.kubeletVersion

beforeAll(async () => {
  site = await startSite({ plane: { version: '1.33' } })
  at = updatesAt(site)
  const spec = { nodeName: undefined, kubeletArgs: { 'max-pods': '77' }, kubeletConfig: { containerLogMaxFiles: 3 } }
  grant = await site.grant(spec)
  plainGrant = await site.grant({
    ...spec,
    nodeSoftware: 'kubelet',
    kubeletArgs: {
      'cgroup-driver': 'cgroupfs',
      'cgroups-per-qos': 'false',
      'enforce-node-allocatable': '',
      'local-storage-capacity-isolation': 'false',
      'fail-swap-on': 'false',
    },
  })
  ;[plain, ...machines] = await Promise.all([
    at.join(plainGrant, 'plain', { version: '1.33' }),
    ...['w1', 'w2'].map((name) => at.join(grant, name, { version: '1.33' })),
  ])
  await site.plane.upgrade('1.34')
  version = (await at.api('GET', '/version')).gitVersion
  const repositories = await buildRepositories(version.replace(/^v([\d.]+).*/, '$1'))
  mirror = await serveFiles('192.0.2.1', repositories.root)
  const source = `deb [trusted=no signed-by=/etc/apt/keyrings/os.asc] ${mirror.url}/os/ /\n`
  const files = [
    { path: '/etc/apt/keyrings/os.asc', content: repositories.key.publicKey },
    { path: '/etc/apt/sources.list.d/os.list', content: source },
  ]
  for (const one of [grant, plainGrant])
    await at.edit(one, {
      caCertificates: [mirror.ca],
      files,
      repositories: { kubernetes: { url: `${mirror.url}/kubernetes` } },
    })
}, 900_000)
afterAll(async () => {
  mirror?.stop()
  await site?.stop()
})

test('without --upgrade, an update leaves the version and the kubelet alone', async () => {
  const before = await startsOf(machines[0], 'kubelet')

  await at.cli.ok('node update w1')

  expect((await at.drift(grant)).w1).toEqual(['version'])
  expect(await machines[0].run('kubelet --version; kubeadm version -o short')).toMatch(/1\.33.*\n.*1\.33/)
  expect(await startsOf(machines[0], 'kubelet')).toBe(before)
})

test('one command upgrades the kubeadm workers, one at a time, and keeps their settings', async () => {
  const uids = (await nodes()).map(({ metadata }) => metadata.uid)
  await at.startPod('w1')
  const cordoned = new Set()
  const watch = setInterval(async () => {
    cordoned.add((await nodes()).flatMap(({ metadata, spec }) => (spec.unschedulable ? metadata.name : [])).join())
  }, 500)

  await at.cli.ok(`node update --grant ${grant.name} --upgrade`).finally(() => clearInterval(watch))

  expect([...cordoned].filter(Boolean)).toEqual(['w1', 'w2'])
  expect(await at.containers()).toEqual([])
  for (const machine of machines) {
    expect(await versionOf(machine.name)).toBe(version)
    expect(await machine.run('apt-mark showhold')).toBe('kubeadm\nkubelet\n')
    expect(await kubeletFlags(machine)).toContain('--max-pods=77')
    const { kubeletconfig } = await waitFor(
      'its settings',
      () => at.api('GET', `/api/v1/nodes/${machine.name}/proxy/configz`),
      SLOWLY,
    )
    expect(kubeletconfig.containerLogMaxFiles).toBe(3)
    expect(await runPod(site.plane, machine, 'echo works')).toBe('works\n')
  }
  expect((await nodes()).map(({ metadata }) => metadata.uid)).toEqual(uids)
  expect(await at.drift(grant)).toEqual({ w1: [], w2: [] })
  await at.expectNothingLeft()
})

test('a plain kubelet is upgraded by the script', async () => {
  const { status, stdout } = await at.byScript(plain, plainGrant, '--upgrade')

  expect(status, stdout).toBe(0)
  await expect.poll(() => versionOf('plain'), SLOWLY).toBe(version)
  expect(await at.drift(plainGrant)).toEqual({ plain: [] })
})
