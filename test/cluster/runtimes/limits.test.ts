import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { jsonApi, simulatedMachine, startControlPlane, startKubejoin, succeeded } from '../../lab/index.ts'
import { adminToken, byName, deploy, metricsOf, startCommand } from './deploy.ts'
import { halfSentJoin, rawRequest } from './sockets.ts'

const MEMORY_CAP = { NODE_OPTIONS: '--max-old-space-size=128' }
const GRANTS = '/v1/clusters/default/grants'
// Far less than it takes to read, expand or wait out any of these inputs.
const QUICKLY = { timeout: 15_000 }
let plane, kubejoin, kubeconfig, pass, otherPass, admin

beforeAll(async () => {
  plane = await startControlPlane({ certSANs: ['localhost'] })
  kubejoin = await startKubejoin(plane, { serve: false })
  kubeconfig = await kubejoin.cli(['kubeconfig', '--api-server', byName(plane)])
  await kubejoin.cli(['grant', 'create', 'workers'])
  pass = (await kubejoin.cli(['user-data', 'workers', '--format', 'pass'])).trim()
  await kubejoin.cli(['grant', 'create', 'others'])
  otherPass = (await kubejoin.cli(['user-data', 'others', '--format', 'pass'])).trim()
  admin = await adminToken(plane)
})
afterAll(() => plane?.stop())

describe('serve, with a heap of 128 MB', () => {
  let service, api
  beforeAll(async () => {
    const flags = ['--listen', '127.0.0.1:0', '--behind-proxy', '--metrics-listen', '127.0.0.1:0']
    service = await startCommand(['serve', ...flags], { ...MEMORY_CAP, KUBEJOIN_KUBECONFIG: kubeconfig })
    api = jsonApi(service.url)
    await succeeded(api('GET', '/v1/join', undefined, { token: pass }))
  })
  afterEach(() => expect(service.entries().filter(({ code }) => code === 'internal_error')).toEqual([]))
  afterAll(() => service?.stop())

  const post = (path, token, header) =>
    rawRequest(service.url, `POST ${path}`, [`authorization: Bearer ${token}`, header])
  const inFlight = async () => Number(/^kubejoin_requests_in_flight (\d+)/m.exec(await metricsOf(service))[1])

  test('a body may be as long as the limit, and no longer', QUICKLY, async () => {
    const body = JSON.stringify({ nodeName: 'padded', machineKey: 'a'.repeat(64) })
    const join = (size) => api('POST', '/v1/joins', body.padEnd(size), { token: pass })
    const change = (size) => api('PATCH', `${GRANTS}/workers`, '{"spec":{}}'.padEnd(size), { token: admin })
    const answers = [await join(65_536), await join(65_537), await change(262_144), await change(262_145)]
    expect(answers.map(({ status }) => status)).toEqual([200, 413, 200, 413])
  })

  test('a body that is declared too long is refused before any of it is sent', QUICKLY, async () => {
    expect(await post('/v1/joins', pass, `content-length: ${2 ** 40}`).answer).toMatch(/ 413 [\s\S]*64 KiB/)
  })

  test('fifty bodies that never end are each cut off', QUICKLY, async () => {
    const chunk = `10000\r\n${'x'.repeat(0x10000)}\r\n`
    async function pour() {
      const { socket, answer } = post('/v1/joins', pass, 'transfer-encoding: chunked')
      for (let sent = 0; sent < 64 && socket.writable; sent++) await new Promise((done) => socket.write(chunk, done))
      return answer
    }
    for (const answer of await Promise.all(Array.from({ length: 50 }, pour))) expect(answer).toContain('too_large')
  })

  test('a pass past 8 KiB is refused in a header and in the path, as are headers past 16 KiB', QUICKLY, async () => {
    const long = pass.padEnd(8193, 'A')
    expect((await api('GET', '/v1/join', undefined, { token: long })).body.code).toBe('too_large')
    expect((await api('GET', `/v1/join/${long}`)).body.code).toBe('too_large')
    expect(await post('/v1/joins', pass.padEnd(17_000, 'A'), 'content-length: 0').answer).toContain(' 431 ')
  })

  test('JSON nested as deeply as a body allows is a bad request', QUICKLY, async () => {
    const arrays = (depth) => '['.repeat(depth) + ']'.repeat(depth)
    const objects = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`
    const answers = await Promise.all([
      api('POST', '/v1/joins', arrays(32_000), { token: pass }),
      api('POST', '/v1/joins', `{"proof":${objects(10_000)}}`, { token: pass }),
      api('POST', GRANTS, `{"name":"deep","spec":{"labels":${objects(40_000)}}}`, { token: admin }),
      api('PATCH', `${GRANTS}/workers`, `{"spec":${objects(40_000)}}`, { token: admin }),
      api('PATCH', `${GRANTS}/workers`, `{"spec":{"taints":${arrays(120_000)}}}`, { token: admin }),
    ])
    expect(answers.map(({ body }) => body.code)).toEqual(Array(5).fill('invalid_request'))
  })

  const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`)
  const aliases = ['a0: &a0 x', ...levels].join('\n')

  test('YAML in a body is never expanded', QUICKLY, async () => {
    const headers = { 'content-type': 'application/yaml' }
    expect((await api('POST', GRANTS, aliases, { token: admin, headers })).body.detail).toContain('not valid JSON')
  })

  test.each([
    ['aliases', aliases, 'with its aliases written out'],
    ['nesting', '['.repeat(4_000_000), 'nested more than 32 deep'],
    ['values', `[${'a,'.repeat(2_000_000)}]`, 'holds too much'],
    ['size', '#'.repeat(5_000_000), 'over 4 MiB'],
  ])('a kubeconfig past the limit on %s stops the start with one line', async (name, text, cause) => {
    const file = join(plane.dir, name)
    writeFileSync(file, text)
    const { status, stderr } = await kubejoin.attempt(['serve', '--kubeconfig', file], {
      env: MEMORY_CAP,
      timeout: 60_000,
    })
    expect([status, stderr.trim().split('\n')]).toEqual([1, [expect.stringContaining(cause)]])
  })

  test('past 768 requests the rest are shed while probes pass, and slow clients lose their places', async () => {
    const slow = await Promise.all(Array.from({ length: 768 }, (_, n) => halfSentJoin(service.url, pass, `slow-${n}`)))
    slow.push(rawRequest(service.url, 'GET /healthz', [], { finished: false }))
    const script = () => fetch(`${service.url}/v1/join`, { headers: { authorization: `Bearer ${pass}` } })
    const shed = await script()
    expect([shed.status, shed.headers.get('retry-after')]).toEqual([503, '2'])
    expect(await shed.text()).toContain('overloaded')
    expect((await api('GET', '/healthz')).status).toBe(200)
    expect(await metricsOf(service)).toMatch(/^kubejoin_requests_shed_total 1$/m)

    for (const { answer } of slow) expect(await answer).toContain(' 408 ')
    await expect.poll(inFlight).toBe(0)
    expect((await script()).status).toBe(200)
  })

  const mint = (token, name) => succeeded(simulatedMachine({ service: api, pass: token, name }).requestToken())

  test('800 slow callers with no credential hold 96 places, and keep out no machine, admin or sign-in', async () => {
    const head = ['content-length: 100', 'expect: 100-continue']
    const slow = Array.from({ length: 800 }, () => rawRequest(service.url, `POST ${GRANTS}/workers/vendordata`, head))
    await Promise.all(slow.map(({ socket }) => once(socket, 'data')))
    expect(await inFlight()).toBe(96)

    expect(await mint(pass, 'beside-strangers')).toHaveProperty('token')
    await succeeded(api('GET', GRANTS, undefined, { token: admin }))
    expect((await api('POST', '/console/sign-in', {})).body.code).toBe('invalid_request')

    for (const { socket } of slow) socket.destroy()
    await expect.poll(inFlight).toBe(0)
  })

  test("a grant that fills every place gives one up to another grant's machine", async () => {
    const slow = await Promise.all(Array.from({ length: 768 }, (_, n) => halfSentJoin(service.url, pass, `full-${n}`)))
    expect(await mint(otherPass, 'beside-a-crowd')).toHaveProperty('token')
    expect(await Promise.race(slow.map(({ answer }) => answer))).toContain('overloaded')
    for (const { socket } of slow) socket.destroy()
    await expect.poll(inFlight).toBe(0)
  })

  test('while the API server hangs, 1,000 machines each get 503 with Retry-After and nothing stays queued', async () => {
    const apiServer = plane.pidOf('kube-apiserver')
    process.kill(apiServer, 'SIGSTOP')
    onTestFinished(() => void process.kill(apiServer, 'SIGCONT'))
    const ask = (_, n) =>
      fetch(`${service.url}/v1/joins`, {
        method: 'POST',
        headers: { authorization: `Bearer ${pass}` },
        body: JSON.stringify({ nodeName: `hung-${n}`, machineKey: 'a'.repeat(64) }),
      })
    const answers = await Promise.all(Array.from({ length: 1000 }, ask))
    const kinds = answers.map(({ status, headers }) => [
      status,
      headers.get('retry-after'),
      headers.get('kubejoin-code'),
    ])
    expect(new Set(kinds.map(String))).toEqual(new Set(['503,2,overloaded', '503,2,cluster_unavailable']))
    expect(Number(/^process_resident_memory_bytes (\d+)/m.exec(await metricsOf(service))[1])).toBeLessThan(200e6)
    await expect.poll(inFlight).toBe(0)
  })
})

test.each(['Node', 'Workers'])('on %s, 500 machines behind one address all get a token', async (runtime) => {
  const service = await deploy(runtime, { ...MEMORY_CAP, KUBEJOIN_KUBECONFIG: kubeconfig }, plane.ca)
  onTestFinished(service.stop)
  // A neighbour with a bad pass sets off the Worker's brake first.
  const neighbour = []
  while (neighbour.length < 130)
    neighbour.push((await service.api('POST', '/v1/joins', {}, { token: 'junk' })).body.code)
  expect(neighbour.includes('too_many_requests')).toBe(runtime === 'Workers')

  // As the script does, a machine tries again after a passing fault.
  async function tokenOf(_, n) {
    const machine = simulatedMachine({ service: service.api, pass, name: `${runtime.toLowerCase()}-${n}` })
    for (let tries = 1; ; tries++) {
      const answer = await machine.requestToken()
      if (answer.status !== 503 || tries === 20) return (await succeeded(answer)).token
      await sleep(2000 + 4 * n)
    }
  }
  const tokens = new Set(await Promise.all(Array.from({ length: 500 }, tokenOf)))
  expect(tokens.size).toBe(500)
  const { items } = await succeeded(plane.api('GET', '/api/v1/namespaces/kube-system/secrets'))
  const stored = new Set(items.map(({ data }) => `${atob(data['token-id'])}.${atob(data['token-secret'])}`))
  expect(tokens.difference(stored)).toEqual(new Set())
})
