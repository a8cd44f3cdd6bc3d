// Today's code takes over from an earlier release, with joins under way. The release is built from the git history.
import { mkdtempSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { installService } from '../../src/lab/service.ts'
import { run, simulatedMachine, startControlPlane, startKubejoin, succeeded } from '../lab/index.ts'

const RELEASE = '2260e27'
let plane, old, current, earlier

async function buildRelease(): Promise<string> {
  const cwd = mkdtempSync(join(tmpdir(), 'release-'))
  await run('sh', ['-c', 'git archive "$0" | tar -x -C "$1"', RELEASE, cwd])
  symlinkSync(resolve('node_modules'), join(cwd, 'node_modules'))
  await run(process.execPath, ['scripts/build.mjs'], { cwd })
  return join(cwd, 'dist/cli.js')
}

async function passOf(service, name: string, ...flags: string[]) {
  await service.cli(['grant', 'create', name, ...flags])
  return (await service.cli(['user-data', name, '--format', 'pass'])).trim()
}

/** A machine that calls whichever service is running. */
const machineOf = (pass: string, name: string) =>
  simulatedMachine({ service: (...call) => (current ?? old).api(...call), server: plane.server, pass, name })

beforeAll(async () => {
  plane = await startControlPlane()
  old = await installService(await buildRelease(), plane, {})
  await old.serve()
  const pass = await passOf(old, 'early', '--max-nodes', '3')
  const [joined, withToken, withCertificate, failed] = ['joined', 'has-token', 'has-certificate', 'failed'].map(
    (name) => machineOf(pass, name),
  )
  await joined.join()
  await succeeded(withToken.requestToken())
  await withCertificate.obtainCertificate()
  await succeeded(failed.progress({ step: 'install', failure: 'no disk' }))
  earlier = { pass, withToken, withCertificate, failed }
  await old.stop()
  current = await startKubejoin(plane)
})
afterAll(() => Promise.all([old?.stop(), current?.stop(), plane?.stop()]))

test('names and places that the release gave out are still taken', async () => {
  const refusalOf = async (pass, name) => (await machineOf(pass, name).requestToken()).body.code
  const other = await passOf(current, 'other')

  expect(await refusalOf(earlier.pass, 'late')).toBe('grant_full')
  for (const name of ['joined', 'has-token', 'has-certificate']) expect(await refusalOf(other, name)).toBe('name_taken')
})

test('joins that the release began finish, with the same token and a recorded certificate', async () => {
  const { withToken, withCertificate } = earlier
  const { token } = withToken.held
  await withToken.join()
  await withCertificate.register()
  await withCertificate.reach('joined')

  expect(withToken.held.token).toBe(token)
  const { items } = JSON.parse(await current.cli(['join', 'list', '--grant', 'early', '-o', 'json']))
  const { certificates } = items.find(({ nodeName }) => nodeName === 'has-certificate')
  expect(certificates).toMatchObject([{ csr: withCertificate.held.csr, sha256: expect.any(String) }])
})

test('a machine that failed under the release joins once a place is free', async () => {
  expect((await earlier.failed.requestToken()).body.code).toBe('grant_full')
  await succeeded(plane.api('DELETE', '/api/v1/nodes/joined'))
  await earlier.failed.join()
})
