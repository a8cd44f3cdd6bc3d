import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { startKubejoin, succeeded, waitForReady } from '../../lab/index.ts'
import { expectPodToRun, liveThrough } from '../../machine/distributions/life-cycle.ts'
import { liveThroughUpdates } from '../../machine/distributions/update.ts'
import { bootWithGrant } from '../../machine/stand-ins/joining.ts'
import { startReleaseMirror } from '../../machine/stand-ins/servers.ts'
import { ifAtHand } from '../programs.ts'
import needs from './k0s.needs.ts'
import { K0S_WORKER_FILES, loadImageIntoK0s, publishRealK0s, startK0s } from './k0s.ts'

const program = await ifAtHand(needs)

describe.skipIf(!program)('the real k0s', () => {
  let mirror, spec
  beforeAll(async () => {
    mirror = await startReleaseMirror()
    spec = await publishRealK0s(mirror, program)
  })
  afterAll(() => mirror?.stop())

  async function startCluster(api?) {
    const plane = await startK0s(program, api)
    onTestFinished(plane.stop)
    // Only the API server of a k0s release has the mark by which kubejoin knows the distribution.
    const marked = (await succeeded(plane.api('GET', '/version'))).gitVersion.includes('+k0s')
    const kubejoin = await startKubejoin(plane, { installFlags: marked ? [] : ['--distribution', 'k0s'] })
    onTestFinished(kubejoin.stop)
    return { software: 'k0s' as const, plane, kubejoin, spec, files: K0S_WORKER_FILES, loadImage: loadImageIntoK0s }
  }

  test('takes a worker, which reboots, and is replaced, evicted and reset', async () => {
    await liveThrough(await startCluster())
  })

  test('has a worker updated, which goes back after a bad flag', async () => {
    await liveThroughUpdates(await startCluster())
  })

  test("with an externalAddress, sends workers there, by a grant and by a classic token's line", async () => {
    const subject = await startCluster({ externalAddress: '192.0.2.50' })
    const { plane, kubejoin, files } = subject
    const registryMirrors = { 'docker.io': ['https://mirror.example.com'] }
    const machine = await bootWithGrant(kubejoin, 'outer', { ...spec, registryMirrors }, { files })

    expect(await machine.finished()).toContain('Node outer has joined')
    expect(await machine.read('/var/lib/k0s/kubelet.conf')).toContain('server: https://192.0.2.50:6443')
    expect(await machine.read('/run/k0s/containerd-cri.toml')).toContain('/etc/k0s/containerd.d/certs.d')
    await expectPodToRun(subject, machine)
    const { findings } = JSON.parse((await kubejoin.attempt(['doctor', '-o', 'json'])).stdout)
    expect(findings.filter(({ status }) => status === 'failed')).toEqual([])

    await machine.run(`systemctl disable --now k0sworker && rm /etc/systemd/system/k0sworker.service
      rm -r /var/lib/k0s/kubelet.conf /var/lib/k0s/kubelet/pki`)
    const { command } = JSON.parse(await kubejoin.cli(['token', 'create', '-o', 'json']))
    const labFlags = Object.entries(spec.kubeletArgs).map(([name, value]) => `--${name}=${value}`)
    await machine.run(command.replace('install worker', `$& '--kubelet-extra-args=${labFlags.join(' ')}'`))
    await waitForReady(plane, 'debian')
  })
})
