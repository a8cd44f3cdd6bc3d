// Every operation of the OpenAPI document, with generated requests. For a longer search, set ROUTE_RUNS and ROUTE_SEED.
import * as fc from 'fast-check'
import { afterEach, beforeAll, expect, test, vi } from 'vitest'
import { updateState } from '../../../src/cluster/state.ts'
import { GrantSpec } from '../../../src/distributions/grant-spec.ts'
import { FORMAT_NAMES } from '../../../src/userdata/formats/table.ts'
import { document, expectDocumented, faultsOf, operations } from '../../lab/contract.ts'
import { succeeded } from '../../lab/index.ts'
import { codeOf, inDays, unique, useRig } from '../rig.ts'
import { requestsFor, valuesFor, type World } from './requests.ts'

const RUNS = Number(process.env.ROUTE_RUNS ?? 60)
const SEED = Number(process.env.ROUTE_SEED ?? 1)
const MACHINE_KEY = '0123456789abcdef'.repeat(4)

/** These succeed only with a proof, an inventory, an issuer or a node's certificate, whose own tests show that they do. */
const NEED_MORE = ['createChallenge', 'removeMachine', 'finishSignIn', 'beginUpdate', 'reportUpdate']

const rig = useRig()
// A generated grant may name any host, and none is to be called.
beforeAll(() => void vi.stubGlobal('fetch', () => Promise.reject(new Error('The tests call no other host'))))
afterEach(() => updateState(rig.asAdmin(), (state) => ({ ...state, frozen: undefined })))

/** New for each operation, as the one before may have revoked anything. */
async function populate(service): Promise<World> {
  const [open, manual] = await Promise.all([rig.grant({ maxNodes: 20 }), rig.grant({ approval: 'manual' })])
  const [joined, issued, waiting] = [open, open, manual].map(({ pass }) =>
    service.machine(pass, undefined, MACHINE_KEY),
  )
  const [, { body: first }, { body: second }] = await Promise.all([
    joined.join(),
    issued.requestToken(),
    waiting.requestToken(),
  ])
  const { id } = await succeeded(service.admin('POST', '/tokens', {}))
  return {
    names: [open.name, manual.name, joined.held.name, first.nodeName, second.nodeName, first.id, id],
    credentials: { pass: [open.pass, open.pass, manual.pass], admin: [rig.tokens.admin] },
  }
}

function headersFor(operation, token: string | undefined) {
  const scheme = document.components.securitySchemes[operation.security.flatMap(Object.keys)[0]]
  return token && (scheme?.type === 'apiKey' ? { [scheme.name]: token } : { authorization: `Bearer ${token}` })
}

/** The cluster is well, so a fault of any kind was caused by a request. */
const expectNoFault = ({ log }) =>
  expect(log.filter(({ outcome, code }) => outcome === 'failed' && code !== 'issuer_unavailable')).toEqual([])

const check = (arbitrary, predicate) =>
  fc.assert(fc.asyncProperty(arbitrary, predicate), { seed: SEED, numRuns: RUNS, endOnFailure: true, unbiased: true })

test('every grant that is accepted can be read, rendered in each format and asked for a token', async () => {
  const service = rig.instance()
  const { name, pass } = await rig.grant()
  const call = async (id: string, target: string, token: string, body?) => {
    const operation = operations.find(({ operationId }) => operationId === id)
    const answer = await service.api(operation.method, target, body, { token, headers: { accept: 'application/json' } })
    expectNoFault(service)
    expectDocumented(operation, answer)
    return answer.status
  }
  const fields = Object.entries<any>(document.components.schemas.GrantSpec.properties).map(([field, schema]) =>
    valuesFor(schema, []).map((value) => ({ [field]: value })),
  )
  const base = { expiresAt: inDays(1) }
  const specs = fc
    .array(
      fc.oneof(...fields).filter((part) => GrantSpec.safeParse({ ...base, ...part }).success),
      { minLength: 1, maxLength: 6 },
    )
    .map((parts) => Object.assign({}, base, ...parts))
  const path = `/v1/clusters/default/grants/${name}`
  let minted = 0
  await check(fc.tuple(specs, fc.constantFrom(...FORMAT_NAMES)), async ([spec, format]) => {
    if ((await call('replaceGrant', path, rig.tokens.admin, { spec })) !== 200) return
    expect((await service.admin('GET', `/grants/${name}`)).body.spec).toMatchObject(spec)
    await call('getGrantEgress', `${path}/egress`, rig.tokens.admin)
    await call('getUserData', `${path}/user-data?format=${format}`, rig.tokens.admin)
    await call('getScript', '/v1/join', pass)
    if ((await call('createJoin', '/v1/joins', pass, { nodeName: unique('w'), machineKey: MACHINE_KEY })) === 200)
      minted++
  })
  expect(minted).toBeGreaterThan(0)
})

test('a page marker from before a restore of the cluster is refused, not put off for ever', async () => {
  const marker = Buffer.from(JSON.stringify({ v: 'meta.k8s.io/v1', rv: 2 ** 50, start: 'a' })).toString('base64url')
  expect(codeOf(await rig.service.admin('GET', `/grants?after=${marker}`))).toBe('400 invalid_request')
})

test.each(operations)('$operationId never fails, and answers as the document says', async (operation) => {
  const service = rig.instance()
  const world = await populate(service)
  // Only the joined machine's name, with its pass and its key, gets in here, and chance seldom picks all three.
  if (operation.operationId === 'checkNode') world.names = world.names.slice(2, 3)
  const statuses = new Set<number>()
  const sent = new Map<string, number>()
  await check(requestsFor(operation, world), async (request) => {
    // A second try may meet another state. A third only takes time.
    const key = JSON.stringify(request)
    if (sent.set(key, (sent.get(key) ?? 0) + 1).get(key) > 2) return
    const { target, body, token, accept } = request
    const answer = await service.api(operation.method, target, body, {
      headers: { accept, ...headersFor(operation, token) },
    })
    statuses.add(answer.status)
    expectNoFault(service)
    expectDocumented(operation, answer)
    const schema = operation.requestBody?.content['application/json']?.schema
    if (schema && answer.status < 300) expect(faultsOf(schema, JSON.parse(body || '{}')), 'it was accepted').toBe('')
  })

  const logged = JSON.stringify(service.log)
  for (const secret of [MACHINE_KEY, ...Object.values(world.credentials).flat()]) expect(logged).not.toContain(secret)
  const canGetIn = operation.security.flatMap(Object.keys).every((scheme) => scheme in world.credentials)
  if (canGetIn && !NEED_MORE.includes(operation.operationId))
    expect(
      [...statuses].some((status) => status < 300 || status === 409),
      `only ${[...statuses]}`,
    ).toBe(true)
})
