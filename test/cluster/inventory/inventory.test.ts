import { beforeAll, describe, expect, test } from 'vitest'
import { succeeded } from '../../lab/index.ts'
import { CLAIMS, codeOf, OURS, unique, useRig } from '../rig.ts'

const rig = useRig()
const UUID = '4c4c4544-0058-4b10-8032-b7c04f505133'
const save = (grant, machines, more = {}, service = rig.service) =>
  service.admin('POST', `/grants/${grant.name}/machines`, { machines, ...more })
const listed = async (grant, query = '') =>
  (await succeeded(rig.service.admin('GET', `/machines?grant=${grant.name}${query}`))).items
const apply = (name, spec) =>
  succeeded(
    rig.plane.api('POST', `${OURS}/joinmachines`, {
      apiVersion: 'kubejoin.internal/v1alpha1',
      kind: 'JoinMachine',
      metadata: { name },
      spec,
    }),
  )

async function rack(machines, spec = {}) {
  const grant = await rig.grant({ inventory: true, ...spec })
  await succeeded(save(grant, machines))
  return grant
}
const nameFor = async (grant, hardware, service = rig.service) => {
  const { body } = await service.machine(grant.pass, 'ubuntu').requestToken(hardware)
  return body.nodeName ?? body.code
}

test('each machine is found by any of its identifiers, gets its own entry, and sees no other', async () => {
  const role = 'node-role.kubernetes.io/gpu'
  const gpu = { key: 'gpu', effect: 'NoSchedule' }
  const grant = await rack(
    [
      {
        nodeName: 'a1',
        serial: '7xk2pq3',
        labels: { slot: '1', [role]: '' },
        taints: [{ ...gpu, value: 'a100' }],
        address: '192.0.2.31',
      },
      { nodeName: 'a2', uuid: UUID.toUpperCase() },
      { nodeName: 'a3', macs: ['3CEC.EF10.2203'] },
    ],
    { labels: { rack: '7', slot: 'none' }, taints: [gpu] },
  )
  const machine = rig.service.machine(grant.pass, 'ubuntu')
  const asked = { nodeName: 'ubuntu', machineKey: machine.machineKey, serial: '7XK2PQ3' }

  const { body } = await rig.service.api('POST', '/v1/admissions', asked, { token: grant.pass })
  await machine.join({ serial: '7XK2PQ3' })

  expect(body).toMatchObject({
    nodeName: 'a1',
    kubeletLabels: ['rack=7', 'slot=1'],
    taints: ['gpu=a100:NoSchedule'],
    address: '192.0.2.31',
  })
  expect((await rig.plane.api('GET', '/api/v1/nodes/a1')).body.metadata.labels).toHaveProperty([role])
  expect((await listed(grant, '&missing=true')).map(({ nodeName, state }) => `${nodeName} ${state}`)).toEqual([
    'a2 missing',
    'a3 missing',
  ])
  expect(await nameFor(grant, { uuid: UUID })).toBe('a2')
  expect(await nameFor(grant, { macs: ['02:00:00:00:00:01', '3c:ec:ef:10:22:03'] })).toBe('a3')
  const script = (await rig.service.api('GET', '/v1/join', undefined, { token: grant.pass })).body
  expect(script).not.toMatch(/7xk2pq3|4c4c4544/i)
})

test("an unlisted machine is refused and recorded, as is one that fits two entries or another grant's", async () => {
  const grant = await rack([
    { nodeName: 'b1', serial: 'B1' },
    { nodeName: 'b2', uuid: UUID },
  ])
  await rack([{ nodeName: 'b3', serial: 'B3' }])
  const hardware = { serial: 'B3', uuid: UUID.replace('4c', '5c'), macs: ['02:00:00:00:00:0b'] }

  expect(await nameFor(grant, hardware)).toBe('machine_not_listed')
  expect(await rig.joins(grant)).toMatchObject([{ spec: hardware, status: { state: 'failed' } }])
  expect(await nameFor(grant, { serial: 'B1', uuid: UUID })).toBe('machine_not_listed')
  expect(codeOf(await rig.service.machine(grant.pass, 'b1').requestToken())).toBe('403 machine_not_listed')
  expect(await rig.secrets(grant)).toEqual([])

  await succeeded(rig.service.admin('DELETE', `/grants/${grant.name}/machines/b1`))
  expect(await nameFor(grant, { serial: 'B1' })).toBe('machine_not_listed')
})

test('with approval unlisted, a listed machine goes in, and another waits until it is listed or approved', async () => {
  const grant = await rack([{ nodeName: 'c1', serial: 'C1' }], { approval: 'unlisted' })
  const [added, approved] = [rig.service.machine(grant.pass, 'ubuntu'), rig.service.machine(grant.pass, 'c3')]
  expect((await rig.service.machine(grant.pass).requestToken({ serial: 'C1' })).body.state).toBe('issued')
  expect((await added.requestToken({ serial: 'C2' })).status).toBe(202)
  const { code } = (await approved.requestToken({ serial: 'C3' })).body

  await succeeded(save(grant, [{ nodeName: 'c2', serial: 'C2' }]))
  await succeeded(rig.service.admin('POST', '/joins/c3/approve', { code }))

  expect((await added.requestToken({ serial: 'C2' })).body).toMatchObject({ state: 'issued', nodeName: 'c2' })
  expect((await approved.requestToken({ serial: 'C3' })).body.state).toBe('issued')
  expect((await rig.joins(grant)).map(({ spec }) => spec.nodeName).sort()).toEqual(['c1', 'c2', 'c3'])
})

test('entries that kubectl writes or edits count at once, and an invalid one fits nothing and says why', async () => {
  const grant = await rack([])
  await apply('d1', { grant: grant.name, nodeName: 'd1', serial: 'D1' })
  await apply('d2', { grant: grant.name, nodeName: 'd2', serial: 'To be filled by O.E.M.' })
  expect(await nameFor(grant, { serial: 'To Be Filled By O.E.M.' })).toBe('machine_not_listed')

  await succeeded(rig.plane.api('PATCH', `${OURS}/joinmachines/d1`, { spec: { serial: 'D1-NEW' } }))

  expect(await nameFor(grant, { serial: 'D1' })).toBe('machine_not_listed')
  expect(await nameFor(grant, { serial: 'D1-NEW' })).toBe('d1')
  expect((await listed(grant))[1]).toMatchObject({ state: 'invalid', problem: expect.stringContaining('placeholder') })
})

test('an import checks everything before it writes, has a dry run, can be repeated, and keeps a TPM key', async () => {
  const tpmKey = `sha256:${'a'.repeat(64)}`
  const grant = await rack([{ nodeName: 'e1', serial: 'E1', tpmKey }], { nodeNamePattern: 'e*' })
  const good = { nodeName: 'e2', serial: 'E2' }
  const refused = await save(grant, [
    good,
    { nodeName: 'e3', serial: 'e1', source: 'line 3' },
    { nodeName: 'f', serial: 'F1', source: 'line 4' },
  ])
  expect(refused.body.detail).toMatch(
    /line 3: serial number E1 is a duplicate of that in machine "e1".* line 4: the grant takes only names like e\*/,
  )

  const file = [{ nodeName: 'e1', serial: 'E1', address: '192.0.2.9' }, good]
  expect((await save(grant, file, { dryRun: true })).body).toMatchObject({ added: 1, changed: 1 })
  expect(await listed(grant)).toHaveLength(1)
  expect((await save(grant, file)).body).toMatchObject({ added: 1, changed: 1, unchanged: 0, remaining: 0 })
  expect((await save(grant, file)).body).toMatchObject({ added: 0, changed: 0, unchanged: 2 })
  expect((await listed(grant))[0]).toMatchObject({ tpmKey, address: '192.0.2.9' })
  expect(
    (
      await rig.service.api(
        'POST',
        `/v1/clusters/default/grants/${grant.name}/machines`,
        { machines: file },
        { token: rig.tokens.viewer },
      )
    ).status,
  ).toBe(403)
})

// `INVENTORY_SIZE=5000` runs it at the size that the manual names.
test('a new instance makes the same calls for a mint, and lists no entry, however large the inventory is', async () => {
  async function callsWith(size: number) {
    const prefix = unique('m')
    const machines = Array.from({ length: size }, (_, n) => ({ nodeName: `${prefix}-${n}`, serial: `SN${n}` }))
    const grant = await rig.grant({ inventory: true })
    const importer = rig.instance({ batchSize: Math.ceil(size / 2) })
    expect((await save(grant, machines, {}, importer)).body.remaining).toBe(size / 2)
    expect((await save(grant, machines, {}, importer)).body.remaining).toBe(0)
    const fresh = rig.instance()
    expect(await nameFor(grant, { serial: 'SN7' }, fresh)).toBe(`${prefix}-7`)
    return fresh.calls
  }

  const [small, large] = [await callsWith(10), await callsWith(Number(process.env.INVENTORY_SIZE ?? 200))]

  expect(large).toHaveLength(small.length)
  expect(large.filter((call) => call.includes('joinmachines'))).toEqual([
    expect.stringMatching(/^GET .*joinmachines\/m\d+-7-\w+$/),
  ])
}, 400_000)

describe('among too many entries to read for each machine', () => {
  const HEAD = `${CLAIMS}/inventory`
  const listings = ({ calls }) => calls.filter((call) => /joinmachines\?limit/.test(call))
  const indexLeases = () => rig.list(CLAIMS, 'kubejoin.internal/inventory-index')
  let grant
  beforeAll(async () => {
    grant = await rack(Array.from({ length: 120 }, (_, n) => ({ nodeName: `big-${n}`, serial: `BIG${n}` })))
  })

  test.each([true, false])('unlisted machines have no entry read or written (shareReads: %s)', async (shareReads) => {
    const service = rig.instance({ shareReads })
    for (const serial of ['STRANGER', 'STRANGER', 'ANOTHER'])
      expect(await nameFor(grant, { serial }, service)).toBe('machine_not_listed')
    expect(listings(service)).toEqual([])
    expect(service.calls.filter((call) => /^(POST|PUT|DELETE) .*leases/.test(call))).toEqual([])
  })

  test('an entry that kubectl writes or edits counts at once, also for a machine that was just refused', async () => {
    expect(await nameFor(grant, { serial: 'LATE' })).toBe('machine_not_listed')
    await apply('late', { grant: grant.name, nodeName: 'late', serial: 'LATE' })
    expect(await nameFor(grant, { serial: 'LATE' })).toBe('late')
    await succeeded(rig.plane.api('PATCH', `${OURS}/joinmachines/late`, { spec: { nodeName: 'later', serial: 'L2' } }))
    expect(await nameFor(grant, { serial: 'L2' })).toBe('later')
    expect(await indexLeases()).toHaveLength(2)
  })

  test('a lost part of the index is built again', async () => {
    const [, part] = await indexLeases()
    await succeeded(rig.plane.api('DELETE', `${CLAIMS}/${part.metadata.name}`))
    expect(await nameFor(grant, { serial: 'BIG1' })).toBe('big-1')
    expect(await indexLeases()).toHaveLength(2)
  })

  test.each([
    ['is older than the API server remembers', { version: '1' }],
    ['comes from a backup of another cluster', { version: '99999999', uid: 'another' }],
  ])('an index that %s is not believed', async (_, annotations) => {
    const nodeName = unique('after')
    await succeeded(rig.plane.api('PATCH', HEAD, { metadata: { annotations } }))
    await apply(nodeName, { grant: grant.name, nodeName, serial: nodeName })
    expect(await nameFor(grant, { serial: nodeName })).toBe(nodeName)
  })

  test('an index that cannot be stored is reported, and machines still join', async () => {
    const service = rig.instance()
    service.between = ({ method, body }, proceed) =>
      method === 'POST' && body.metadata?.name?.startsWith('inventory')
        ? new Response('{"message":"exceeded quota"}', { status: 403 })
        : proceed()
    const { warnings } = await succeeded(save(grant, [{ nodeName: 'quota', serial: 'QUOTA' }], {}, service))
    expect(warnings).toEqual([expect.stringMatching(/index was not stored.*exceeded quota/)])
    expect(await nameFor(grant, { serial: 'QUOTA' }, service)).toBe('quota')
    expect(service.log).toContainEqual(expect.objectContaining({ action: 'inventory.index', outcome: 'failed' }))
  })
})
