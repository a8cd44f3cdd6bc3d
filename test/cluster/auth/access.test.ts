import { generateKeyPairSync, sign } from 'node:crypto'
import { describe, expect, test } from 'vitest'
import { ROUTES } from '../../../src/api/routes/index.ts'
import { succeeded } from '../../lab/index.ts'
import { codeOf, inDays, SECRETS, startRig, unique, useRig } from '../rig.ts'

const rig = useRig()
const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url')
const partsOf = (pass) =>
  pass
    .split('.')
    .slice(0, 2)
    .map((part) => JSON.parse(Buffer.from(part, 'base64url').toString()))

function forge(header, claims) {
  const signed = `${encode(header)}.${encode(claims)}`
  return `${signed}.${sign(null, Buffer.from(signed), generateKeyPairSync('ed25519').privateKey).toString('base64url')}`
}

describe('a pass', () => {
  test('has the documented header and claims', async () => {
    const grant = await rig.grant()
    expect(partsOf(grant.pass)).toEqual([
      { alg: 'EdDSA', typ: 'kubejoin-pass+jwt', kid: expect.any(String) },
      { aud: expect.any(String), sub: grant.name, gid: grant.uid, jti: expect.any(String) },
    ])
  })

  test('that is altered, unsigned, wrongly signed or junk is refused without a call to the cluster', async () => {
    const [grant, other] = [await rig.grant(), await rig.grant()]
    await rig.service.api('GET', `/v1/join/${grant.pass}`)
    const [header, claims] = partsOf(grant.pass)
    const [head, , signature] = grant.pass.split('.')
    const bad = [
      `${head}.${encode({ ...claims, sub: other.name, gid: other.uid })}.${signature}`,
      `${encode({ ...header, alg: 'none' })}.${encode(claims)}.`,
      `${encode({ ...header, alg: 'HS256' })}.${encode(claims)}.${signature}`,
      `${head}.${encode(claims)}.`,
      forge(header, claims),
      grant.pass.slice(0, -9),
      rig.tokens.admin,
      'junk',
      '',
    ]
    rig.service.calls.length = 0
    for (const pass of bad) expect(codeOf(await rig.service.machine(pass).requestToken())).toBe('401 invalid_pass')
    expect(codeOf(await rig.service.machine('a'.repeat(8193)).requestToken())).toBe('413 too_large')
    expect(rig.service.calls).toEqual([])
    expect(rig.service.log.at(-2)).toMatchObject({
      action: 'createJoin',
      outcome: 'refused',
      code: 'invalid_pass',
      source: '192.0.2.21',
    })
  })

  test('with an unknown key refreshes the keys at most every five seconds', async () => {
    const [header, claims] = partsOf((await rig.grant()).pass)
    const service = rig.instance()
    const started = Date.now()
    for (let n = 0; n < 10; n++) {
      const answers = await Promise.all(
        [0, 1, 2].map(() => service.machine(forge({ ...header, kid: unique('k') }, claims)).requestToken()),
      )
      expect(answers.map(codeOf)).toEqual(Array(3).fill('401 invalid_pass'))
    }
    expect(service.calls.length).toBeLessThanOrEqual(1 + (Date.now() - started) / 5000)
  })

  test('of an expired grant is refused, and works again once the grant is extended', async () => {
    const grant = await rig.grant({ expiresAt: inDays(1) })
    rig.clock.ahead = 2 * 86_400_000
    expect(codeOf(await rig.service.machine(grant.pass).requestToken())).toBe('403 grant_expired')
    const { status, body, headers } = await rig.service.api('GET', '/v1/join', undefined, { token: grant.pass })
    expect([status, headers.get('kubejoin-code'), body]).toEqual([
      403,
      'grant_expired',
      expect.stringMatching(/^#!\/bin\/sh[^$]*grant_expired[^$]*exit 1/),
    ])
    expect(await rig.secrets(grant)).toEqual([])
    await succeeded(rig.service.admin('PATCH', `/grants/${grant.name}`, { spec: { expiresAt: inDays(30) } }))
    expect(await rig.passOf(grant.name)).toBe(grant.pass)
    expect((await rig.service.machine(grant.pass).requestToken()).status).toBe(200)
  })

  test('gets a 503 that asks for a retry, not a refusal, while the cluster is down', async () => {
    const { pass } = await rig.grant()
    const service = rig.instance()
    service.between = () => Promise.reject(new Error('connection refused'))
    const answer = await service.machine(pass).requestToken()
    expect([codeOf(answer), answer.headers.get('retry-after')]).toEqual(['503 cluster_unavailable', '2'])
  })
})

describe('the admin API', () => {
  const adminRoutes = ROUTES.filter(({ caller }) => typeof caller === 'object')
  const call = (route, token) => {
    const path = route.path.replace('{cluster}', 'default').replace(/\{\w+\}/, 'absent')
    return rig.service.api(route.method.toUpperCase(), path, route.body && { unknown: true }, { token })
  }

  test('takes no pass, no forged token and no token for another audience, on any route', async () => {
    const { pass } = await rig.grant()
    const tokens = [
      undefined,
      pass,
      forge(...(partsOf(rig.tokens.admin) as [any, any])),
      await rig.tokenOf('kubejoin-admin'),
      rig.plane.adminToken,
    ]
    expect(adminRoutes.length).toBeGreaterThan(15)
    for (const route of adminRoutes)
      for (const token of tokens) expect(codeOf(await call(route, token)), route.id).toBe('401 unauthenticated')
    expect((await rig.plane.api('GET', '/api', undefined, { token: rig.tokens.admin })).status).toBe(401)
  })

  test('lets a viewer read, but neither write nor get a pass, and lets an admin do everything', async () => {
    for (const route of adminRoutes) {
      const reads = route.method === 'get' && !route.path.includes('user-data')
      expect((await call(route, rig.tokens.viewer)).status === 403, route.id).toBe(!reads)
      // These have no input that could be made invalid, and would act on the whole cluster.
      if (route.body || route.params || reads)
        expect((await call(route, rig.tokens.admin)).status, route.id).not.toBe(403)
    }
    const grant = await rig.grant()
    const seen = await rig.service.api('GET', '/v1/clusters/lab/grants', undefined, { token: rig.tokens.viewer })
    expect(JSON.stringify(seen.body)).toContain(grant.name)
    expect(JSON.stringify(seen.body)).not.toContain(grant.pass.split('.')[2])
  })

  test('logs which grant or node a refused caller was after, but no pass that was sent as a name', async () => {
    const { name, pass } = await rig.grant()
    const service = rig.instance()
    for (const path of [`grants/${name}/revoke`, 'nodes/w1/evict', `grants/${pass}/revoke`])
      await service.api('POST', `/v1/clusters/default/${path}`, {}, { token: rig.tokens.viewer })
    expect(service.log.map(({ code, grant, node }) => [code, grant, node])).toEqual([
      ['forbidden', name, undefined],
      ['forbidden', undefined, 'w1'],
      ['forbidden', undefined, undefined],
    ])
  })

  test.each([
    [{ labels: { version: 1.3 } }, 'spec.labels.version: must be text'],
    [{ labels: { 'a b': 'c' } }, 'Kubernetes label key'],
    [{ labels: { 'node-role.kubernetes.io/control-plane': '' } }, 'only workers'],
    [{ tokenTtl: '2h' }, 'between 1m and 1h'],
    [{ maxnodes: 3 }, 'maxnodes'],
    [{ expiresAt: '2001-01-01T00:00:00Z' }, 'has passed'],
    [{ expiresAt: undefined }, 'expiresAt'],
    [{ nodeSoftware: 'k3s' }, 'nodeSoftware to kubeadm'],
  ])('refuses the grant %j by cause, and makes nothing', async (spec, cause) => {
    const { body } = await rig.service.admin('POST', '/grants', {
      name: 'bad',
      spec: { expiresAt: inDays(1), ...spec },
    })
    expect(body.detail).toContain(cause)
    expect((await rig.service.admin('GET', '/grants/bad')).status).toBe(404)
  })

  test('gives the route that does what the command in an error does', async () => {
    const { name } = await rig.grant()
    const { body } = await rig.service.admin('POST', '/grants', { name, spec: { expiresAt: inDays(1) } })
    expect(body.operations).toEqual([
      { id: 'patchGrant', method: 'PATCH', path: '/v1/clusters/{cluster}/grants/{name}' },
    ])
  })

  test('does not lose a change made since a grant was read', async () => {
    const { name } = await rig.grant()
    const { spec, resourceVersion } = await succeeded(rig.service.admin('GET', `/grants/${name}`))
    await succeeded(rig.service.admin('PATCH', `/grants/${name}`, { spec: { maxNodes: 3 } }))
    expect(codeOf(await rig.service.admin('PUT', `/grants/${name}`, { spec, resourceVersion }))).toBe('409 conflict')
  })
})

describe("the service's account", () => {
  const asService = (method, path, body?) => rig.plane.api(method, path, body, { token: rig.tokens.service })
  const token = (data = {}, more = {}) => ({
    type: 'bootstrap.kubernetes.io/token',
    metadata: { name: 'bootstrap-token-aaaaaa', labels: { 'app.kubernetes.io/managed-by': 'kubejoin' } },
    stringData: { 'token-id': 'aaaaaa', 'token-secret': 'b'.repeat(16), expiration: inDays(1), ...data },
    ...more,
  })

  test('reads no Secret in kube-system, not even its own', async () => {
    await succeeded(asService('POST', SECRETS, token()))
    for (const path of [SECRETS, `${SECRETS}/bootstrap-token-aaaaaa`, '/api/v1/secrets'])
      expect((await asService('GET', path)).status).toBe(403)
    expect(JSON.stringify(await succeeded(asService('DELETE', `${SECRETS}/bootstrap-token-aaaaaa`)))).not.toContain(
      'token-secret',
    )
  })

  test.each([
    ['another type', token({}, { type: 'Opaque' })],
    [
      "a ServiceAccount's token",
      {
        type: 'kubernetes.io/service-account-token',
        metadata: { name: 'x', annotations: { 'kubernetes.io/service-account.name': 'default' } },
      },
    ],
    ['a token without its label', token({}, { metadata: { name: 'bootstrap-token-aaaaaa' } })],
    ['a token that never expires', token({ expiration: undefined })],
    ['a token with an empty expiry', token({ expiration: '' })],
    ['a token in another group', token({ 'auth-extra-groups': 'system:bootstrappers:admins' })],
    ['a token that joins a k0s controller', token({ 'usage-controller-join': 'true' })],
  ])('cannot create %s', async (_what, secret) => {
    const { status, body } = await asService('POST', SECRETS, secret)
    expect([status, body.message]).toEqual([403, expect.stringContaining('kubejoin-tokens')])
  })

  test('deletes no Secret that it did not make', async () => {
    const id = (await rig.plane.kubeadm(['token', 'create'])).split('.')[0]
    await succeeded(
      rig.plane.api('POST', SECRETS, {
        metadata: { name: 'precious', labels: { 'app.kubernetes.io/managed-by': 'kubejoin' } },
      }),
    )
    for (const path of [`/bootstrap-token-${id}`, '/precious', ''])
      expect((await asService('DELETE', SECRETS + path)).status).toBe(403)
    await rig.plane.api('DELETE', `${SECRETS}/precious`)
  })

  test('stays off control-plane Nodes, and makes none', async () => {
    const labels = { 'node-role.kubernetes.io/control-plane': '' }
    await succeeded(rig.plane.api('POST', '/api/v1/nodes', { metadata: { name: 'cp', labels } }))
    await succeeded(rig.plane.api('POST', '/api/v1/nodes', { metadata: { name: 'worker' } }))
    expect((await asService('DELETE', '/api/v1/nodes/cp')).status).toBe(403)
    expect((await asService('PATCH', '/api/v1/nodes/cp', { metadata: { labels: null } })).status).toBe(403)
    expect((await asService('PATCH', '/api/v1/nodes/worker', { metadata: { labels } })).status).toBe(403)
    expect((await asService('PATCH', '/api/v1/nodes/worker', { metadata: { labels: { a: 'b' } } })).status).toBe(200)
  })

  test('cannot give itself a credential that outlives a revocation', async () => {
    const own = '/api/v1/namespaces/kubejoin'
    const annotations = { 'kubernetes.io/service-account.name': 'kubejoin' }
    const unbound = await asService('POST', `${own}/serviceaccounts/kubejoin/token`, { spec: {} })
    expect(unbound.body).toMatchObject({ code: 403, message: expect.stringContaining('only bound to') })
    expect(
      (
        await asService('POST', `${own}/secrets`, {
          type: 'kubernetes.io/service-account-token',
          metadata: { name: 'kubejoin-ca', annotations },
        })
      ).status,
    ).toBe(403)
  })
})

test("a cluster that allows everything keeps the admin API off, and takes no other cluster's pass", async () => {
  const open = await startRig({ apiServerFlags: ['--authorization-mode=AlwaysAllow'] })
  try {
    const { status, body } = await open.service.admin('GET', '/grants')
    expect([status, body.detail]).toEqual([409, expect.stringContaining('allows everything to everyone')])
    expect(codeOf(await open.service.machine((await rig.grant()).pass).requestToken())).toBe('401 invalid_pass')
    expect(await open.secrets()).toEqual([])
  } finally {
    await open.stop()
  }
})
