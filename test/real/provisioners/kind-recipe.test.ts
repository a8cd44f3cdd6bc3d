import { expect, onTestFinished, test } from 'vitest'
import { boot, CLI, run, runPod, startControlPlane, startKubejoin, succeeded } from '../../lab/index.ts'
import { examplesOf } from '../../manual.ts'

test("the manual's commands join a machine to a cluster that is set up as kind does it", async () => {
  const plane = await startControlPlane({
    nodeEndpoint: 'kind-control-plane:6443',
    certSANs: ['kind-control-plane', '192.0.2.1'],
    kubeletConfig: { cgroupRoot: '/kubelet' },
  })
  onTestFinished(plane.stop)
  const metadata = { name: 'kind-control-plane', labels: { 'node-role.kubernetes.io/control-plane': '' } }
  await succeeded(
    plane.api('POST', '/api/v1/nodes', { metadata, spec: { providerID: 'kind://docker/kind/kind-control-plane' } }),
  )
  const kubejoin = await startKubejoin(plane, { port: 8443, serve: false })
  onTestFinished(kubejoin.stop)
  expect((await kubejoin.attempt(['doctor'])).stdout).toContain('is inside Docker')

  const [, commands] = examplesOf('provisioners', 'kind and k3d')
  const script = `kubejoin() { '${process.execPath}' '${CLI}' "$@"; }\n${commands}cat user-data.sh`
  const stdout = await run('sh', ['-ec', script], {
    cwd: plane.dir,
    env: { HOST: '192.0.2.1', KUBECONFIG: plane.kubeconfig },
  })
  await kubejoin.serve()
  const machine = await boot({ name: 'vm', userData: stdout.slice(stdout.indexOf('#!')) })

  await machine.waitForCloudInit()
  expect(await machine.output()).toContain('Node vm has joined')
  expect(await runPod(plane, machine, 'grep kind /etc/hosts')).toBe('192.0.2.1 kind-control-plane\n')
  expect((await kubejoin.attempt(['doctor'])).stdout).not.toContain('Docker')
})
