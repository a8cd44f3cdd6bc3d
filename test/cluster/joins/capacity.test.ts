import { expect, test } from 'vitest'
import { simulatedMachine, startKubejoin, succeeded } from '../../lab/index.ts'
import { CLAIMS, codeOf, idOf, OURS, unique, useRig } from '../rig.ts'

const DAY = 86_400_000
const rig = useRig()
const many = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)))
const edit = (grant, spec) => succeeded(rig.service.admin('PATCH', `/grants/${grant.name}`, { spec }))
const ask = async (grant) => (await rig.service.machine(grant.pass).requestToken()).status

test('one machine retrying twenty times at once has one place and one live token', async () => {
  const grant = await rig.grant({ maxNodes: 10 })
  const services = [rig.service, rig.instance()]
  const answers = await many(20, (n) =>
    succeeded(services[n % 2].machine(grant.pass, 'retrier', 'b'.repeat(64)).requestToken()),
  )
  expect(new Set(answers.map(({ token }) => token)).size).toBe(1)
  expect((await rig.secrets(grant)).map((secret) => secret['token-id'])).toEqual([idOf(answers[0].token)])
  expect(await rig.claims(grant, 'place')).toHaveLength(1)
  expect(await rig.joins(grant)).toHaveLength(1)
})

test('a retry that overtakes the first request, and takes another place, leaves the machine with one', async () => {
  const grant = await rig.grant({ maxNodes: 10_000 })
  const [first, retry] = [rig.instance(), rig.service].map((one) => ({
    one,
    ask: one.machine(grant.pass, 'twice', 'c'.repeat(64)).requestToken,
  }))
  first.one.between = async (call, proceed) => {
    if (!call.body?.metadata?.name?.startsWith('place-')) return proceed()
    first.one.between = undefined
    await succeeded(retry.ask())
    return proceed()
  }
  await succeeded(first.ask())
  expect(first.one.calls.filter((call) => /^DELETE .*place-/.test(call))).toHaveLength(1)
  expect(await rig.claims(grant, 'place')).toHaveLength(1)
})

test('a single-use grant is spent for good by one of many machines', async () => {
  const grant = await rig.grant({ singleUse: true })
  const services = [rig.service, rig.instance()]
  const machines = Array.from({ length: 12 }, (_, n) => services[n % 2].machine(grant.pass))
  const answers = await Promise.all(machines.map((machine) => machine.requestToken()))
  expect(answers.filter(({ status }) => status === 200)).toHaveLength(1)
  expect(await rig.secrets(grant)).toHaveLength(1)
  const winner = machines[answers.findIndex(({ status }) => status === 200)]
  await winner.progress({ failure: 'try again' })
  await winner.join()
  await rig.plane.api('DELETE', `/api/v1/nodes/${winner.held.name}`)
  await rig.service.sweep()
  await edit(grant, { singleUse: null })
  expect((await rig.service.machine(grant.pass).requestToken()).body).toMatchObject({ code: 'grant_full', final: true })
})

test('a place comes back, with no sweep, when its token expires or its Node is deleted', async () => {
  const grant = await rig.grant({ maxNodes: 2 })
  const [joined, abandoned, waiting] = [0, 1, 2].map(() => rig.service.machine(grant.pass))
  await joined.join()
  await abandoned.requestToken()
  expect(codeOf(await waiting.requestToken())).toBe('403 grant_full')
  rig.service.calls.length = 0
  expect(codeOf(await waiting.requestToken())).toBe('403 grant_full')
  expect(rig.service.calls.filter((call) => /^(PUT|DELETE)|^POST .*leases/.test(call))).toEqual([])

  rig.clock.ahead = 16 * 60_000
  await waiting.join()
  expect(await ask(grant)).toBe(403)
  await rig.plane.api('DELETE', `/api/v1/nodes/${joined.held.name}`)
  expect(await ask(grant)).toBe(200)
  expect(await rig.secrets(grant)).toHaveLength(1)
})

test('a cap that is added, lowered or raised counts the machines that are there', async () => {
  const grant = await rig.grant()
  const machines = Array.from({ length: 4 }, () => rig.service.machine(grant.pass))
  await Promise.all(machines.map((machine) => machine.join()))
  await edit(grant, { maxNodes: 5 })
  expect((await many(6, () => ask(grant))).sort()).toEqual([200, 403, 403, 403, 403, 403])
  await edit(grant, { maxNodes: 50 })
  expect(await ask(grant)).toBe(200)

  await edit(grant, { maxNodes: 4 })
  expect(await ask(grant)).toBe(403)
  for (const { held } of machines.slice(0, 2)) await rig.plane.api('DELETE', `/api/v1/nodes/${held.name}`)
  expect(await ask(grant)).toBe(403)
  await rig.plane.api('DELETE', `/api/v1/nodes/${machines[2].held.name}`)
  expect([await ask(grant), await ask(grant)]).toEqual([200, 403])
})

test('a cap that is lowered and raised again has all its places', async () => {
  const grant = await rig.grant({ maxNodes: 3 })
  const machines = [0, 1, 2].map(() => rig.service.machine(grant.pass))
  const ids = []
  for (const machine of machines) ids.push((await succeeded(machine.requestToken())).id)
  const last = (await rig.claims(grant, 'place')).find(({ metadata }) => metadata.name.endsWith('-2'))
  const stays = ids.indexOf(last.metadata.labels['kubejoin.internal/join'])
  for (const machine of machines.toSpliced(stays, 1)) await succeeded(machine.progress({ failure: 'gone' }))

  await edit(grant, { maxNodes: 1 })
  expect(await ask(grant)).toBe(403)
  await edit(grant, { maxNodes: 3 })
  expect([await ask(grant), await ask(grant), await ask(grant)]).toEqual([200, 200, 403])
})

test('the sweep finishes and expires abandoned joins, frees what they held, and drops records after 30 days', async () => {
  const grant = await rig.grant({ maxNodes: 5, labels: { 'node-role.kubernetes.io/worker': '' } })
  const [silent, abandoned, gone] = [0, 1, 2].map(() => rig.service.machine(grant.pass))
  await silent.obtainCertificate()
  await silent.register()
  await abandoned.requestToken()
  const pending = await abandoned.fileCsr()
  await gone.join()
  await rig.plane.api('DELETE', `/api/v1/nodes/${gone.held.name}`)
  const classic = await succeeded(rig.service.admin('POST', '/tokens', {}))
  const states = async () =>
    Object.fromEntries((await rig.joins(grant)).map(({ spec, status }) => [spec.nodeName, status.state]))

  rig.clock.ahead = 20 * 60_000
  expect(await rig.service.sweep()).toMatchObject({ complete: true, errors: [], tokensDeleted: 1 })
  expect(await states()).toEqual({
    [silent.held.name]: 'joined',
    [abandoned.held.name]: 'expired',
    [gone.held.name]: 'joined',
  })
  expect(await rig.plane.kubectl(['get', 'node', silent.held.name])).toContain('worker')
  expect([
    await rig.secrets(grant),
    (await rig.claims(grant, 'place')).length,
    (await rig.claims(grant, 'name')).length,
  ]).toEqual([[], 1, 1])
  await rig.service.sweep()
  expect(await rig.plane.kubectl(['get', 'csr', pending])).toContain('Denied')
  expect(await rig.service.sweep()).toMatchObject({
    joinsSettled: 0,
    claimsFreed: 0,
    tokensDeleted: 0,
    recordsDropped: 0,
  })

  rig.clock.ahead = 29 * DAY
  await rig.service.sweep()
  expect(Object.keys(await states())).toHaveLength(3)
  rig.clock.ahead = 31 * DAY
  await rig.service.sweep()
  // The certificate of the machine that has gone could still register it.
  expect(await states()).toEqual({ [silent.held.name]: 'joined', [gone.held.name]: 'joined' })
  expect((await rig.plane.api('GET', `${OURS}/jointokens/${classic.id}`)).status).toBe(404)
})

test('the sweep gets past joins that are always refused, and lets a machine wait as long as its grant says', async () => {
  const [grant, patient] = [await rig.grant(), await rig.grant({ approval: 'manual', waitFor: '3h' })]
  await many(8, () => succeeded(rig.service.machine(grant.pass).requestToken()))
  await rig.service.machine(patient.pass).requestToken()
  const stuck = (await rig.joins(grant)).slice(0, 6).map(({ metadata }) => metadata.name)
  const refusal = { status: 422, headers: new Headers(), text: async () => '{"message":"a webhook says no"}' }
  rig.service.between = (call, proceed) => (stuck.includes(call.body?.metadata?.name) ? refusal : proceed())
  const stateAfter = async (hours: number) => {
    rig.clock.ahead = hours * 3_600_000
    expect(await rig.service.sweep()).toMatchObject({ complete: false })
    return (await rig.joins(patient))[0].status.state
  }
  expect([await stateAfter(2), await stateAfter(5)]).toEqual(['waiting', 'expired'])
  expect(await rig.secrets(grant)).toHaveLength(6)
})

test("the sweep leaves other programs' Leases alone", async () => {
  await succeeded(rig.plane.api('POST', CLAIMS, { metadata: { name: 'leader' }, spec: { holderIdentity: 'someone' } }))
  await rig.service.sweep()
  expect((await rig.plane.api('GET', `${CLAIMS}/leader`)).status).toBe(200)
})

test('fifty machines at once on a grant for ten, through two service processes, get exactly ten tokens', async () => {
  const processes = [await startKubejoin(rig.plane), await startKubejoin(rig.plane)]
  try {
    const grant = await rig.grant({ maxNodes: 10 })
    const answers = await many(50, (n) =>
      simulatedMachine({
        service: processes[n % 2].api,
        server: rig.plane.server,
        pass: grant.pass,
        name: unique('w'),
      }).requestToken(),
    )
    expect(answers.map(({ status, body }) => body.code ?? status).sort()).toEqual([
      ...Array(10).fill(200),
      ...Array(40).fill('grant_full'),
    ])
    expect(await rig.secrets(grant)).toHaveLength(10)
    expect(await rig.claims(grant, 'name')).toHaveLength(10)
  } finally {
    await Promise.all(processes.map((each) => each.stop()))
  }
})
