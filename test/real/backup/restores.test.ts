// Real machines boot with user-data exactly as the earlier releases rendered it. Every command is taken from docs/backup.md.
import { chmodSync, mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { RECORDINGS, readRecording, storeRecorded } from '../../cluster/recorded.ts'
import {
  attempt,
  boot,
  CLI,
  jsonApi,
  runPod,
  startControlPlane,
  startDaemon,
  startKubejoin,
  succeeded,
  waitFor,
  waitForReady,
} from '../../lab/index.ts'
import { examplesOf } from '../../manual.ts'

const [BACK_UP] = examplesOf('backup', 'Make a backup')
const [RESTORE, THAW] = examplesOf('backup', 'Restore')

describe.each(RECORDINGS)('user-data that was recorded as %s joins', (recording) => {
  const { objects, passes, userData } = readRecording(recording)
  const cwd = mkdtempSync(join(tmpdir(), 'restores-'))
  const machines = []
  let plane, serving

  const env = () => ({ PATH: `${cwd}:${process.env.PATH}`, KUBECONFIG: plane.kubeconfig })
  async function paste(script: string) {
    const { status, stdout, stderr } = await attempt('sh', ['-ec', script], { cwd, env: env() })
    expect(status, script + stdout + stderr).toBe(0)
    return stdout
  }

  const stored = (name: string) =>
    Object.values<any[]>(objects)
      .flat()
      .find(({ metadata }) => metadata.name === name)
  const service = jsonApi('https://192.0.2.1:8443', atob(stored('kubejoin-ca').data['tls.crt']))
  async function serve() {
    const args = [CLI, 'serve', '--listen', '192.0.2.1:8443']
    serving = startDaemon(process.execPath, args, { log: join(cwd, 'serve.log'), env: env() })
    await waitFor('kubejoin to serve', () => succeeded(service('GET', '/readyz')), { guard: serving.assertRunning })
  }

  async function joined(name: string) {
    const machine = await boot({ name, userData: userData['/grants/workers/user-data?format=cloud-config'] })
    machines.push(machine)
    await waitForReady(plane, machine)
    expect((await machine.waitForCloudInit()).errors, await machine.output()).toEqual([])
    return machine
  }

  async function answerTo(token: string, nodeName: string) {
    return (await service('POST', '/v1/joins', { nodeName, machineKey: 'a'.repeat(64) }, { token })).body.code
  }

  async function expectRefusals() {
    const answers = [
      answerTo(passes.revoked, 'new'),
      answerTo(passes.spent, 'new'),
      answerTo(passes.workers, 'evicted'),
    ]
    expect(await Promise.all(answers)).toEqual(['grant_revoked', 'grant_full', 'node_evicted'])
  }

  beforeAll(async () => {
    writeFileSync(join(cwd, 'kubejoin'), `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"\n`)
    chmodSync(join(cwd, 'kubejoin'), 0o755)
    plane = await startControlPlane()
    await startKubejoin(plane, { serve: false })
    await storeRecorded(plane, objects)
    await plane.kubectl([
      '-n',
      'kubejoin-secrets',
      'create',
      'secret',
      'generic',
      'site',
      '--from-literal=password=recorded',
    ])
    await plane.api('POST', '/api/v1/nodes', { metadata: { name: 'joined' } })
    await paste(BACK_UP)
  })

  afterAll(async () => {
    for (const machine of machines) if (machine.isOn()) await machine.stop()
    await serving?.stop()
    await plane?.stop()
  })

  test('the same cluster, whose grants were deleted while the service ran', async () => {
    await serve()
    await plane.kubectl(['-n', 'kubejoin', 'delete', 'joingrants', '--all'])
    expect(await answerTo(passes.workers, 'w1')).toBe('grant_revoked')

    await paste(RESTORE)
    await paste(THAW)

    await joined('w1')
    await expectRefusals()
  })

  test('after the namespace was deleted, and the node that joined after the backup counts', async () => {
    await serving.stop()
    await plane.kubectl(['delete', 'namespace', 'kubejoin'])

    await paste(RESTORE)
    await serve()
    await paste(THAW)

    await (await joined('w2')).stop()
    expect(await runPod(plane, machines[0], 'echo unharmed')).toBe('unharmed\n')
    await expectRefusals()
    // The grant has three places: the recording's node, w1 and w2.
    expect(await answerTo(passes.workers, 'w3')).toBe('grant_full')
  })

  test('a new cluster with another CA and endpoint, under a name that the old one had', async () => {
    await paste(BACK_UP)
    await Promise.all([machines[0].stop(), serving.stop(), plane.stop()])
    plane = await startControlPlane({ port: 7443, nodeEndpoint: '192.0.2.1:7443' })

    expect(await paste(RESTORE)).toContain('another cluster')
    await serve()
    await paste(THAW)

    const machine = await joined('w2')
    expect(await machine.read('/etc/kubernetes/kubelet.conf')).toContain('server: https://192.0.2.1:7443')
    expect(await runPod(plane, machine, 'echo rebuilt')).toBe('rebuilt\n')
    await expectRefusals()
  })
})
