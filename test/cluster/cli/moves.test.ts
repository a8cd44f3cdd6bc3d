// A move to another address or CA, with a service that runs throughout.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { caIdOf } from '../../../src/model/addresses.ts'
import {
  freePort,
  jsonApi,
  simulatedMachine,
  startControlPlane,
  startKubejoin,
  succeeded,
  waitFor,
} from '../../lab/index.ts'

const CA_SECRET = '/api/v1/namespaces/kubejoin/secrets/kubejoin-ca'
let plane, service, pass, first, moved

beforeAll(async () => {
  plane = await startControlPlane()
  service = await startKubejoin(plane)
  await service.cli(['grant', 'create', 'workers'])
  pass = (await render('pass')).trim()
  first = await render('mime')
  moved = `https://127.0.0.1:${await freePort()}`
})
afterAll(async () => {
  await service?.stop()
  await plane?.stop()
})

const render = (format: string) => service.cli(['user-data', 'workers', '--format', format])
const json = async (args: string[], input?: string) =>
  JSON.parse((await service.attempt([...args, '-o', 'json'], { input })).stdout)
const inspect = async (input: string) => (await json(['inspect'], input)).passes[0]
const findings = async () => (await json(['doctor'])).findings.filter(({ check }) => /^earlier-[au]/.test(check))
const ownCa = async () => atob((await succeeded(plane.api('GET', CA_SECRET))).data['tls.crt'])
const health = (url, ca) => succeeded(jsonApi(url, ca)('GET', '/healthz'))
const variable = (script: string, name: string) => new RegExp(`^${name}='?([^']*?)'?\\nKJ_`, 'm').exec(script)[1]

/** Fetches the script as a stub does, and then asks for a token as that script would. Gives the join. */
async function arrive(name: string, url: string, ca: string, headers = {}) {
  const script = await succeeded(jsonApi(url, ca)('GET', '/v1/join', undefined, { token: pass, headers }))
  const api = jsonApi(variable(script, 'KJ_URL'), variable(script, 'KJ_URL_CA'))
  const sent = { 'kubejoin-user-data': variable(script, 'KJ_FROM') }
  const withOrigin = (method, path, body, options) => api(method, path, body, { ...options, headers: sent })
  await succeeded(simulatedMachine({ service: withOrigin, server: plane.server, pass, name }).requestToken())
  return { calls: variable(script, 'KJ_URL'), ...(await json(['join', 'show', name])).userData }
}

test('after a new address and a new CA, the running service takes old and new user-data, and says which came', async () => {
  const { stderr } = await service.attempt(['install', '--url', moved])
  expect(stderr).toContain(`--forget-url ${service.url}`)
  await waitFor('the new port', () => health(moved, service.ca))
  const rotation = await json(['ca', 'rotate', '--overlap', '30d'])
  const ca = await ownCa()
  expect(rotation).toMatchObject({ ca: caIdOf(ca), earlier: { ca: caIdOf(service.ca) }, warnings: [] })
  const now = await render('sh')

  // The stubs of earlier releases send no header.
  expect(await arrive('old', service.url, service.ca)).toEqual({
    calls: service.url,
    url: service.url,
    ca: caIdOf(service.ca),
  })
  expect(await arrive('new', moved, ca, { 'kubejoin-user-data': variable(now, 'KJ_FROM') })).toEqual({
    calls: moved,
    url: moved,
    ca: caIdOf(ca),
  })

  expect((await findings()).map(({ status, detail }) => `${status} ${detail}`)).toEqual([
    expect.stringMatching(/^ok .*earlier address .* reaches the service/),
    expect.stringMatching(/^ok .*earlier CA .* reaches the service/),
    expect.stringMatching(/^warning Joins with the earlier address .*: 1, .*Grants: workers/),
    expect.stringMatching(/^warning Joins with the earlier CA .*: 1, /),
  ])
  expect(await inspect(first + now)).toMatchObject({
    standing: 'works',
    destinations: expect.arrayContaining([
      expect.objectContaining({
        url: service.url,
        standing: 'earlier',
        detail: expect.stringContaining('works until'),
      }),
      expect.objectContaining({ url: moved, standing: 'current' }),
    ]),
  })
})

test('a second overlap is refused while the first lasts, which can be made longer', async () => {
  const before = await ownCa()
  await expect(service.cli(['ca', 'rotate', '--overlap', '1d'])).rejects.toThrow('kubejoin ca overlap 0')
  const { earlier } = await json(['ca', 'overlap', '60d'])
  expect(Date.parse(earlier.until) - Date.now()).toBeGreaterThan(59 * 86_400_000)
  expect(await ownCa()).toBe(before)
})

test('after a rotation for a leak, no earlier CA works or is kept, and inspect says so', async () => {
  const [second, secondUserData] = [await ownCa(), await render('curl')]
  expect((await json(['ca', 'rotate', '--overlap', '0'])).warnings).toEqual([])

  for (const ca of [service.ca, second]) await expect(health(moved, ca)).rejects.toThrow(/certificate/)
  expect(Object.keys((await succeeded(plane.api('GET', CA_SECRET))).data).sort()).toEqual(['tls.crt', 'tls.key'])
  expect((await arrive('after-leak', moved, await ownCa())).ca).toBe(caIdOf(await ownCa()))
  const { status, stdout } = await service.attempt(['inspect'], { input: secondUserData })
  expect([status, stdout]).toEqual([3, expect.stringMatching(/stranded\..*untrusted\./s)])
  expect(stdout).not.toContain('joins machines now')
})

test('the doctor and inspect notice an address that is dead, until it is forgotten', async () => {
  const dead = `https://127.0.0.2:${await freePort()}`
  await service.cli(['install', '--url', dead])
  const userData = await render('cloud-config')
  await service.cli(['install', '--url', moved])
  expect((await inspect(userData)).destinations).toMatchObject([{ url: dead, standing: 'no-answer' }])
  expect(await findings()).toContainEqual(
    expect.objectContaining({ status: 'warning', fix: expect.stringContaining(`--forget-url ${dead}`) }),
  )

  await expect(service.cli(['install', '--forget-url', moved])).rejects.toThrow("is the service's address")
  await expect(service.cli(['install', '--forget-url', 'https://other.test'])).rejects.toThrow(`Choose from: ${dead}`)
  await service.cli(['install', '--forget-url', `${dead}/`, '--forget-url', service.url])

  expect(await findings()).toEqual([])
  expect(await inspect(userData)).toMatchObject({
    standing: 'stranded',
    destinations: [{ standing: 'unknown-address' }],
  })
})
