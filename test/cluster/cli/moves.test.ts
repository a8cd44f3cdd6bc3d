// A move to another address or CA, with a service that runs throughout, and then into the cluster.
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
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
  service = await startKubejoin(plane, { serveFlags: ['--every-port'] })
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

// No pod runs here, so each deployment ends at its wait. test/real/moves.test.ts has a kubelet.
describe('deploy cluster', () => {
  const DAEMON_SET = '/apis/apps/v1/namespaces/kubejoin/daemonsets/kubejoin'
  const url = 'https://192.0.2.5:9443'
  const deploy = (...flags: string[]) => service.attempt(['deploy', 'cluster', '--timeout', '0', ...flags])
  const podSpec = async () => (await succeeded(plane.api('GET', DAEMON_SET))).spec.template.spec
  const made = () =>
    plane.kubectl([
      '-n',
      'kubejoin',
      'get',
      'daemonsets,configmaps',
      '-o',
      'name',
      '-l',
      'kubejoin.internal/deployment',
    ])
  const enforce = (level: string) =>
    plane.kubectl(['label', 'namespace', 'kubejoin', '--overwrite', `pod-security.kubernetes.io/enforce=${level}`])

  test('refuses a cluster with only workers, and a label that a worker could give itself', async () => {
    await succeeded(plane.api('POST', '/api/v1/nodes', { metadata: { name: 'worker' } }))
    expect((await deploy()).stderr).toContain('--node-label')
    expect((await deploy('--node-label', 'example.com/kubejoin')).stderr).toContain('no kubelet can set')
  })

  test("previews a move to a control-plane node's address, or the address that it keeps, and changes nothing", async () => {
    const metadata = { name: 'cp1', labels: { 'node-role.kubernetes.io/control-plane': '' } }
    const status = { addresses: [{ type: 'InternalIP', address: '192.0.2.5' }] }
    await succeeded(plane.api('POST', '/api/v1/nodes', { metadata, status }))
    const preview = async () => JSON.parse((await deploy('--dry-run', '-o', 'json')).stdout)
    expect(await preview()).toMatchObject({
      url: 'https://192.0.2.5:8443',
      warnings: [expect.any(String), expect.stringContaining(moved)],
    })
    expect(await render('sh')).toContain(`KJ_URL=${moved}`)

    await service.cli(['install', '--url', url])
    expect(await preview()).toMatchObject({ url, warnings: [] })
    expect(await made()).toBe('')
  })

  test('says how to allow its pods where Pod Security forbids them', async () => {
    await enforce('baseline')
    expect((await deploy()).stderr).toContain('enforce=privileged --overwrite')
    expect(await made()).toBe('')
    await enforce('privileged')
  })

  test('pins the image of a mirror, which an upgrade keeps, and mends code that was replaced', async () => {
    const { stderr } = await deploy('--image', 'mirror.test:5000/node')
    expect(stderr).toContain('The pods were not ready')
    const { name } = (await podSpec()).volumes[0].projected.sources[0].configMap
    const path = `/api/v1/namespaces/kubejoin/configmaps/${name}`
    const { metadata, binaryData } = await succeeded(plane.api('GET', path))
    await succeeded(plane.api('DELETE', path))
    const other = { metadata: { name, labels: metadata.labels }, immutable: true, binaryData: { 'part-0': 'AAAA' } }
    await succeeded(plane.api('POST', '/api/v1/namespaces/kubejoin/configmaps', other))

    await deploy('--allow', 'control-plane-joins', '--allow', 'serving-certificates')

    expect((await succeeded(plane.api('GET', path))).binaryData).toEqual(binaryData)
    expect((await podSpec()).containers[0].image).toMatch(/^mirror\.test:5000\/node@sha256:[0-9a-f]{64}$/)
  })

  test('gives the service no right to what holds its code, even with wider rights allowed', async () => {
    const objects = (await made()).trim().split('\n')
    expect(objects.length).toBeGreaterThan(1)
    const asks = [...objects, 'pods/any'].flatMap((object) => {
      const [, resource, group = '', name] = /^(\w+?)s?(?:\.(\w+))?\/(.*)/.exec(object)
      const verbs = resource === 'pod' ? ['update', 'patch'] : ['create', 'update', 'patch', 'delete']
      return verbs.map((verb) => ({ namespace: 'kubejoin', verb, group, resource: `${resource}s`, name }))
    })
    const allowed = async (resourceAttributes) => {
      const spec = {
        user: 'system:serviceaccount:kubejoin:kubejoin',
        groups: ['system:serviceaccounts'],
        resourceAttributes,
      }
      return (await succeeded(plane.api('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec }))).status
        .allowed
    }
    expect(await allowed({ namespace: 'kubejoin', verb: 'get', resource: 'configmaps', name: 'kubejoin' })).toBe(true)
    for (const ask of asks) expect(await allowed(ask), JSON.stringify(ask)).toBe(false)
  })

  test('--destroy removes what it ran, and keeps user-data and evictions', async () => {
    const [userData, objects] = [await render('sh'), await made()]
    await service.cli(['node', 'evict', 'worker', '--yes'])
    expect((await deploy('--destroy', '--dry-run')).stdout).toMatch(/DaemonSet kubejoin\/kubejoin.*kubejoin-code-/s)
    expect(await made()).toBe(objects)
    expect((await json(['uninstall', '--dry-run'])).objects).toEqual(
      expect.arrayContaining(['Namespace kubejoin', 'DaemonSet kubejoin/kubejoin']),
    )

    expect((await deploy('--destroy', '--yes')).status).toBe(0)

    expect([await made(), await render('sh')]).toEqual(['', userData])
    expect(await service.cli(['node', 'evicted'])).toContain('worker')
  })
})
