// What a grant keeps of machines that have not joined, and that old failures never cost a working machine its turn.
import pLimit from 'p-limit'
import { expect, onTestFinished, test } from 'vitest'
import { peekPass } from '../../../src/auth/passes.ts'
import { POOLS } from '../../../src/joins/limits.ts'
import { foreseeRequest } from '../../../src/joins/request.ts'
import { succeeded } from '../../lab/index.ts'
import { account, teamRules } from '../auth/roles.ts'
import { codeOf, unique, useRig } from '../rig.ts'

const rig = useRig()
const MINUTE = 60_000
const many = (count, work) => pLimit(32).map(Array(count).keys(), work)
const admin = (method, path, body?) => succeeded(rig.service.admin(method, path, body))
const inspect = async ({ pass }) => (await admin('POST', '/inspect', { content: pass })).passes[0]
const logged = (action, { name }) => rig.service.log.filter((one) => one.action === action && one.grant === name)

async function grantWithSecret(more = {}) {
  const name = unique('s')
  const secret = { metadata: { name }, stringData: { key: 'value' } }
  await succeeded(rig.plane.api('POST', '/api/v1/namespaces/kubejoin-secrets/secrets', secret))
  return rig.grant({ env: [{ name: 'A', valueFrom: { secretKeyRef: { name, key: 'key' } } }], ...more })
}

function machineOf({ pass }, nodeName = unique('w'), key?: string) {
  const machine = rig.service.machine(pass, nodeName, key)
  const asked = { nodeName, machineKey: machine.machineKey }
  return { ...machine, admit: () => rig.service.api('POST', '/v1/admissions', asked, { token: pass }) }
}

async function failAfterSecret(grant) {
  const machine = machineOf(grant)
  expect((await machine.admit()).body.state).toBe('admitted')
  await succeeded(machine.progress({ failure: 'no disk' }))
}

/** The real bound would take minutes to reach. */
function shrinkRoomAtWork(keep: number) {
  const before = { ...POOLS[0] }
  Object.assign(POOLS[0], { keep, slack: 0 })
  onTestFinished(() => void Object.assign(POOLS[0], before))
}

test('after 220 machines got a Secret and failed, the next joins, and inspect names them all', async () => {
  const grant = await grantWithSecret()
  await many(220, () => failAfterSecret(grant))

  const next = machineOf(grant)
  await succeeded(next.admit())
  await next.join()
  expect((await inspect(grant)).joins.filter(({ secrets }) => secrets)).toHaveLength(221)
}, 240_000)

test('after 220 failures, 220 machines can wait for approval, and each keeps its code', async () => {
  const grant = await rig.grant({ approval: 'manual' })
  await many(220, () => succeeded(machineOf(grant).progress({ failure: 'no disk' })))

  const codes = await many(220, async () => (await succeeded(machineOf(grant).requestToken())).code)
  const joins = await rig.joins(grant)
  expect(joins.flatMap(({ status }) => status.code ?? []).sort()).toEqual(codes.sort())
  expect(joins).toHaveLength(420)
}, 240_000)

test('at the bound, failures that had a Secret make room, and are counted and logged as they go', async () => {
  shrinkRoomAtWork(5)
  const grant = await grantWithSecret()
  for (let count = 0; count < 5; count++) await failAfterSecret(grant)

  const working = Array.from({ length: 5 }, () => machineOf(grant))
  for (const machine of working) expect((await machine.admit()).body.state).toBe('admitted')
  const refusal = await machineOf(grant).admit()

  expect([codeOf(refusal), refusal.body.detail]).toEqual([
    '403 grant_full',
    expect.stringContaining('already preparing'),
  ])
  expect(await rig.joins(grant)).toHaveLength(5)
  expect(logged('join.forget', grant)).toHaveLength(5)
  expect((await inspect(grant)).exposed).toContainEqual(expect.stringContaining('5 more machines'))
  await working[0].join()
  await succeeded(machineOf(grant).admit())
})

test('reports of steps cannot push out a machine that waits for approval', async () => {
  shrinkRoomAtWork(5)
  const grant = await rig.grant({ approval: 'manual' })
  const waiting = machineOf(grant)
  const { code } = await succeeded(waiting.requestToken())
  for (let count = 0; count < 10; count++) await succeeded(machineOf(grant).progress({ step: 'install' }))

  expect(await rig.joins(grant)).toHaveLength(5)
  expect((await waiting.requestToken()).body.code).toBe(code)
})

test('each failure counts once, also a second one of the same machine', async () => {
  const grant = await rig.grant({ inventory: true })
  const machine = machineOf(grant)
  const countAfter = async (report) => (await succeeded(machine.progress(report))) && logged('join.end', grant).length

  expect([
    await countAfter({ step: 'host', failure: 'no disk' }),
    await countAfter({ step: 'host', failure: 'no disk' }),
    await countAfter({ step: 'host', failure: 'no disk space' }),
    await countAfter({ step: 'files' }),
    await countAfter({ step: 'host', failure: 'no disk space' }),
  ]).toEqual([1, 1, 2, 2, 3])
  const { code, detail } = (await machine.admit()).body
  expect(await countAfter({ step: 'admit', failure: `step admit failed: ${code}: ${detail}` })).toBe(4)
})

test.each([
  ['cluster_frozen', () => ['/freeze', '/thaw']],
  ['grant_paused', ({ name }) => [`/grants/${name}/pause`, `/grants/${name}/resume`]],
])('machines that wait on %s are listed with that reason, at the cost of one write each', async (code, pathsOf) => {
  const grant = await rig.grant()
  const [stop, resume] = pathsOf(grant)
  const [fresh, interrupted] = [machineOf(grant), machineOf(grant)]
  await succeeded(interrupted.requestToken())
  await admin('POST', stop, {})
  for (const machine of [fresh, interrupted]) expect(codeOf(await machine.requestToken())).toBe(`403 ${code}`)
  rig.service.calls.length = 0
  await fresh.admit()
  const writes = rig.service.calls.filter((call) => /^(POST|PUT|DELETE) .*nodejoins/.test(call))
  const { items } = await admin('GET', `/joins?grant=${grant.name}&state=waiting`)
  await admin('POST', resume, {})

  expect(items.map(({ failure }) => failure)).toEqual(Array(2).fill(expect.stringContaining(code)))
  expect(writes).toEqual([])
  for (const machine of [fresh, interrupted]) await machine.join()
  expect((await rig.joins(grant)).map(({ status }) => status.failure)).toEqual([undefined, undefined])
})

test('a pause gives no second certificate to an approval that is used up', async () => {
  const grant = await rig.grant({ approval: 'manual' })
  const machine = machineOf(grant)
  await admin('POST', `/joins/${(await machine.requestToken()).body.id}/approve`, {})
  await machine.obtainCertificate()
  await admin('POST', `/grants/${grant.name}/pause`, {})
  await machine.requestToken()
  await admin('POST', `/grants/${grant.name}/resume`, {})
  expect((await machine.requestToken()).status).toBe(202)
})

test('a dry run of a request finds each refusal, foresees what would be freed, and writes nothing', async () => {
  const grant = await rig.grant({ maxNodes: 1 })
  await succeeded(machineOf(grant, 'holder').requestToken())
  await succeeded(machineOf(await rig.grant(), 'other').requestToken())
  const { cluster, calls } = rig.service
  const ctx: any = { cluster, now: () => Date.now() + rig.clock.ahead, note() {} }
  const refusalsOf = async (nodeName) =>
    (await foreseeRequest(ctx, peekPass(grant.pass), { nodeName, machineKey: 'a'.repeat(64) })).refusals.map(
      ({ code }) => code,
    )
  calls.length = 0

  expect(await refusalsOf('other')).toEqual(['name_taken', 'grant_full'])
  rig.clock.ahead = 16 * MINUTE
  expect(await refusalsOf('other')).toEqual([])
  expect(calls.filter((call) => !/^GET|subjectaccessreviews/.test(call))).toEqual([])
})

test.each<[string, (name: string, grant) => [string, object?]]>([
  ['node remove', (name) => [`/nodes/${name}/remove`]],
  ['node evict', (name) => [`/nodes/${name}/evict`]],
  ['a rotation', (_, grant) => [`/grants/${grant.name}/rotate`]],
  ['retiring the keys', () => ['/keys/rotate', { retireNow: true }]],
])('%s frees the place of a machine that has only the Secret', async (_, call) => {
  const grant = await grantWithSecret({ maxNodes: 1 })
  const machine = machineOf(grant)
  await succeeded(machine.admit())
  const [path, body] = call(machine.held.name, grant)
  const preview = await admin('POST', path, { ...body, dryRun: true })
  expect(codeOf(await machineOf(grant).admit())).toBe('403 grant_full')

  expect((await admin('POST', path, body)).nodes).toEqual(preview.nodes)

  expect((await machineOf({ pass: await rig.passOf(grant.name) }).admit()).body.state).toBe('admitted')
})

test('a team may free such a place of its own, and the machine can still go on', async () => {
  const grant = await grantWithSecret({ maxNodes: 1 })
  const team = await account(rig, teamRules(grant.name))
  const machine = machineOf(grant)
  await succeeded(machine.admit())

  expect((await succeeded(team.api('POST', `/nodes/${machine.held.name}/remove`, {}))).nodes[0].joins).toHaveLength(1)

  await machine.join()
})

test("evicting a node leaves the join of another grant's machine that prepares under its name", async () => {
  const [blue, red] = [await grantWithSecret(), await rig.grant()]
  const waiting = machineOf(blue)
  await succeeded(waiting.admit())
  await machineOf(red, waiting.held.name).join()

  const { nodes } = await admin('POST', `/nodes/${waiting.held.name}/evict`)

  expect(nodes[0].joins).toMatchObject([{ grant: red.name }])
  expect((await rig.joins(blue))[0].status).toMatchObject({ state: 'waiting', reserved: true })
})

test('a rotation deletes the tokens before it frees places', async () => {
  const grant = await grantWithSecret()
  await many(30, () => succeeded(machineOf(grant).admit()))
  await succeeded(machineOf(grant).requestToken())

  const { revocation } = await succeeded(rig.instance({ batchSize: 2 }).admin('POST', `/grants/${grant.name}/rotate`))

  expect(revocation.deleted).toHaveLength(1)
  expect(Date.parse(revocation.tokensValidUntil)).toBeLessThan(Date.now() + MINUTE)
})

test('a machine that prepares with the Secret keeps its place through replace, a pause and a rotation with overlap', async () => {
  const grant = await grantWithSecret({ maxNodes: 1 })
  const machine = machineOf(grant)
  await succeeded(machine.admit())
  await admin('POST', `/nodes/${machine.held.name}/replace`)
  for (const verb of ['pause', 'resume']) await admin('POST', `/grants/${grant.name}/${verb}`, {})
  await admin('POST', `/grants/${grant.name}/rotate`, { overlap: '1d' })

  expect(codeOf(await machineOf(grant).admit())).toBe('403 grant_full')
  await machine.join()
})

test('inspect and --pass still find a machine that went on with a newer pass, or was given to another grant', async () => {
  const [grant, other] = [await grantWithSecret(), await rig.grant()]
  const [moved, first] = [machineOf(grant), machineOf(grant)]
  for (const machine of [moved, first]) await succeeded(machine.admit())
  await moved.join()
  await admin('POST', `/nodes/${moved.held.name}/adopt`, { grant: other.name })
  await admin('POST', `/grants/${grant.name}/rotate`, { overlap: '1d' })
  const newer = { pass: await rig.passOf(grant.name) }
  await machineOf(newer, first.held.name, first.machineKey).join()
  await machineOf(newer, 'later').join()

  const namesIn = (joins) => joins.map(({ nodeName }) => nodeName).sort()
  const { joins, passId } = await inspect(grant)
  expect(namesIn(joins)).toEqual([moved.held.name, first.held.name].sort())
  expect(namesIn((await admin('GET', `/joins?grant=${grant.name}&pass=${passId}`)).items)).toEqual([first.held.name])
  expect(namesIn((await inspect(newer)).joins)).toEqual(['later', first.held.name])
  expect((await inspect(other)).joins).toEqual([])
  expect(joins.map((join) => join.grant).sort()).toEqual([grant.name, other.name].sort())
})

test('at the bound, machines that went silent with a place make room without a sweep', async () => {
  shrinkRoomAtWork(3)
  const grant = await grantWithSecret()
  for (let count = 0; count < 3; count++) await succeeded(machineOf(grant).admit())
  rig.clock.ahead = 29 * MINUTE
  expect(codeOf(await machineOf(grant).admit())).toBe('403 grant_full')
  rig.clock.ahead = 31 * MINUTE
  expect((await machineOf(grant).admit()).body.state).toBe('admitted')
})

test("other machines' failures do not take the approval of one whose token a pause withdrew", async () => {
  const grant = await rig.grant({ approval: 'manual' })
  const machine = machineOf(grant)
  await admin('POST', `/joins/${(await machine.requestToken()).body.id}/approve`, {})
  await succeeded(machine.requestToken())
  for (const verb of ['pause', 'resume']) await admin('POST', `/grants/${grant.name}/${verb}`, {})
  rig.clock.ahead = 2000
  await many(220, () => succeeded(machineOf(grant).progress({ failure: 'no disk' })))

  expect(await rig.joins(grant)).toHaveLength(201)
  expect((await machine.requestToken()).body.state).toBe('issued')
})
