import { beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { NO_KUBELETS, succeeded } from '../../lab/index.ts'
import { codeOf, useRig } from '../rig.ts'

const rig = useRig(NO_KUBELETS)
const NODES = '/api/v1/nodes'
const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases'
const [MINUTE, HOUR] = [60_000, 3_600_000]
beforeEach(() => rig.reset())

const api = (...call: [string, string, unknown?]) => succeeded(rig.plane.api(...call))
const admin = (path: string) => succeeded(rig.service.admin('POST', path, {}))
const now = () => new Date(Date.now() + rig.clock.ahead).toISOString()
const pass = (time: number) => {
  rig.clock.ahead += time
}
const poolOf = (more = {}, action = 'remove') => rig.grant({ deadNodes: { action, after: '10m' }, ...more })
const ask = async (grant, name?) => codeOf(await rig.service.machine(grant.pass, name).requestToken())

const report = (names: string[], status: string) =>
  Promise.all(
    names.map((name) =>
      api('PATCH', `${NODES}/${name}/status`, {
        status: { conditions: [{ type: 'Ready', status, lastTransitionTime: now() }] },
      }),
    ),
  )

async function join(grant, count: number): Promise<string[]> {
  const machines = Array.from({ length: count }, () => rig.service.machine(grant.pass))
  await Promise.all(machines.map((machine) => machine.join()))
  const names = machines.map(({ held }) => held.name)
  await report(names, 'True')
  return names
}

/** The Nodes stop reporting, and stay so until their grants call them dead. */
async function lose(names: string[], status = 'Unknown') {
  pass(HOUR)
  await report(names, status)
  pass(11 * MINUTE)
}

async function left(names: string[]): Promise<number> {
  return (await rig.list(NODES)).filter(({ metadata }) => names.includes(metadata.name)).length
}

/** Three new instances sweep at once, twice. */
async function sweep() {
  for (let round = 0; round < 2; round++)
    for (const { errors } of await Promise.all([0, 1, 2].map(() => rig.instance().sweep()))) expect(errors).toEqual([])
}

describe.each([
  ['a freeze', () => '/freeze', () => '/thaw'],
  ['a pause', ({ name }) => `/grants/${name}/pause`, ({ name }) => `/grants/${name}/resume`],
])('%s', (_halt, halt, resume) => {
  test('keeps a dead Node and a vanished machine until it ends', async () => {
    const pool = await poolOf()
    const [dead] = await join(pool, 1)
    await rig.service.machine(pool.pass).obtainCertificate()
    await lose([dead])
    await admin(halt(pool))
    onTestFinished(() => admin('/thaw'))
    expect(await rig.service.sweep()).toMatchObject({ nodesRemoved: 0, errors: [] })
    expect(await ask(pool, dead)).toMatch(/cluster_frozen|grant_paused/)
    expect(await left([dead])).toBe(1)
    await admin(resume(pool))
    expect(await rig.service.sweep()).toMatchObject({ nodesRemoved: 2, errors: [] })
  })

  test('also stops a sweep that has begun', async () => {
    const pool = await poolOf()
    const dead = await join(pool, 1)
    await rig.service.machine(pool.pass).obtainCertificate()
    await lose(dead)
    onTestFinished(() => admin('/thaw'))
    rig.service.once('before', /^GET \S*nodejoins\?/, () => admin(halt(pool)))
    expect(await rig.service.sweep()).toMatchObject({ nodesRemoved: 0, errors: [] })
    expect(await left(dead)).toBe(1)
  })
})

test('a pool that goes at once is kept through all sweeps for a day, with one Event and a word from the doctor', async () => {
  const pool = await poolOf()
  const names = await join(pool, 12)
  await lose(names)
  for (const later of [0, HOUR, 22 * HOUR]) {
    pass(later)
    await sweep()
    expect(await left(names)).toBe(12)
  }
  expect((await rig.service.sweep()).nodesHeld).toBe(12)
  expect((await rig.events('DeadNodesHeld')).filter((one) => one.involvedObject.uid === pool.uid)).toHaveLength(1)
  expect(await rig.findings('dead-nodes')).toMatchObject([
    { status: 'warning', detail: expect.stringContaining('12 dead Nodes') },
  ])
  pass(HOUR)
  await sweep()
  expect(await left(names)).toBe(0)
})

test.each([
  ['both Nodes of a small pool', [2], 6, 2],
  ['most of a pool', [5], 6, 3],
  ['a rack in a large pool', [12], 0, 5],
  ['the only Nodes of three grants', [1, 1, 1], 1, 1],
])('%s that go together are kept', async (_what, sizes, bystanders, lostOfEach) => {
  await join(await rig.grant(), bystanders)
  const lost: string[] = []
  for (const size of sizes) lost.push(...(await join(await poolOf(), size)).slice(0, lostOfEach))
  await lose(lost)
  await sweep()
  expect(await left(lost)).toBe(lost.length)
})

test("a few Nodes of a healthy pool are removed, whatever other pools' Nodes died earlier", async () => {
  await lose(await join(await rig.grant(), 6))
  const lost = (await join(await poolOf(), 6)).slice(0, 3)
  await lose(lost)
  expect(await rig.service.sweep()).toMatchObject({ nodesRemoved: 3, nodesHeld: 0 })
})

test('when the network heals, the last Node to come back has its time, and one that never does is removed', async () => {
  const [last, ...others] = await join(await poolOf(), 4)
  await lose([last, ...others])
  await report(others, 'True')
  await sweep()
  expect(await left([last])).toBe(1)
  pass(3 * MINUTE)
  await sweep()
  expect(await left([last])).toBe(0)
  expect(await rig.findings('dead-nodes')).toMatchObject([{ status: 'ok' }])
})

test('a full pool that really died fills again, with no sweep and no admin', async () => {
  const pool = await poolOf({ maxNodes: 12 })
  const old = await join(pool, 12)
  await lose(old)
  for (const wave of [1, 2, 4, 5]) {
    const machines = Array.from({ length: wave }, () => rig.service.machine(pool.pass))
    for (const machine of machines) await succeeded(machine.requestToken())
    expect(await ask(pool)).toBe('403 grant_full')
    await Promise.all(machines.map((machine) => machine.join()))
    await report(
      machines.map(({ held }) => held.name),
      'True',
    )
  }
  expect(await left(old)).toBe(0)
})

test('new machines that cannot register either cost a full pool one Node', async () => {
  const pool = await poolOf({ maxNodes: 3 })
  const old = await join(pool, 3)
  await lose(old)
  for (let round = 0; round < 3; round++) {
    await Promise.all([0, 1, 2, 3].map(() => rig.instance().machine(pool.pass).requestToken()))
    pass(20 * MINUTE)
    await sweep()
  }
  expect(await left(old)).toBe(2)
})

test('in a pool with no cap, one dead Node goes for each new one', async () => {
  const pool = await poolOf()
  const old = await join(pool, 6)
  await lose(old)
  await join(pool, 2)
  await sweep()
  expect(await left(old)).toBe(4)
})

test('a NotReady Node whose kubelet renews its Lease is not dead, to the sweep or to a new machine', async () => {
  const pool = await poolOf({ maxNodes: 1 })
  const [name] = await join(pool, 1)
  await lose([name], 'False')
  await api('POST', LEASES, { metadata: { name }, spec: { renewTime: now().replace('Z', '000Z') } })
  await sweep()
  expect([await ask(pool, name), await ask(pool), await left([name])]).toEqual(['409 name_taken', '403 grant_full', 1])
  pass(11 * MINUTE)
  await sweep()
  expect(await left([name])).toBe(0)
})

test('a machine that registers at last, while the sweep takes it for vanished, is not evicted', async () => {
  const pool = await poolOf()
  const late = rig.service.machine(pool.pass)
  await late.obtainCertificate()
  await late.progress({ failure: 'the kubelet is slow' })
  pass(11 * MINUTE)
  rig.service.once('after', /^GET \S*nodejoins\?/, () => late.register())
  expect(await rig.service.sweep()).toMatchObject({ nodesRemoved: 0, errors: [] })
  expect(await left([late.held.name])).toBe(1)
})
