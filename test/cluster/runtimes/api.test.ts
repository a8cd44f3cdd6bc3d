import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { createServer, request } from 'node:https'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { createCa, issueCertificate } from '../../../src/runtimes/node/service-ca.ts'
import { simulatedMachine, startControlPlane, startKubejoin, succeeded } from '../../lab/index.ts'
import { adminToken, byName, deploy, httpEvent, RUNTIMES } from './deploy.ts'

const TOKENS = '/api/v1/namespaces/kube-system/secrets/bootstrap-token-'
const expiresAt = new Date(Date.now() + 86_400_000).toISOString().replace(/\.\d+/, '')
let plane, kubejoin, kubeconfig, token

beforeAll(async () => {
  plane = await startControlPlane({ certSANs: ['localhost'] })
  kubejoin = await startKubejoin(plane, { serve: false })
  kubeconfig = await kubejoin.cli(['kubeconfig', '--name', 'lab', '--api-server', byName(plane)])
  token = await adminToken(plane)
})
afterAll(() => plane?.stop())

describe.each(RUNTIMES)('on %s', (runtime) => {
  const prefix = runtime.toLowerCase()
  const secrets = []
  let service
  beforeAll(async () => {
    service = await deploy(runtime, { KUBEJOIN_KUBECONFIG: kubeconfig }, plane.ca)
  })
  afterAll(() => service?.stop())

  const admin = (method, path, body) => service.api(method, `/v1/clusters/lab${path}`, body, { token })
  const machine = (name, pass) =>
    simulatedMachine({ service: service.api, server: plane.server, pass, name: `${prefix}-${name}` })
  async function passOf(name, spec = {}) {
    await succeeded(admin('POST', '/grants', { name: `${prefix}-${name}`, spec: { expiresAt, ...spec } }))
    const pass = (await succeeded(admin('GET', `/grants/${prefix}-${name}/user-data?format=pass`))).userData.trim()
    secrets.push(pass)
    return pass
  }

  test('it is ready, and describes itself', async () => {
    expect(await service.api('GET', '/readyz')).toEqual({ status: 200, body: { status: 'ok' } })
    expect((await service.api('GET', '/openapi.yaml')).body).toContain('/v1/joins:')
    expect((await service.api('GET', '/docs')).body).toContain('<h1>kubejoin API</h1>')
    expect(await service.api('GET', '/nowhere')).toMatchObject({ status: 404, body: { code: 'not_found' } })
  })

  test('it serves the console whole, under a policy that names its script', async () => {
    const response = await service.fetch('/console')
    const [, script] = /<script>(.{10000,})<\/script>/s.exec(await response.text())
    expect(response.headers.get('content-security-policy')).toContain(
      `script-src 'sha256-${createHash('sha256').update(script).digest('base64')}';`,
    )
    expect(await service.api('GET', '/console/sign-in')).toEqual({ status: 200, body: {} })
  })

  test('a pass gets its script by header or path, and the same user-data as the command prints', async () => {
    const pass = await passOf('script', { packages: ['nfs-common'], description: 'Zürich' })
    const response = await service.fetch('/v1/join', { headers: { authorization: `Bearer ${pass}` } })
    const script = await response.text()
    expect(response.headers.get('cache-control')).toBe('no-store')
    expect(script).toMatch(/^#!\/bin\/sh\n[\s\S]*KJ_PACKAGES=nfs-common/)
    expect(await (await service.fetch(`/v1/join/${pass}`)).text()).toBe(script)
    expect(await (await service.fetch(`/v1/join/${pass}?format=mime`)).text()).toBe(
      await kubejoin.cli(['user-data', `${prefix}-script`]),
    )
    expect((await admin('GET', `/grants/${prefix}-script`)).body.spec.description).toBe('Zürich')
  })

  test('a machine gets a pinned token, the same again on a retry, a certificate and a Node; then the token goes', async () => {
    const worker = machine('w1', await passOf('join'))
    const first = await succeeded(worker.requestToken())
    secrets.push(first.token)
    expect(first).toMatchObject({ pinned: true, caCertificate: plane.ca, endpoint: `https://${plane.nodeEndpoint}` })
    expect((await worker.requestToken()).body.token).toBe(first.token)
    await worker.join()
    expect((await plane.api('GET', TOKENS + first.token.slice(0, 6))).status).toBe(404)
    expect((await admin('GET', `/joins/${prefix}-w1`)).body).toMatchObject({ state: 'joined', source: '198.51.100.7' })
  })

  test('a classic token is minted, works, and is refused once revoked', async () => {
    const minted = await succeeded(admin('POST', '/tokens', {}))
    secrets.push(minted.token)
    const status = async () => (await plane.api('GET', '/api', undefined, { token: minted.token })).status
    await expect.poll(status).toBe(200)
    await succeeded(admin('DELETE', `/tokens/${minted.id}`))
    await expect.poll(status).toBe(401)
  })

  test('a cap holds for machines that come at once, and revoking deletes their tokens', async () => {
    const pass = await passOf('cap', { maxNodes: 3 })
    const answers = await Promise.all([1, 2, 3, 4, 5, 6, 7, 8].map((n) => machine(`c${n}`, pass).requestToken()))
    const ids = answers.flatMap(({ body }) => body.token?.slice(0, 6) ?? [])
    expect(ids).toHaveLength(3)
    expect(answers.filter(({ body }) => body.code === 'grant_full')).toHaveLength(5)
    const revocation = await succeeded(admin('POST', `/grants/${prefix}-cap/revoke`, {}))
    expect([revocation.complete, revocation.deleted.sort()]).toEqual([true, ids.sort()])
    expect((await machine('late', pass).requestToken()).body.code).toBe('grant_revoked')
  })

  test("source ranges go by the platform's word for the address, not the client's", async () => {
    const pass = await passOf('source', { allowedSources: ['192.0.2.0/24'] })
    const headers = { authorization: `Bearer ${pass}`, 'x-forwarded-for': '192.0.2.9', 'x-real-ip': '192.0.2.9' }
    expect((await service.fetch('/v1/join', { headers }, '192.0.2.9')).status).toBe(200)
    expect((await service.fetch('/v1/join', { headers }, '203.0.113.9')).headers.get('kubejoin-code')).toBe(
      'source_not_allowed',
    )
  })

  test('bad credentials and bodies get the same refusals', async () => {
    const pass = await passOf('bad')
    const codeOf = async (...call) => (await service.api(...call)).body.code
    expect(await codeOf('GET', '/v1/join', undefined, { token: `${pass.slice(0, -8)}AAAAAAAA` })).toBe('invalid_pass')
    expect(await codeOf('GET', '/v1/clusters/lab/grants', undefined, { token: pass })).toBe('unauthenticated')
    expect(await codeOf('POST', '/v1/joins', { nodeName: 'No!' }, { token: pass })).toBe('invalid_request')
    expect(await codeOf('POST', '/v1/joins', { proof: 'x'.repeat(70_000) }, { token: pass })).toBe('too_large')
    const refusal = await service.fetch('/v1/join')
    expect([refusal.status, await refusal.text()]).toEqual([401, expect.stringContaining('exit 1')])
  })

  test("the schedule deletes the token of a grant that was deleted behind the service's back", async () => {
    const minted = await succeeded(machine('orphan', await passOf('gone')).requestToken())
    await succeeded(
      plane.api('DELETE', `/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/joingrants/${prefix}-gone`),
    )
    await service.schedule()
    await expect.poll(async () => (await plane.api('GET', TOKENS + minted.token.slice(0, 6))).status).toBe(404)
  })

  test('the log has the decisions and none of the secrets', async () => {
    await expect
      .poll(service.entries)
      .toContainEqual(
        expect.objectContaining({ action: 'createJoin', outcome: 'allowed', cluster: 'lab', node: `${prefix}-w1` }),
      )
    for (const secret of [...secrets, token]) expect(JSON.stringify(service.entries())).not.toContain(secret.slice(-16))
  })

  if (runtime === 'Workers')
    test('the brake stops repeats of a refused request, and not a good machine at the same address', async () => {
      const pass = await passOf('brake')
      const ask = (token, source = '203.0.113.50') => service.api('GET', '/v1/join', undefined, { token, source })
      // The limit's minute may turn over on the way, so there is room for two.
      let answer
      for (let tries = 0; tries < 200 && answer?.status !== 429; tries++) answer = await ask('junk')
      expect(answer.body).toMatchObject({ code: 'too_many_requests', detail: expect.stringContaining('invalid_pass') })
      expect((await ask(pass)).status).toBe(200)
      expect((await ask('junk', '203.0.113.51')).status).toBe(401)
    })

  if (runtime === 'Lambda')
    test('a sweep stops when the function is short of time, and the next one does the rest', async () => {
      const pass = await passOf('hurry')
      const minted = await Promise.all(
        Array.from({ length: 24 }, (_, at) => succeeded(machine(`hurry-${at}`, pass).requestToken())),
      )
      await succeeded(
        plane.api('DELETE', `/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/joingrants/${prefix}-hurry`),
      )
      const left = async () =>
        (await Promise.all(minted.map(({ token }) => plane.api('GET', TOKENS + token.slice(0, 6))))).filter(
          ({ status }) => status === 200,
        ).length

      await service.invoke({ source: 'aws.events', remainingMs: 1 })
      expect(await left()).toBeGreaterThan(0)
      await service.schedule()
      expect(await left()).toBe(0)
    })

  if (runtime === 'Lambda')
    test("an HTTP API's stage is taken off the path, and payload format 1.0 is refused by name", async () => {
      const event = httpEvent('/prod/readyz')
      Object.assign(event.requestContext, { stage: 'prod', domainName: 'abc.execute-api.eu-west-1.amazonaws.com' })
      expect((await service.invoke(event)).statusCode).toBe(200)
      await expect(service.invoke({ httpMethod: 'GET', path: '/', requestContext: {} })).rejects.toThrow('format 2.0')
    })
})

function issued() {
  const { clusters, users } = parse(kubeconfig)
  return { cluster: clusters[0].cluster, user: users[0].user }
}

/** A variable for each of `{ context: [cluster, user] }`. The first is the default. */
const variablesOf = (contexts) =>
  Object.fromEntries(
    Object.entries(contexts).map(([name, [cluster, user]]) => [
      `KUBEJOIN_KUBECONFIG_${name}`,
      stringify({
        'current-context': Object.keys(contexts)[0],
        clusters: [{ name, cluster }],
        users: [{ name, user }],
        contexts: [{ name, context: { cluster: name, user: name } }],
      }),
    ]),
  )

const listGrants = ({ api }, context) => api('GET', `/v1/clusters/${context}/grants`, undefined, { token })

describe.each(['Workers', 'Lambda'])('on %s, set up wrongly', (runtime) => {
  async function start(variables) {
    const service = await deploy(runtime, variables, kubejoin.ca)
    onTestFinished(service.stop)
    return service
  }

  test('with no kubeconfig it says which variable to set, and its scheduled run fails', async () => {
    const service = await start({})
    expect(await service.api('GET', '/readyz')).toMatchObject({
      status: 424,
      body: { detail: expect.stringContaining('Set KUBEJOIN_KUBECONFIG') },
    })
    await expect(service.schedule()).rejects.toThrow()
  })

  test('a kubeconfig that works only in kubectl is refused with the fix, and its plugin is never run', async () => {
    const ran = join(plane.dir, 'plugin-ran')
    const { cluster, user } = issued()
    const service = await start(
      variablesOf({
        untrusted: [{ ...cluster, 'certificate-authority-data': btoa(kubejoin.ca) }, user],
        plugin: [cluster, { exec: { command: 'touch', args: [ran] } }],
        file: [{ server: cluster.server, 'certificate-authority': 'ca.pem' }, user],
      }),
    )
    const told = async (name) => (await listGrants(service, name)).body.detail
    expect(await told('plugin')).toMatch(/exec plugins run only.*kubejoin kubeconfig/)
    expect(await told('file')).toMatch(/certificate-authority names a file.*kubejoin kubeconfig/)
    expect(await told('untrusted')).toMatch(runtime === 'Lambda' ? /not from the CA/ : /Cannot reach the API server/)
    expect(existsSync(ran)).toBe(false)
  })
})

test('a Worker passes a stand-in for Access with its service token, and names the fix for each way that fails', async () => {
  const ca = await createCa()
  const edge = createServer(await issueCertificate(ca, ['localhost']), (incoming, outgoing) => {
    const { method, url, headers } = incoming
    if (url.startsWith('/526/')) return outgoing.writeHead(526).end()
    if (headers['cf-access-client-secret'] !== 'sesame')
      return outgoing.writeHead(302, { location: '/cdn-cgi/access/login' }).end()
    const relay = (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers))
    incoming.pipe(request(plane.server + url, { method, headers, ca: plane.ca }, relay))
  })
  await once(edge.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void edge.close().closeAllConnections())
  const server = `https://localhost:${edge.address().port}`
  const { user } = issued()
  const contexts = {
    tunnel: [{ server }, user],
    tokenless: [{ server }, user],
    private: [{ server: `${server}/526` }, user],
    address: [{ server: plane.server }, user],
    admin: [{ server }, parse(readFileSync(plane.kubeconfig, 'utf8')).users[0].user],
  }
  const access = { CF_ACCESS_CLIENT_ID: 'worker', CF_ACCESS_CLIENT_SECRET: 'sesame' }
  const service = await deploy('Workers', { ...variablesOf(contexts), ...access }, ca.cert)
  onTestFinished(service.stop)

  const told = async (name) => (await listGrants(service, name)).body.detail
  expect((await listGrants(service, 'tunnel')).status).toBe(200)
  expect(await told('tokenless')).toMatch(/Cloudflare Access.*Set CF_ACCESS_CLIENT_ID_TOKENLESS/)
  expect(await told('private')).toMatch(/526.*Cloudflare Tunnel/)
  expect(await told('address')).toMatch(/IP address.*--api-server/)
  expect(await told('admin')).toMatch(/client-certificate-data.*kubejoin kubeconfig/)
})
