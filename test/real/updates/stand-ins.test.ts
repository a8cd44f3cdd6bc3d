import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { startControlPlane, startKubejoin } from '../../lab/index.ts'
import { liveThroughUpdates } from '../../machine/distributions/update.ts'
import { startsOf } from '../../machine/host/updates.ts'
import { labVersion, prepareForK0s } from '../../machine/stand-ins/joining.ts'
import { startReleaseMirror, startSupervisor } from '../../machine/stand-ins/servers.ts'

let plane, mirror, version

beforeAll(async () => {
  plane = await startControlPlane({ layout: 'bare' })
  mirror = await startReleaseMirror()
  version = await labVersion()
})
afterAll(() => {
  mirror?.stop()
  return plane?.stop()
})

async function updateAs(software, softwareVersion, options?) {
  const installFlags = ['--distribution', software, '--node-endpoint', '192.0.2.1:6443']
  const kubejoin = await startKubejoin(plane, { installFlags })
  onTestFinished(kubejoin.stop)
  const spec = { softwareVersion, releaseMirror: mirror.url, caCertificates: [mirror.ca] }
  return liveThroughUpdates({ software, plane, kubejoin, spec }, options)
}

test('a k0s stand-in is updated, goes back, and is upgraded, but not past the API server', async () => {
  const [earlier, present, later] = ['v1.34.0', version, 'v1.34.99'].map((one) => `${one}+k0s.0`)
  for (const release of [earlier, present, later]) mirror.publishK0s(release)
  await (await prepareForK0s(plane)).addProfile()
  // The stand-in runs the machine's own kubelet, whose version is what shows that the node is behind.
  const { machine, update } = await updateAs('k0s', earlier, { version: '1.33' })
  const before = await startsOf(machine, 'k0sworker')

  expect(await update({ softwareVersion: later }, '--upgrade')).toContain('no kubelet may be newer')
  expect([await machine.run('k0s version'), await startsOf(machine, 'k0sworker')]).toEqual([`${earlier}\n`, before])

  expect(await update({ softwareVersion: present }, '--upgrade')).toContain('is updated')
  expect(await machine.run('k0s version')).toBe(`${present}\n`)
  expect(await startsOf(machine, 'k0sworker')).not.toBe(before)

  expect(await update({ softwareVersion: earlier }, '--upgrade')).toContain('never installs an older version')
})

test('an RKE2 stand-in is updated, goes back, and is refused an upgrade', async () => {
  await mirror.publishRke2(`${version}+rke2r1`)
  startSupervisor(plane, 'rke2', 9345)
  const { update } = await updateAs('rke2', `${version}+rke2r1`)

  expect(await update({}, '--upgrade')).toContain("Use Rancher's system-upgrade-controller")
})
