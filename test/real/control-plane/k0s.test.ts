import { expect, onTestFinished, test } from 'vitest'
import { startKubejoin, succeeded, waitForReady } from '../../lab/index.ts'
import { bootWithGrant } from '../../machine/stand-ins/joining.ts'
import { startReleaseMirror } from '../../machine/stand-ins/servers.ts'
import { K0S_FLAGS, K0S_WORKER_FILES, k0sControllerFiles, publishRealK0s, startK0s } from '../distributions/k0s.ts'
import { ifAtHand } from '../programs.ts'
import needs from './k0s.needs.ts'

const program = await ifAtHand(needs)

/** Boots a controller, and joins a second one to it. */
async function joinSecond({ withKubelet }) {
  const mirror = await startReleaseMirror()
  onTestFinished(mirror.stop)
  const plane = await startK0s(program, { externalAddress: '192.0.2.50' }, { withKubelet })
  onTestFinished(plane.stop)
  if (withKubelet) await waitForReady(plane, plane.machine)
  const kubejoin = await startKubejoin(plane, {
    installFlags: ['--distribution', 'k0s', '--allow', 'control-plane-joins'],
  })
  onTestFinished(kubejoin.stop)

  const { '/etc/k0s/k0s.yaml': _, ...files } = (await k0sControllerFiles('')) as any
  const spec = {
    ...(await publishRealK0s(mirror, program)),
    role: 'control-plane',
    singleUse: true,
    preJoin: ['chmod +x /usr/local/bin/*'],
    k0sController: { config: await plane.machine.read('/etc/k0s/k0s.yaml'), args: [K0S_FLAGS] },
  }
  const machine = await bootWithGrant(kubejoin, 'second', spec, {
    files: { ...files, ...(withKubelet && K0S_WORKER_FILES) },
  })
  expect(await machine.finished()).toContain('second has joined')
  const members = async () => Object.values(JSON.parse(await plane.machine.run('k0s etcd member-list')).members).sort()
  expect(await members()).toEqual(['https://192.0.2.10:2380', 'https://192.0.2.21:2380'])
  expect(await machine.run('k0s kubectl get --raw /readyz')).toMatch(/^ok/)
  expect(JSON.parse(await kubejoin.cli(['join', 'show', 'second', '-o', 'json']))).toMatchObject({ state: 'joined' })
  expect(
    (
      await succeeded(
        plane.api('GET', '/api/v1/namespaces/kube-system/secrets?fieldSelector=type=bootstrap.kubernetes.io/token'),
      )
    ).items,
  ).toEqual([])
  return { plane, kubejoin, machine, members }
}

test.skipIf(!program)('a real k0s controller joins with no Node, and kubejoin-reset takes it out of etcd', async () => {
  const { plane, kubejoin, machine, members } = await joinSecond({ withKubelet: false })
  expect((await succeeded(plane.api('GET', '/api/v1/nodes'))).items).toEqual([])

  expect(await machine.run('kubejoin-node status')).toMatch(/ok +API server/)
  await machine.run('kill -STOP $(pidof kube-apiserver)')
  expect(await machine.exec('kubejoin-node status')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('FAULT API'),
  })
  await machine.run('kill -CONT $(pidof kube-apiserver)')

  expect((await kubejoin.attempt(['node', 'retire', 'second', '--yes'])).stderr).toContain('kubejoin-reset')
  await machine.run('kubejoin-reset')
  expect(await members()).toEqual(['https://192.0.2.10:2380'])
  await kubejoin.cli(['node', 'remove', 'second', '--yes'])
})

test.skipIf(!program)('it runs a kubelet, and keeps pods away, if the first controller does', async () => {
  const { plane, machine, members } = await joinSecond({ withKubelet: true })
  const { metadata, spec } = await waitForReady(plane, 'second')
  expect(metadata.labels).toHaveProperty(['node.k0sproject.io/role'], 'control-plane')
  expect(spec.taints).toContainEqual({ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' })

  await machine.run('kubejoin-reset')
  expect(await members()).toEqual(['https://192.0.2.10:2380'])
})
