import { beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { readRecord } from '../../../src/deploy/record.ts'
import { succeeded } from '../../lab/index.ts'
import { RECORDINGS, readRecording, storeRecorded } from '../recorded.ts'
import { codeOf, OURS, useRig } from '../rig.ts'

function stubIn(path: string, text: string): string {
  if (path.endsWith('ignition')) return atob(JSON.parse(text).storage.files[0].contents.source.split(',')[1])
  return (path.endsWith('maas') ? atob(text) : text).replace(/^ +/gm, '')
}

describe.each(RECORDINGS)('what was stored as %s', (file) => {
  const { recordedAt, machineKey, token, passes, userData, objects } = readRecording(file)
  const rig = useRig()
  let service: any
  const admin = (path: string) => succeeded(service.admin('GET', path))

  beforeAll(async () => {
    await storeRecorded(rig.plane, objects)
    await succeeded(rig.plane.api('POST', '/api/v1/nodes', { metadata: { name: 'joined' } }))
    service = rig.instance()
  })
  beforeEach(() => {
    rig.clock.ahead = Date.parse(recordedAt) - Date.now()
  })

  test("passes today's schemas whole", async () => {
    for (const [path, items] of Object.entries<any[]>(objects).filter(([path]) => path.startsWith(OURS)))
      for (const { metadata, spec, status } of items) {
        const stored = await succeeded(rig.plane.api('GET', `${path}/${metadata.name}`))
        expect(stored).toMatchObject({ spec, ...(status && { status }) })
        await succeeded(rig.plane.api('PUT', `${path}/${metadata.name}?dryRun=All&fieldValidation=Strict`, stored))
      }
  })

  test('can be saved as it is, but keeps its checks against a spec that lacks them', async () => {
    const { spec } = await admin('/grants/everything')
    const save = (spec) => service.admin('PUT', '/grants/everything', { spec, dryRun: true })
    expect((await succeeded(save(spec))).changes).toEqual([])
    expect(codeOf(await save({ expiresAt: spec.expiresAt }))).toBe('409 check_loosened')
  })

  test('is listed as it stood', async () => {
    const states = async (path, key) =>
      Object.fromEntries((await admin(path)).items.map((one) => [one[key], one.state]))
    expect(await states('/grants', 'name')).toEqual({
      workers: 'active',
      everything: 'active',
      spent: 'spent',
      revoked: 'revoked',
      ...(passes.rack && { rack: 'active', paused: 'paused' }),
    })
    expect(await states('/joins', 'nodeName')).toMatchObject({ joined: 'joined', halfway: 'issued', failed: 'failed' })
    expect((await admin('/tokens')).items).toContainEqual(expect.objectContaining({ description: 'rack 7' }))
  })

  test.runIf(passes.rack)("finds an inventory's machine, and reads a deployment's record", async () => {
    const listed = await service.machine(passes.rack, 'unnamed').requestToken({ serial: 'SN-1' })
    expect(listed.body).toMatchObject({ nodeName: 'rack-1' })
    expect(await readRecord(rig.asAdmin(), { kind: 'cloudflare', name: 'kubejoin' })).toMatchObject({
      member: 'lab',
      url: 'https://kubejoin.example.com',
    })
  })

  // A release may improve the stub's steps. test/machine/userdata/first-boot.test.ts runs the recorded ones.
  test('renders the same pass and the same call of curl, and stubs with the same variables', async () => {
    const variablesOf = (text: string) =>
      /^KJ_PASS=.*?^KJ_NO_PROXY=[^\n]*/ms.exec(text)[0].replace(/^KJ_FROM=.*\n/m, '')
    for (const [path, text] of Object.entries<string>(userData)) {
      // Today's also tell the service which address and CA they have.
      const today = (await admin(path)).userData.replace(/ -H Kubejoin-User-Data:\S+/, '')
      if (path.endsWith('=pass')) expect(today, path).toBe(text)
      else if (path.endsWith('=curl')) expect(today.replace(/\((.*) \|\| echo exit 1\)/, '$1'), path).toBe(text)
      else expect(variablesOf(stubIn(path, today)), path).toBe(variablesOf(stubIn(path, text)))
    }
  })

  test('still refuses what it refused', async () => {
    const ask = async (pass, name) => codeOf(await service.machine(pass, name).requestToken())
    expect(await ask(passes.revoked, 'new')).toBe('403 grant_revoked')
    expect(await ask(passes.spent, 'new')).toBe('403 grant_full')
    expect(await ask(passes.workers, 'evicted')).toBe('403 node_evicted')
    expect(await ask(passes.workers, 'halfway')).toBe('409 name_taken')
  })

  test('gives a retry its old token, and joins a new machine to the last place', async () => {
    expect((await service.machine(passes.workers, 'halfway', machineKey).requestToken()).body.token).toBe(token)
    expect((await service.api('GET', '/v1/join', undefined, { token: passes.everything })).status).toBe(200)
    // The API server goes by the real time, and tokens by the service's.
    rig.clock.ahead = 0
    await service.machine(passes.workers, 'halfway', machineKey).join()
    await service.machine(passes.workers, 'third').join()
    expect(codeOf(await service.machine(passes.workers, 'fourth').requestToken())).toBe('403 grant_full')
  })
})
