import { decodeJwt, SignJWT, UnsecuredJWT } from 'jose'
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest'
import { createApp } from '../../../src/api/app.ts'
import { succeeded } from '../../lab/index.ts'
import { ACCOUNT, newRegion } from '../../platforms/aws.ts'
import { gcpClaims, ISSUER, newKey, seconds, startIssuer } from '../../platforms/issuer.ts'
import { codeOf, unique, useRig } from '../rig.ts'

const rig = useRig()
const MINUTE = 60_000
const _OTHER_UUID = '99999999-2222-4333-8444-555555555555'
let issuer, region
beforeAll(async () => {
  issuer = await startIssuer()
  region = await newRegion()
})
afterEach(() => {
  issuer.instead = undefined
})
afterAll(() => issuer?.stop())

const audienceOf = ({ pass }) => `kubejoin:${decodeJwt(pass).aud}`
const present = (grant, proof, name?) => rig.service.machine(grant.pass, name).requestToken({ proof })

/** The proof is refused for this reason, which the audit log has, and no token comes of it. */
async function expectRefusal(grant, proof, reason: RegExp) {
  const before = await rig.secrets(grant)
  const answer = await present(grant, proof)
  expect(codeOf(answer)).toBe('401 invalid_proof')
  expect(answer.body.detail).toMatch(reason)
  const record = rig.service.log.find(
    ({ requestId, action }) => requestId === answer.body.requestId && action === 'createJoin',
  )
  expect(record).toMatchObject({
    outcome: 'refused',
    code: 'invalid_proof',
    grant: grant.name,
    source: '192.0.2.21',
    detail: answer.body.detail,
  })
  if (proof) expect(JSON.stringify([rig.service.log, answer.body])).not.toContain(proof.slice(-24))
  expect(await rig.secrets(grant)).toEqual(before)
}

/** A grant with a key set URL of its own, and so a cache of its own. */
async function oidcGrant(rule = {}) {
  const oidc = {
    issuer: ISSUER,
    jwksUrl: `${issuer.url}/${unique('keys')}`,
    claims: { sub: ['spiffe://example.org/node/*'] },
    tokenFile: '/run/token',
    ...rule,
  }
  const grant = await rig.grant({ proof: { oidc } })
  const claims = (more = {}) => ({ aud: audienceOf(grant), sub: unique('spiffe://example.org/node/n'), ...more })
  const fetches = () => issuer.asked.filter((line) => oidc.jwksUrl?.endsWith(line.slice(4))).length
  return { ...grant, claims, fetches, token: (more?) => issuer.sign(claims(more)) }
}

describe('an OIDC proof', () => {
  test('gives the node its name and provider id, and what was reported under the host name is dropped', async () => {
    const grant = await oidcGrant({
      nodeNameClaim: '/host/name',
      providerIdClaim: 'pid',
      claims: { groups: ['workers'], '/host/rack': ['7'] },
    })
    const machine = rig.service.machine(grant.pass, 'ubuntu')
    await machine.progress({ step: 'install' })
    const proof = await grant.token({
      sub: 'a',
      host: { name: 'Rack7-A', rack: 7 },
      groups: ['all', 'workers'],
      pid: 'metal://7/a',
    })

    expect((await machine.requestToken({ proof })).body).toMatchObject({
      nodeName: 'rack7-a',
      providerId: 'metal://7/a',
    })
    await machine.join({ proof })

    expect((await rig.joins(grant)).map(({ spec }) => spec)).toMatchObject([
      { nodeName: 'rack7-a', identity: `oidc:${ISSUER} a` },
    ])
  })

  test.each([
    ['another audience', { aud: 'kubejoin:other' }, /audience is "kubejoin:other". Have it issued for kubejoin:/],
    ['no audience', { aud: undefined }, /audience is missing/],
    ['another issuer', { iss: 'https://other.example.com' }, /issuer is not https:\/\/issuer/],
    ['a past expiry', { exp: seconds(-120) }, /has expired/],
    ['no expiry', { exp: undefined }, /no valid exp/],
    ['a start to come', { nbf: seconds(3600) }, /not valid yet/],
    ['a time of issue to come', { iat: seconds(3600) }, /issued in the future/],
    ['a claim outside the rules', { sub: 'spiffe://example.org/pod/a' }, /sub claim is .* does not allow/],
    ['no claim for a rule', { sub: undefined }, /sub claim is missing/],
  ])('with %s is refused', async (_, claims, reason) => {
    const grant = await oidcGrant()
    await expectRefusal(grant, await grant.token(claims), reason)
  })

  test('that is missing, altered, unsigned or signed with another key is refused', async () => {
    const grant = await oidcGrant()
    const [header, , signature] = (await grant.token()).split('.')
    const claims = { iss: ISSUER, exp: seconds(600), ...grant.claims() }
    const withPublicKeyAsSecret = new SignJWT(claims)
      .setProtectedHeader({ alg: 'HS256', kid: 'first' })
      .sign(Buffer.from(issuer.keys[0].n))

    await expectRefusal(grant, undefined, /requires a proof \(oidc\)/)
    await expectRefusal(grant, 'not-a-token', /not a JWT/)
    await expectRefusal(
      grant,
      [header, (await grant.token()).split('.')[1], signature].join('.'),
      /signature does not match/,
    )
    await expectRefusal(grant, new UnsecuredJWT(claims).encode(), /not signed with a public-key algorithm/)
    await expectRefusal(grant, await withPublicKeyAsSecret, /not signed with a public-key algorithm/)
    await expectRefusal(grant, await (await newKey('first')).sign(claims), /signature does not match/)
  })

  test('whose name or provider id would not be one word is refused', async () => {
    const grant = await oidcGrant({ nodeNameClaim: 'name', providerIdClaim: 'pid' })
    await expectRefusal(grant, await grant.token({ name: 'a b', pid: 'x://1' }), /cannot be a node name/)
    await expectRefusal(grant, await grant.token({ name: 'a', pid: 'x://1 --v=9' }), /not one word/)
    await expectRefusal(grant, await grant.token({ pid: 'x://1' }), /name claim is missing/)
  })

  test('is checked against inline keys with no fetch, even if they have no ids', async () => {
    const keys = [await newKey(undefined, 'ES256'), await newKey(undefined, 'ES256')]
    const grant = await oidcGrant({
      jwksUrl: undefined,
      audience: 'ours',
      jwks: JSON.stringify({ keys: keys.map(({ jwk }) => jwk) }),
    })
    const asked = issuer.asked.length

    expect((await present(grant, await keys[1].sign(grant.claims({ aud: ['x', 'ours'] })))).status).toBe(200)
    await expectRefusal(grant, await grant.token({ aud: 'ours' }), /signature does not match/)
    expect(issuer.asked).toHaveLength(asked)
  })
})

describe('one proof', () => {
  test('joins one machine, which may repeat it, and nothing under another grant', async () => {
    const grant = await oidcGrant()
    const proof = await grant.token()
    const machine = rig.service.machine(grant.pass)
    const { token } = await succeeded(machine.requestToken({ proof }))

    expect((await machine.requestToken({ proof })).body.token).toBe(token)
    await expectRefusal(grant, proof, /one proof joins one machine/)
    await expectRefusal(await oidcGrant(), proof, /one proof joins one machine/)
  })

  test('gets one token when twelve machines present it at once to three instances', async () => {
    const grant = await oidcGrant()
    const proof = await grant.token()
    const instances = [rig.service, rig.instance(), rig.instance()]

    const answers = await Promise.all(
      Array.from({ length: 12 }, (_, i) => instances[i % 3].machine(grant.pass).requestToken({ proof })),
    )

    expect(answers.map(({ status }) => status).sort()).toEqual([200, ...Array(11).fill(401)])
    expect(await rig.secrets(grant)).toHaveLength(1)
  })

  test('does not outlast its Node: a reinstalled host joins with a new token once the Node is gone', async () => {
    const grant = await oidcGrant()
    const sub = unique('spiffe://example.org/node/host')
    const [name, old] = [unique('host'), await grant.token({ sub })]
    await rig.service.machine(grant.pass, name).join({ proof: old })
    rig.clock.ahead = 2 * MINUTE
    const fresh = await grant.token({ sub, iat: seconds(110) })
    const reinstalled = rig.service.machine(grant.pass, name)

    await expectRefusal(grant, fresh, /one proof joins one machine/)
    expect(codeOf(await reinstalled.requestToken({ proof: fresh }))).toBe('409 name_taken')
    await succeeded(rig.plane.api('DELETE', `/api/v1/nodes/${name}`))
    await expectRefusal(grant, old, /one proof joins one machine/)
    await reinstalled.join({ proof: fresh })
  })

  test('of an evicted machine joins under no other name, however new the token', async () => {
    const grant = await oidcGrant()
    const [name, sub] = [unique('host'), unique('spiffe://example.org/node/host')]
    await rig.service.machine(grant.pass, name).join({ proof: await grant.token({ sub }) })
    const asAdmin = createApp({ clusters: [rig.asAdmin()], trustCaller: true, log() {} })
    const evicted = await asAdmin.fetch(
      new Request(`http://localhost/v1/clusters/default/nodes/${name}/evict`, { method: 'POST' }),
    )
    expect(evicted.status, await evicted.text()).toBe(200)
    rig.clock.ahead = 10 * MINUTE

    const proof = await grant.token({ sub, iat: seconds(590), exp: seconds(7200) })

    expect(codeOf(await present(grant, proof))).toBe('403 node_evicted')

    const month = 31 * 24 * 3600
    rig.clock.ahead = month * 1000
    // The first sweep would drop the record, and the second its claim on the identity.
    for (const _ of [1, 2]) await rig.service.sweep()
    const later = await grant.token({ sub, iat: seconds(month), exp: seconds(month + 3600) })
    expect(codeOf(await present(grant, later))).toBe('403 node_evicted')
  })

  test("cannot be replayed after its join failed, even if the issuer's clock is ahead", async () => {
    const grant = await oidcGrant()
    const proof = await grant.token({ iat: seconds(55) })
    const first = rig.service.machine(grant.pass)
    await succeeded(first.requestToken({ proof }))
    await first.progress({ failure: 'disk full' })
    rig.clock.ahead = 2 * MINUTE

    await expectRefusal(grant, proof, /one proof joins one machine/)
  })

  test('sent on a retry cannot be replayed between the expiry of the token and the sweep', async () => {
    const grant = await oidcGrant()
    const sub = unique('spiffe://example.org/node/host')
    const issuedAfter = (minutes) => grant.token({ sub, iat: seconds(minutes * 60), exp: seconds(3600) })
    const first = rig.service.machine(grant.pass)
    await succeeded(first.requestToken({ proof: await issuedAfter(0) }))
    rig.clock.ahead = 3 * MINUTE
    const proof = await issuedAfter(3)
    await succeeded(first.requestToken({ proof }))
    rig.clock.ahead = 20 * MINUTE

    await expectRefusal(grant, proof, /one proof joins one machine/)
    expect((await present(grant, await issuedAfter(20))).status).toBe(200)
  })

  test('whose join failed goes to a new join, and the first can then never resume', async () => {
    const grant = await oidcGrant()
    const sub = unique('spiffe://example.org/node/host')
    const first = rig.service.machine(grant.pass)
    await succeeded(first.requestToken({ proof: await grant.token({ sub }) }))
    await first.progress({ failure: 'disk full' })
    rig.clock.ahead = 2 * MINUTE
    const proof = await grant.token({ sub, iat: seconds(110) })

    expect((await present(grant, proof)).status).toBe(200)
    expect(codeOf(await first.requestToken({ proof }))).toBe('403 join_revoked')
    expect(await rig.secrets(grant)).toHaveLength(1)
  })
})

describe("an issuer's keys", () => {
  test('give 503 while they cannot be had, and work from the cache for a day', async () => {
    const grant = await oidcGrant()
    const ask = async () => present(grant, await grant.token({ exp: seconds(200_000) }))
    const down = ({ response }) => response.destroy()

    issuer.instead = down
    const answer = await ask()
    expect([codeOf(answer), answer.headers.get('retry-after')]).toEqual(['503 issuer_unavailable', '2'])
    expect(rig.service.log.at(-1)).toMatchObject({ outcome: 'failed', code: 'issuer_unavailable' })

    issuer.instead = undefined
    rig.clock.ahead = MINUTE
    expect((await ask()).status).toBe(200)

    issuer.instead = down
    rig.clock.ahead = 23 * 60 * MINUTE
    expect((await ask()).status).toBe(200)
    expect(grant.fetches()).toBe(3)
    rig.clock.ahead = 25 * 60 * MINUTE
    expect(codeOf(await ask())).toBe('503 issuer_unavailable')
  })

  test('follow a rotation: a new key works at once, and a withdrawn one stops within ten minutes', async () => {
    const grant = await oidcGrant()
    const [next, old] = [await newKey('next'), await grant.token({ exp: seconds(7200) })]
    await succeeded(present(grant, await grant.token()))

    issuer.instead = ({ answer }) => answer(200, { keys: [...issuer.keys, next.jwk] })
    rig.clock.ahead = MINUTE
    expect((await present(grant, await next.sign(grant.claims()))).status).toBe(200)

    issuer.instead = ({ answer }) => answer(200, { keys: [next.jwk] })
    rig.clock.ahead = 12 * MINUTE
    await expectRefusal(grant, old, /signature does not match/)
  })

  test('are fetched once for many tokens with unknown keys', async () => {
    const grant = await oidcGrant()
    const stranger = await newKey('unknown')
    const stopped = Date.now()
    const service = rig.instance({ clock: () => stopped })
    const codes = []
    for (let i = 0; i < 10; i++)
      codes.push(codeOf(await service.machine(grant.pass).requestToken({ proof: await stranger.sign(grant.claims()) })))

    expect(codes).toEqual(['401 invalid_proof', ...Array(9).fill('503 issuer_unavailable')])
    expect(grant.fetches()).toBe(1)
  })

  test.each([
    [
      'a redirect',
      ({ response }) => response.writeHead(302, { location: '/moved' }).end(),
      '424 service_misconfigured',
      /follows no redirect/,
    ],
    [
      'a body past the cap',
      ({ response }) => response.write(' '.repeat(300_000)),
      '424 service_misconfigured',
      /more than 256 KiB/,
    ],
    ['a web page', ({ answer }) => answer(200, '<html>'), '424 service_misconfigured', /no JSON Web Key Set/],
    ['a body that stalls', ({ response }) => response.write('{'), '503 issuer_unavailable', /did not answer in 4 s/],
    ['a 502', ({ answer }) => answer(502), '503 issuer_unavailable', /HTTP 502/],
  ])('are not taken from %s', async (_, instead, code, reason) => {
    const grant = await oidcGrant()
    issuer.instead = instead
    const answer = await present(grant, await grant.token())
    expect([codeOf(answer), answer.body.detail]).toEqual([code, expect.stringMatching(reason)])
    expect(issuer.asked).not.toContain('GET /moved')
  })
})

describe('the GCP preset', () => {
  const gcp = () => ({
    gcp: { projects: ['my-project'], zones: ['europe-*'], serviceAccounts: ['nodes@*'], jwksUrl: `${issuer.url}/gcp` },
  })

  test("asks for Google's own keys, and names the node as Google does", async () => {
    const grant = await rig.grant({ proof: { gcp: { ...gcp().gcp, jwksUrl: undefined } } })
    const asked = []
    // Nothing is sent: this answers in place of the network.
    const service = rig.instance({ fetch: async (url) => asked.push(url) && Response.json({ keys: issuer.keys }) })

    const answer = await service
      .machine(grant.pass)
      .requestToken({ proof: await issuer.sign({ aud: audienceOf(grant), ...gcpClaims('gce-1') }) })

    expect(answer.body).toMatchObject({
      state: 'issued',
      nodeName: 'gce-1',
      providerId: 'gce://my-project/europe-west1-b/gce-1',
    })
    expect(asked).toEqual(['https://www.googleapis.com/oauth2/v3/certs'])
  })

  test.each([
    ['project', gcpClaims('a', { project_id: 'my-project-2' }), /project is "my-project-2"/],
    ['zone', gcpClaims('a', { zone: 'us-east1-b' }), /zone is "us-east1-b"/],
    ['service account', { ...gcpClaims('a'), email: 'ci@example.com' }, /service account is/],
    ['kind of token', { ...gcpClaims('a'), google: undefined }, /names no instance/],
  ])('refuses the wrong %s', async (_, claims, reason) => {
    const grant = await rig.grant({ proof: gcp() })
    await expectRefusal(grant, await issuer.sign({ aud: audienceOf(grant), ...claims }), reason)
  })
})

describe('an AWS identity document', () => {
  const awsGrant = (rule = {}) =>
    rig.grant({
      proof: {
        aws: {
          accounts: [ACCOUNT],
          regions: { 'eu-west-1': region.certificate, 'us-east-1': region.certificate },
          images: ['ami-0123456789abcdef0'],
          privateRanges: ['10.0.0.0/16'],
          ...rule,
        },
      },
    })
  const minutesAgo = (minutes) => new Date(Date.now() - minutes * MINUTE).toISOString()

  test.each([
    [undefined, { instanceId: 'i-0aaaaaaaaaaaaaaa1' }, 'i-0aaaaaaaaaaaaaaa1'],
    ['private-dns', {}, 'ip-10-0-1-7.eu-west-1.compute.internal'],
    ['private-dns', { region: 'us-east-1' }, 'ip-10-0-1-7.ec2.internal'],
  ])('names the node by %s', async (nodeName, changes, expected) => {
    const { id, proof } = await region.launch(changes)
    expect((await present(await awsGrant({ nodeName }), proof)).body).toMatchObject({
      nodeName: expected,
      providerId: `aws:///eu-west-1a/${id}`,
    })
  })

  test.each([
    ['account', { accountId: '999999999999' }, /account is "999999999999"/],
    ['region', { region: 'ap-south-1' }, /region is "ap-south-1"/],
    ['image', { imageId: 'ami-0fffffffffffffff0' }, /image is/],
    ['address', { privateIp: '10.1.0.7' }, /private address is "10.1.0.7"/],
    ['launch time, in the past', { pendingTime: minutesAgo(31) }, /more than 30m ago/],
    ['launch time, to come', { pendingTime: minutesAgo(-600) }, /is to come/],
  ])('with the wrong %s is refused', async (_, changes, reason) => {
    await expectRefusal(await awsGrant(), (await region.launch(changes)).proof, reason)
  })

  test("that is altered, unsigned, or signed with another region's key is refused", async () => {
    const other = await newRegion('us-east-1')
    const grant = await awsGrant({ regions: { 'eu-west-1': region.certificate, 'us-east-1': other.certificate } })
    const { document, signature } = await region.launch({ accountId: '999999999999' })

    await expectRefusal(
      grant,
      `${btoa(document.replace('999999999999', ACCOUNT))}.${signature}`,
      /signature does not match/,
    )
    await expectRefusal(grant, btoa((await region.launch()).document), /signature does not match/)
    await expectRefusal(grant, (await other.launch({ region: 'eu-west-1' })).proof, /signature does not match/)
    await expectRefusal(grant, 'not-a-document', /not an identity document/)
  })

  test('joins once, even after its Node is deleted, a sweep, and a restart of the instance', async () => {
    const grant = await awsGrant()
    const { id, proof } = await region.launch()
    await rig.service.machine(grant.pass).join({ proof })
    await expectRefusal(grant, proof, /one proof joins one machine/)

    await succeeded(rig.plane.api('DELETE', `/api/v1/nodes/${id}`))
    rig.clock.ahead = 10 * 24 * 60 * MINUTE
    await rig.service.sweep()

    const restarted = await region.launch({
      instanceId: id,
      pendingTime: new Date(Date.now() + rig.clock.ahead).toISOString(),
    })
    await expectRefusal(grant, restarted.proof, /one proof joins one machine. Launch a new machine/)
  })
})
