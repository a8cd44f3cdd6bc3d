// Follows the manual's recipe with the real Packer. A copy of the machine's disk stands for a platform's snapshot.
import { expect, onTestFinished, test } from 'vitest'
import { attempt, boot, runPod, startControlPlane, startKubejoin, waitForReady } from '../../lab/index.ts'
import { buildRepositories, installingFrom } from '../../machine/host/apt.ts'
import { serveFiles } from '../../machine/host/servers.ts'
import { applyGrant, labVersion } from '../../machine/stand-ins/joining.ts'
import { examplesOf } from '../../manual.ts'
import { ifAtHand } from '../programs.ts'
import needs from './packer.needs.ts'
import { newUser } from './ssh.ts'

const packer = await ifAtHand(needs)
const OFFLINE = { CHECKPOINT_DISABLE: '1' }

test.skipIf(!packer)(
  "a machine from Packer's image joins with no package repository, and a node is refused",
  async () => {
    const plane = await startControlPlane({ clusterConfig: { imageRepository: '192.0.2.1:9/k8s' } })
    onTestFinished(plane.stop)
    const kubejoin = await startKubejoin(plane)
    const repositories = await buildRepositories((await labVersion()).slice(1))
    const mirror = await serveFiles('192.0.2.1', repositories.root)
    const stub = await applyGrant(kubejoin, 'workers', { ...installingFrom(mirror, repositories), nodeName: undefined })
    const user = await newUser(plane, packer)
    const builder = await boot({ name: 'builder', image: 'bare', interfaces: [['192.0.2.30/24']] })
    await user.admitTo(builder)
    const [recipe] = examplesOf('provisioners', 'Packer')

    const built = await user.paste(`${recipe}\npacker fmt -check -diff lib/node_modules/kubejoin/infra/packer`, OFFLINE)

    expect(built.status, built.stdout).toBe(0)
    expect(await builder.read('/etc/machine-id')).toBe('')
    expect((await builder.exec('ls -d /var/lib/cloud/instance /var/lib/kubejoin /dev/shm/*')).stdout).toBe('')
    await builder.powerOff()
    const pass = (await kubejoin.cli(['user-data', 'workers', '--format', 'pass'])).trim()
    const search = ['-rlF', '-D', 'skip', '-e', pass, '-e', 'begin_preparing', 'changes', 'volumes']
    expect(await attempt('grep', search, { cwd: `${builder.root}/..` })).toMatchObject({ status: 1, stdout: '' })

    mirror.stop()
    const machine = await boot({ name: 'w1', image: 'bare', copyOf: builder, userData: stub })
    expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
    await waitForReady(plane, machine)
    expect(await runPod(plane, machine, 'echo hello')).toBe('hello\n')

    // The lab's cloud-init deletes a new instance's host keys, and makes none.
    await machine.run('ssh-keygen -A && systemctl reset-failed && systemctl restart ssh')
    const machineId = await machine.read('/etc/machine-id')
    const refused = await user.paste(recipe.replace(builder.address, machine.address), OFFLINE)
    expect(refused).toMatchObject({ status: 1, stdout: expect.stringContaining("would hold a node's identity") })
    expect(await machine.read('/etc/machine-id')).toBe(machineId)
  },
)
