// People's OIDC tokens, from a real provider that the API server also trusts for two audiences of its own.
import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { generateKeyPair } from 'jose'
import { Agent, fetch } from 'undici'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { SSO_KEYS } from '../../../src/model/sso.ts'
import { createCa, issueCertificate } from '../../../src/runtimes/node/service-ca.ts'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded, waitFor } from '../../lab/index.ts'
import { startIssuer } from '../../lab/issuer.ts'
import { codeOf, inDays, startRig } from '../rig.ts'

let rig, issuer, kubejoin, dispatcher

beforeAll(async () => {
  const ca = await createCa()
  dispatcher = new Agent({ connect: { ca: ca.cert } })
  issuer = await startIssuer({ tls: await issueCertificate(ca, ['127.0.0.1']) })
  const file = join(mkdtempSync(join(tmpdir(), 'oidc-')), 'authentication.json')
  const trusted = {
    issuer: {
      url: issuer.url,
      certificateAuthority: ca.cert,
      audiences: ['kubejoin', 'kubectl'],
      audienceMatchPolicy: 'MatchAny',
    },
    claimMappings: { username: { claim: 'sub', prefix: '' }, groups: { claim: 'groups', prefix: '' } },
  }
  const config = { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AuthenticationConfiguration', jwt: [trusted] }
  writeFileSync(file, JSON.stringify(config))
  rig = await startRig({ apiServerFlags: [`--authentication-config=${file}`] })
  kubejoin = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
  const bind = (role, subject) =>
    rig.plane.kubectl(['-n', 'kubejoin', 'create', 'rolebinding', `people-${role}`, '--role', role, subject])
  await bind('kubejoin-admin', '--group=oidc:platform')
  await bind('kubejoin-viewer', '--user=u-1815')
})
afterAll(async () => {
  issuer?.stop()
  await dispatcher?.destroy()
  await rig?.stop()
})

/** A new instance of the service, under these settings and no others of single sign-on. */
async function serviceWith(settings = {}) {
  const data = { ...Object.fromEntries(SSO_KEYS.map((key) => [key, null])), ...settings }
  await succeeded(rig.plane.api('PATCH', '/api/v1/namespaces/kubejoin/configmaps/kubejoin', { data }))
  const service = rig.instance({ fetch: (url, init) => fetch(url, { ...init, dispatcher }) })
  service.as = async (claims, method = 'GET', path = '/whoami', body?) =>
    service.api(method, `/v1/clusters/default${path}`, body, { token: await issuer.token(claims) })
  return service
}
const withSso = (more = {}) => serviceWith({ adminIssuer: issuer.url, adminAudience: issuer.clientId, ...more })
const refusal = ({ status, body }) => `${status} ${body.detail}`

describe("a token of the cluster's own issuer", () => {
  const aud = 'kubejoin'
  beforeAll(async () => {
    const token = await issuer.token({ aud })
    await waitFor("the API server's OIDC keys", () => succeeded(rig.plane.api('GET', '/api', undefined, { token })))
  })

  test('works with no setting if it is for kubejoin, under the name and rights that the cluster gives it', async () => {
    const service = await serviceWith()
    expect((await service.as({ aud })).body).toMatchObject({ username: 'u-1815', groups: ['platform'] })
    expect((await service.as({ aud }, 'GET', '/grants')).status).toBe(200)
    expect(codeOf(await service.as({ aud }, 'POST', '/freeze'))).toBe('403 forbidden')
    expect(codeOf(await service.as({ aud, exp: 1 }))).toBe('401 unauthenticated')
  })

  test('that is for another audience is refused with the setting that would accept it', async () => {
    const claims = { aud: 'kubectl' }
    expect(refusal(await (await serviceWith()).as(claims))).toMatch(/^401 .*"kubectl".*install --admin-issuer/)
    expect((await (await withSso({ adminAudience: 'kubectl' })).as(claims)).status).toBe(200)
  })

  test('names no system: user or group, even where the cluster would let it', async () => {
    const service = await serviceWith()
    expect(codeOf(await service.as({ aud, sub: 'system:kube-controller-manager' }))).toBe('401 unauthenticated')
    expect(codeOf(await service.as({ aud, groups: ['system:masters'] }, 'POST', '/freeze'))).toBe('403 forbidden')
  })
})

describe("a token of the admins' issuer", () => {
  test("has the rights that RBAC gives its groups, and the audit log and the record have the person's name", async () => {
    const service = await withSso()
    const grant = { name: 'by-ada', spec: { expiresAt: inDays(1) } }
    expect(codeOf(await service.as({ groups: ['sales'] }, 'POST', '/grants', grant))).toBe('403 forbidden')
    await succeeded(service.as({}, 'POST', '/grants', grant))
    await succeeded(service.as({ groups: 'platform' }, 'POST', '/grants/by-ada/revoke'))
    expect(service.log.map(({ actor }) => actor)).toEqual(Array(3).fill('oidc:ada@example.com'))
    expect((await service.admin('GET', '/grants/by-ada')).body.status.revoked.by).toBe('oidc:ada@example.com')
  })

  test.each([
    [{ exp: 1 }, 'has expired'],
    [{ exp: undefined }, 'exp claim'],
    [{ nbf: 4e9 }, 'nbf claim'],
    [{ aud: 'another-app' }, 'Use an ID token from'],
    [{ iss: 'https://127.0.0.1:1' }, 'Use an ID token from'],
    [{ email: undefined }, '--admin-user-claim'],
    [{ email: 'ada@example.com\nforged line' }, 'no name'],
    [{ email_verified: false }, 'has not verified'],
    [{ email_verified: 'false' }, 'has not verified'],
    [{ email_verified: undefined }, 'no email_verified.*--admin-user-claim sub'],
    [{ email_verified: null }, 'no email_verified.*--admin-user-claim sub'],
  ])('with %j is refused', async (claims, cause) => {
    expect(refusal(await (await withSso()).as(claims))).toMatch(new RegExp(`^401 .*${cause}`))
  })

  test("with too many groups to list, as Entra ID's may have, is told why it lacks its rights", async () => {
    const overage = { groups: undefined, _claim_names: { groups: 'src1' } }
    const service = await withSso()
    expect(refusal(await service.as(overage, 'GET', '/grants'))).toMatch(/^403 .*too many/)
    expect(refusal(await service.as({ groups: undefined }, 'GET', '/grants'))).not.toContain('too many')
  })

  test('needs no email_verified if a stable claim names people, and may have it as text', async () => {
    expect((await (await withSso()).as({ email_verified: 'true' })).body.username).toBe('oidc:ada@example.com')
    const bySubject = await withSso({ adminUserClaim: 'sub' })
    expect((await bySubject.as({ email_verified: undefined })).body.username).toBe('oidc:u-1815')
  })

  test('with a wrong or no signature is refused, and many of them cost the issuer two calls', async () => {
    const service = await withSso()
    const forged = await issuer.token({}, (await generateKeyPair('RS256')).privateKey)
    const headed = (header) => `${Buffer.from(JSON.stringify(header)).toString('base64url')}.${forged.split('.')[1]}.`
    issuer.requests.length = 0
    for (const token of [forged, forged, headed({ alg: 'none' }), headed({ alg: 'HS256', kid: 'k1' }), headed(7)])
      expect(codeOf(await service.api('GET', '/v1/clusters/default/whoami', undefined, { token }))).toBe(
        '401 unauthenticated',
      )
    expect(issuer.requests).toEqual(['/.well-known/openid-configuration', '/jwks'])
  })

  test('is read by the claims and prefixes of the settings', async () => {
    const service = await withSso({
      adminUserClaim: 'sub',
      adminUserPrefix: '-',
      adminGroupsClaim: '/realm_access/roles',
      adminGroupsPrefix: 'role:',
    })
    const { body } = await service.as({ realm_access: { roles: ['Platform Team', 7] } })
    expect(body).toMatchObject({ username: 'u-1815', groups: ['role:Platform Team'] })
  })

  test.each([
    ['-', 'system:'],
    ['sys', 'tem:'],
  ])('names no system: user or group, under the prefix "%s"', async (prefix, rest) => {
    const service = await withSso({ adminUserPrefix: prefix, adminGroupsPrefix: prefix })
    const email = `${rest}serviceaccount:kubejoin:kubejoin-admin`
    expect(refusal(await service.as({ email }))).toMatch(/^401 .*cannot stand for system:/)
    expect((await service.as({ groups: [`${rest}masters`] })).body).toMatchObject({ groups: [], operations: [] })
  })

  test('goes on working while the issuer is down, and an instance that never saw the issuer asks for a retry', async () => {
    const [warm, cold] = [await withSso(), await withSso()]
    await succeeded(warm.as({}))
    issuer.isDown = true
    warm.cluster.cache.clear()
    const answers = [await warm.as({}), await cold.as({}), await cold.admin('GET', '/whoami')]
    issuer.isDown = false
    expect(answers.map(({ status }) => status)).toEqual([200, 503, 200])
  })

  test("says how to mend a setting that is not exactly the issuer's name", async () => {
    const iss = `${issuer.url}/`
    expect(refusal(await (await withSso({ adminIssuer: iss })).as({ iss }))).toMatch(
      /^424 .*calls itself.*--admin-issuer/,
    )
  })
})

test('install stores the settings, refuses unsafe ones, and turns single sign-on off again', async () => {
  await serviceWith()
  const issuerFlag = '--admin-issuer https://login.example.com'
  expect(await kubejoin.refused(`install ${issuerFlag}`)).toContain('--admin-audience')
  expect(await kubejoin.refused('install --admin-issuer http://login.example.com --admin-audience a')).toContain(
    'https',
  )
  expect(await kubejoin.refused(`install ${issuerFlag} --admin-audience a --admin-groups-prefix system:`)).toContain(
    'system:',
  )
  expect(await kubejoin.out(`install ${issuerFlag} --admin-audience a --admin-user-prefix -`)).toContain(
    'https://join.example.com/console',
  )
  expect((await kubejoin.json('install')).settings).toMatchObject({ adminAudience: 'a', adminUserPrefix: '-' })
  expect((await kubejoin.json("install --admin-issuer ''")).settings.adminIssuer).toBeUndefined()
})

test('install --console off takes the page and its sign-in away, and leaves the API', async () => {
  const statuses = async (service = rig.instance()) => [
    (await service.api('GET', '/console')).status,
    (await service.api('GET', '/console/sign-in')).status,
    (await service.admin('GET', '/grants')).status,
  ]
  await kubejoin.ok('install --console off')
  expect(await statuses()).toEqual([404, 404, 200])
  await kubejoin.ok('install --console on')
  expect(await statuses()).toEqual([200, 200, 200])
})
