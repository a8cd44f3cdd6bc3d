// Each release of containerd is asked about images in its own way, and a real kubelet's log is read.
import { createServer } from 'node:net'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { boot, loadPodImage, POD_IMAGE, succeeded } from '../../lab/index.ts'
import { runStubOn, startSite, unavailable } from '../../machine/host/site.ts'

const PODS = '/api/v1/namespaces/default/pods'
let site
beforeAll(async () => {
  site = await startSite()
})
afterAll(() => site?.stop())

async function started(name: string, options = {}) {
  const machine = await boot({ name, ...options })
  onTestFinished(machine.stop)
  await machine.waitForCloudInit()
  return machine
}

async function warningsOfJoin(machine, grant) {
  const { status, stdout } = await runStubOn(machine, grant)
  expect(status, stdout).toBe(0)
  return (await site.joins(grant))[0].status.warnings
}

test('containerd 2, behind a registry that never answers, has its sandbox image named', async () => {
  const machine = await started('silent', { containerd: '2' })
  const silent = createServer(() => {}).listen(5999, '192.0.2.1')
  onTestFinished(() => void silent.close())
  const grant = await site.grant({ registryMirrors: { 'lab.test': ['http://192.0.2.1:5999'] } })

  expect(await warningsOfJoin(machine, grant)).toEqual([
    expect.stringContaining(`cannot pull ${POD_IMAGE}: no answer within 20 s`),
  ])
})

test("a machine that has the sandbox image is warned only of its first pod's image", async () => {
  const machine = await started('proxyless')
  await loadPodImage(machine)
  const grant = await site.grant()
  const containers = [{ name: 'main', image: 'lab.test/kube-proxy:v1' }]
  const spec = { nodeName: grant.name, hostNetwork: true, tolerations: [{ operator: 'Exists' }], containers }
  let tried = false
  // A DaemonSet's pod would be there within a second. Under load, the check has to wait for it.
  site.intercept(
    (path) =>
      !tried &&
      path.endsWith('/check') &&
      (async (response) => {
        await site.plane.api('POST', PODS, { metadata: { name: 'first' }, spec })
        tried = /ErrImagePull|ImagePullBackOff/.test(
          JSON.stringify(await succeeded(site.plane.api('GET', `${PODS}/first`))),
        )
        unavailable(response)
      }),
  )

  expect(await warningsOfJoin(machine, grant)).toEqual([
    expect.stringContaining('could not pull lab.test/kube-proxy:v1,'),
  ])
})
