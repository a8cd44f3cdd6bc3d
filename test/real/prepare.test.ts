import { expect, onTestFinished, test } from 'vitest'
import { attempt, boot, runPod, startControlPlane, startKubejoin, waitForReady } from '../lab/index.ts'
import { buildRepositories, installingFrom } from '../machine/host/apt.ts'
import { serveFiles } from '../machine/host/servers.ts'
import { applyGrant } from '../machine/stand-ins/joining.ts'

const VALUE = 'a-value-from-a-secret'

test('an image from prepare holds no secret or identity, and two machines join from it with no package repository', async () => {
  const plane = await startControlPlane({ clusterConfig: { imageRepository: '192.0.2.1:9/k8s' } })
  onTestFinished(plane.stop)
  const kubejoin = await startKubejoin(plane)
  const release = (await plane.api('GET', '/version')).body.gitVersion.replace(/^v([\d.]+).*/, '$1')
  const repositories = await buildRepositories(release)
  const mirror = await serveFiles('192.0.2.1', repositories.root)
  await plane.kubectl([
    '-n',
    'kubejoin-secrets',
    'create',
    'secret',
    'generic',
    'rack',
    `--from-literal=value=${VALUE}`,
  ])
  const secret = { secretKeyRef: { name: 'rack', key: 'value' } }
  const spec = installingFrom(mirror, repositories)
  const stub = await applyGrant(kubejoin, 'baked', {
    ...spec,
    nodeName: undefined,
    packages: ['rack-tools'],
    files: [
      ...spec.files,
      { path: '/etc/keytab', contentFrom: secret },
      { path: '/etc/private', mode: '0600', content: VALUE },
    ],
    registries: [{ host: 'lab.test', username: 'rack', passwordFrom: secret }],
  })
  const [prepare, check] = await Promise.all(
    ['prepare', 'check'].map((action) => kubejoin.cli(['script', 'baked', '--action', action])),
  )
  const builder = await boot({ name: 'builder', image: 'bare' })
  await builder.waitForCloudInit()

  const before = JSON.parse(await builder.run('KUBEJOIN_OUTPUT=json sh', { input: check }))
  expect(before.changes).toEqual(expect.arrayContaining(['install rack-tools', 'install containerd']))
  await kubejoin.stop()
  await builder.run('sh', { input: prepare })

  const identity =
    '/var/lib/kubejoin /etc/kubejoin/owner /etc/kubejoin/node /var/lib/kubelet/pki/* /etc/kubernetes/*.conf /etc/systemd/system/kubejoin*'
  expect((await builder.exec(`ls -d ${identity}`)).stdout).toBe('')
  await builder.powerOff()
  const pass = (await kubejoin.cli(['user-data', 'baked', '--format', 'pass'])).trim()
  const words = [pass, VALUE, Buffer.from(`rack:${VALUE}`).toString('base64')].flatMap((word) => ['-e', word])
  const found = await attempt('grep', ['-rlF', '-D', 'skip', ...words, 'changes', 'volumes'], {
    cwd: `${builder.root}/..`,
  })
  expect(found).toMatchObject({ status: 1, stdout: '' })

  mirror.stop()
  await kubejoin.serve()
  for (const name of ['w1', 'w2']) {
    const machine = await boot({ name, image: 'bare', copyOf: builder, userData: stub })
    expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
    await waitForReady(plane, machine)
    expect(await machine.output()).not.toContain('kubejoin: installing')
    expect(await runPod(plane, machine, 'echo hello')).toBe('hello\n')
    expect(await machine.run('rack-number; cat /etc/keytab /etc/private')).toBe(`7\n${VALUE}${VALUE}`)
    const refused = await machine.exec('sh', { input: prepare })
    expect(refused).toMatchObject({ status: 1, stdout: expect.stringContaining("would hold a node's identity") })
    await machine.stop()
  }
})
