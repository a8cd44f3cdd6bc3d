import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { succeeded } from '../../lab/index.ts'
import { NOVA_TOKEN, novaRequest, startKeystone, TENANT_TOKEN } from '../../platforms/openstack.ts'
import { codeOf, inDays, URL_SETTING, useRig } from '../rig.ts'

const rig = useRig()
const UUID = '4C4C4544-0042-3510-8054-B4C04F4D4E32'
const FILES = ['network-config', 'meta-data', 'user-data', 'vendor-data']

const render = async ({ name }, options) =>
  (await succeeded(rig.service.admin('POST', `/grants/${name}/user-data`, options))).userData
const pathIn = (userData: string) => userData.trim().split(URL_SETTING)[1]
const writes = (service) => service.calls.filter((call) => !call.startsWith('GET '))

test('rendering every format twice gives the same bytes, and mints and spends nothing', async () => {
  const grant = await rig.grant({ singleUse: true })
  for (const format of ['mime', 'include', 'maas', 'nocloud', 'ignition', 'lima', 'capi']) {
    const userData = await render(grant, { format })
    expect(
      (await rig.instance().admin('POST', `/grants/${grant.name}/user-data`, { format })).body.userData,
      format,
    ).toBe(userData)
  }
  expect([await rig.secrets(grant), await rig.joins(grant)]).toEqual([[], []])
  expect((await rig.service.machine(grant.pass).requestToken()).status).toBe(200)
})

test("the API server takes the capi format's Secret, with the keys that Cluster API reads", async () => {
  const grant = await rig.grant()
  await rig.plane.kubectl(['apply', '-f', '-'], {
    input: await render(grant, {
      format: 'capi',
      secretName: 'pool-a',
      secretNamespace: 'kube-public',
      capiCluster: 'prod',
    }),
  })

  const { type, metadata, data } = await succeeded(
    rig.plane.api('GET', '/api/v1/namespaces/kube-public/secrets/pool-a'),
  )
  expect([type, metadata.labels, atob(data.format)]).toEqual([
    'cluster.x-k8s.io/secret',
    { 'cluster.x-k8s.io/cluster-name': 'prod', 'clusterctl.cluster.x-k8s.io/move': '' },
    'cloud-config',
  ])
  expect(parse(atob(data.value)).write_files[0].content).toBe(await render(grant, { format: 'sh' }))
})

/** The sh stub, except that user-data which is only a URL tells the service of no CA. */
const fetchedStub = async (grant) => (await render(grant, { format: 'sh' })).replace(/^(KJ_FROM=.*,)public$/m, '$1')

describe('an include URL', () => {
  test('fetched 11 times during a cold start gives one static stub, writes nothing and uses nothing up', async () => {
    const grant = await rig.grant({ singleUse: true })
    const userData = await render(grant, { format: 'include' })
    const cold = rig.instance()

    const answers = await Promise.all(Array.from({ length: 11 }, () => cold.api('GET', pathIn(userData))))

    expect(userData).toMatch(/^#include-once\nhttps:\S+\n$/)
    expect(answers.map(({ status, body }) => [status, body])).toEqual(Array(11).fill([200, await fetchedStub(grant)]))
    expect(answers[0].body).toMatch(/^#!/)
    expect(writes(cold)).toEqual([])
    expect(cold.calls.length).toBeLessThanOrEqual(4)
    expect(JSON.stringify(cold.log)).not.toContain(grant.pass.split('.')[2])
    expect((await cold.machine(grant.pass).requestToken()).status).toBe(200)
  })

  test("of a revoked grant still answers, without the proxy's password, and the script is what is refused", async () => {
    const grant = await rig.grant({ proxy: { url: 'http://rack:hunter22@proxy.example.com:3128' } })
    const path = pathIn(await render(grant, { format: 'include' }))
    await succeeded(rig.service.admin('POST', `/grants/${grant.name}/revoke`))

    const { status, body } = await rig.service.api('GET', path)

    expect([status, body.includes(grant.pass), body.includes('hunter22')]).toEqual([200, true, false])
    expect((await rig.service.api('GET', '/v1/join', undefined, { token: grant.pass })).status).toBe(403)
  })
})

describe('a NoCloud seed', () => {
  const fetchAll = async ({ pass }, machine = UUID, service = rig.service) => {
    const answers = await Promise.all(FILES.map((file) => service.api('GET', `/v1/nocloud/${pass}/${machine}/${file}`)))
    return answers.map(({ status, body }) => [status, body])
  }

  test('has an instance id that the machine alone decides', async () => {
    const idOf = async (grant, machine) => parse((await fetchAll(grant, machine))[1][1])['instance-id']
    const [one, other] = [await rig.grant(), await rig.grant()]

    expect([await idOf(one, UUID), await idOf(other, UUID.toLowerCase())]).toEqual([
      UUID.toLowerCase(),
      UUID.toLowerCase(),
    ])
    expect(await idOf(one, UUID.replace('4C', '00'))).not.toBe(UUID.toLowerCase())
  })

  test('gives the same four files after its grant is rotated, expired, revoked and deleted', async () => {
    const grant = await rig.grant({ expiresAt: inDays(1) })
    const first = await fetchAll(grant)
    expect(first).toEqual([
      [200, ''],
      [200, expect.stringMatching(/^instance-id: /)],
      [200, await fetchedStub(grant)],
      [200, ''],
    ])

    rig.clock.ahead = 2 * 86_400_000
    expect(await fetchAll(grant)).toEqual(first)
    rig.clock.ahead = 0
    for (const [method, action] of [
      ['POST', '/rotate'],
      ['POST', '/revoke'],
      ['DELETE', ''],
    ]) {
      await succeeded(rig.service.admin(method, `/grants/${grant.name}${action}`))
      expect(await fetchAll(grant, UUID, rig.instance())).toEqual(first)
    }
  })

  test('is served by a running instance while the API server is down', async () => {
    const [grant, service] = [await rig.grant(), rig.instance()]
    const first = await fetchAll(grant, UUID, service)
    service.cluster.cache.clear()
    service.between = () => Promise.reject(new Error('connection refused'))

    expect(await fetchAll(grant, UUID, service)).toEqual(first)
  })

  test('is served by a cold instance too, as cloud-init would retry a 503 for ever', async () => {
    const [grant, cold] = [await rig.grant(), rig.instance()]
    cold.between = () => Promise.reject(new Error('connection refused'))
    const warm = await fetchAll(grant)

    expect(await fetchAll(grant, UUID, cold)).toEqual(warm)
    expect(await cold.api('GET', `/v1/join/${grant.pass}/include`)).toMatchObject({ status: 200, body: warm[2][1] })
    expect(cold.log.at(-1).detail).toContain('The pass was not checked')
    expect((await fetchAll({ pass: `${grant.pass}'$(id)` }, UUID, cold))[2][0]).toBe(401)
  })

  test('is refused for a pass with a wrong signature, and for a placeholder that cloud-init did not fill', async () => {
    const { pass } = await rig.grant()
    const forged = [...pass.split('.').slice(0, 2), (await rig.grant()).pass.split('.')[2]].join('.')

    expect((await fetchAll({ pass: forged })).map(([status]) => status)).toEqual([401, 401, 401, 401])
    expect((await fetchAll({ pass }, '__dmi.system-uuid__'))[1]).toMatchObject([
      400,
      { detail: expect.stringMatching(/must be a UUID/) },
    ])
  })
})

describe('OpenStack vendordata', () => {
  let keystone
  beforeAll(async () => {
    keystone = await startKeystone()
  })
  afterEach(() => {
    keystone.instead = undefined
  })
  afterAll(() => keystone?.stop())

  const grantFor = (rule = {}) => rig.grant({ vendordata: { ...keystone.rule, ...rule } })
  const post = ({ name }, body, token = NOVA_TOKEN, service = rig.service) =>
    service.api('POST', `/v1/clusters/default/grants/${name}/vendordata`, body, {
      headers: token ? { 'x-auth-token': token } : {},
    })
  const NAMED_SCRIPT = /^Content-Type: multipart\/mixed.*filename="zz-kubejoin"\n\n#!\/bin\/sh\n/s
  const passIn = (stub: string) => /^KJ_PASS=(.*)$/m.exec(stub)[1]

  test("is the same script for each of Nova's six calls, and mints nothing", async () => {
    const { name, uid } = await succeeded(
      rig.service.admin('POST', '/grants', {
        name: 'never-rendered',
        spec: { expiresAt: inDays(1), vendordata: keystone.rule },
      }),
    )
    const instance = novaRequest()

    const answers = await Promise.all(
      Array.from({ length: 6 }, () => post({ name }, instance, NOVA_TOKEN, rig.instance())),
    )

    expect(answers[0].headers.get('content-type')).toBe('application/json')
    expect(answers[0].body).toMatch(NAMED_SCRIPT)
    expect(new Set(answers.map(({ body }) => body)).size).toBe(1)
    expect([await rig.secrets({ name }), await rig.joins({ uid })]).toEqual([[], []])
  })

  test("holds a pass that joins one machine, with the instance's provider id, and ends with the grant", async () => {
    const [grant, instance] = [await grantFor(), novaRequest()]
    const [pass, second, third] = (
      await Promise.all([instance, novaRequest(), novaRequest()].map((one) => post(grant, one)))
    ).map(({ body }) => passIn(body))

    expect((await rig.service.machine(pass).requestToken()).body.providerId).toBe(
      `openstack:///${instance['instance-id']}`,
    )
    expect(codeOf(await rig.service.machine(pass).requestToken())).toBe('401 invalid_proof')
    expect((await rig.service.machine(second).requestToken()).status).toBe(200)

    await succeeded(rig.service.admin('POST', `/grants/${grant.name}/revoke`))
    expect(codeOf(await rig.service.machine(third).requestToken())).toBe('403 grant_revoked')
    expect(codeOf(await post(grant, instance))).toBe('403 grant_revoked')
  })

  test('holds a pass that stays spent for as long as its grant exists, however far that is extended', async () => {
    const grant = await rig.grant({ expiresAt: inDays(1), vendordata: keystone.rule })
    const pass = passIn((await post(grant, novaRequest())).body)
    const first = rig.service.machine(pass)
    await first.join()
    await succeeded(rig.service.admin('POST', `/nodes/${first.held.name}/remove`))
    await succeeded(rig.service.admin('PATCH', `/grants/${grant.name}`, { spec: { expiresAt: inDays(500) } }))
    rig.clock.ahead = 370 * 86_400_000
    // The first sweep drops the record, and only the next could drop its claim.
    for (const _ of [1, 2]) await rig.service.sweep()

    expect(await rig.joins(grant)).toEqual([])
    expect(codeOf(await rig.service.machine(pass).requestToken())).toBe('401 invalid_proof')
    await succeeded(rig.service.admin('DELETE', `/grants/${grant.name}`))
    await rig.service.sweep()
    expect(await rig.claims(grant, 'proof')).toEqual([])
  })

  test.each([
    ['no token', '', {}, '401 invalid_proof'],
    ['a token that Keystone does not know', 'gAAAAAB-made-up-token', {}, '401 invalid_proof'],
    ["another user's token, whatever the user's name", TENANT_TOKEN, {}, '403 forbidden'],
    ['another project', NOVA_TOKEN, { 'project-id': 'ffff' }, '403 forbidden'],
  ])('is refused, with an audit record, for %s', async (_, token, changes, code) => {
    const grant = await grantFor()
    expect(codeOf(await post(grant, novaRequest(changes), token))).toBe(code)
    expect(rig.service.log.at(-1)).toMatchObject({
      action: 'getVendordata',
      outcome: 'refused',
      grant: grant.name,
      code: code.slice(4),
    })
  })

  test('is not given by a grant without the field, nor while Keystone is down', async () => {
    expect(codeOf(await post(await rig.grant(), novaRequest()))).toBe('404 not_found')
    keystone.instead = ({ answer }) => answer(503)
    expect(codeOf(await post(await grantFor(), novaRequest()))).toBe('503 issuer_unavailable')
  })

  test('has read all that it needs from the cluster by the time that a slow Keystone answers', async () => {
    const [grant, cold] = [await grantFor(), rig.instance()]
    const { promise: called, resolve } = Promise.withResolvers<any>()
    keystone.instead = resolve
    const answer = post(grant, novaRequest(), NOVA_TOKEN, cold)
    const call = await called
    await expect.poll(() => cold.calls.join(), { timeout: 3000, interval: 10 }).toContain('kubejoin-state')
    // The service's clock stands for the time that Keystone has taken.
    rig.clock.ahead = 6000
    call.answer(200, { token: { user: { id: keystone.rule.novaUserId } } })

    expect((await answer).body).toMatch(NAMED_SCRIPT)
    expect(cold.log.at(-1).detail).toContain('vendordata_dynamic_read_timeout')
  })

  test('records no pass for a caller that Keystone refuses', async () => {
    const spec = { expiresAt: inDays(1), vendordata: keystone.rule }
    const [grant, cold] = [
      await succeeded(rig.service.admin('POST', '/grants', { name: 'unasked', spec })),
      rig.instance(),
    ]
    expect(codeOf(await post(grant, novaRequest(), TENANT_TOKEN, cold))).toBe('403 forbidden')
    expect(cold.calls.filter((call) => !call.startsWith('GET') && call.includes('joingrants'))).toEqual([])
  })

  test("is empty for an instance that lacks the grant's metadata", async () => {
    const grant = await grantFor({ metadata: { role: 'worker' } })
    expect(await post(grant, novaRequest({ metadata: { role: 'database' } }))).toMatchObject({ status: 200, body: '' })
    expect((await post(grant, novaRequest({ metadata: { role: 'worker', more: 'x' } }))).body).toMatch(NAMED_SCRIPT)
  })

  test("takes Nova's largest body, and neither logs nor echoes any of it", async () => {
    const grant = await grantFor()
    const secret = 'tenants-own-secret'
    const body = novaRequest({ 'user-data': secret.repeat(3640), hostname: secret, metadata: { [secret]: secret } })

    const answers = []
    for (const each of [
      body,
      { ...body, 'project-id': 'ffff' },
      { ...body, 'instance-id': secret },
      `{"user-data": ${secret}`,
      { ...body, more: secret.repeat(15_000) },
    ])
      answers.push(await post(grant, each))

    expect(answers.map(({ status }) => status)).toEqual([200, 403, 400, 400, 413])
    const told = JSON.stringify([rig.service.log, answers.map(({ body }) => body)])
    expect([told.includes(secret), told.includes(NOVA_TOKEN)]).toEqual([false, false])
  })
})
