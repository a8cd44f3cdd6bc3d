import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded } from '../../lab/index.ts'
import { ISSUER, newKey } from '../../platforms/issuer.ts'
import { codeOf, inDays, unique, useRig } from '../rig.ts'

const rig = useRig()
const THEIRS = '/api/v1/namespaces/kubejoin-secrets/secrets'
const VALUE = 'correct-horse-battery'
const ref = (name, key = 'password') => ({ secretKeyRef: { name, key } })

async function newSecret(password = VALUE, name = unique('s')) {
  await succeeded(rig.plane.api('POST', THEIRS, { metadata: { name }, stringData: { password } }))
  return name
}

async function grantWithSecret(more = {}) {
  const secret = await newSecret()
  return { secret, ...(await rig.grant({ env: [{ name: 'PASSWORD', valueFrom: ref(secret) }], ...more })) }
}

function machineOf({ pass }, name = unique('w'), machineKey?) {
  const machine = rig.service.machine(pass, name, machineKey)
  const admit = (fields = {}) =>
    rig.service.api(
      'POST',
      '/v1/admissions',
      { nodeName: name, machineKey: machine.machineKey, ...fields },
      { token: pass },
    )
  return { ...machine, name, admit }
}

const holdsValue = (thing) => [VALUE, btoa(VALUE)].some((form) => JSON.stringify(thing).includes(form))

test('an admitted machine gets each value, holds only its place while it prepares, and then joins', async () => {
  const secret = await newSecret(`${VALUE}\r\n`)
  const grant = await rig.grant({
    maxNodes: 1,
    files: [
      { path: '/etc/plain', content: '' },
      { path: '/etc/key', contentFrom: ref(secret) },
    ],
    registries: [{ host: 'registry.example.com', username: 'robot$ci', passwordFrom: ref(secret) }],
  })
  const machine = machineOf(grant)

  const { body } = await machine.admit()

  // A file keeps its bytes, and a password loses the newline that an editor gave it.
  expect(body).toMatchObject({
    state: 'admitted',
    secrets: { 'files.1.contentFrom': btoa(`${VALUE}\r\n`), 'registries.0.passwordFrom': btoa(VALUE) },
  })
  expect([await rig.secrets(grant), await rig.claims(grant, 'name'), await rig.claims(grant, 'place')]).toEqual([
    [],
    [],
    [expect.anything()],
  ])
  await machine.join()
  expect(await rig.joins(grant)).toMatchObject([{ status: { state: 'joined', secrets: [`${secret}/password`] } }])
  expect((await machine.admit()).body.state).toBe('joined')
})

test('no script, admin answer, record, Event or log holds a value, and changing it changes no user-data', async () => {
  const secret = await newSecret()
  const grant = await rig.grant({ proxy: { url: 'http://rack@proxy.example.com:3128', passwordFrom: ref(secret) } })
  const rendered = async () => [
    (await rig.service.admin('GET', `/grants/${grant.name}/user-data?format=cloud-config`)).body.userData,
    (await rig.service.api('GET', '/v1/join', undefined, { token: grant.pass })).body,
  ]
  const before = await rendered()
  const machine = machineOf(grant)
  expect(holdsValue((await machine.admit()).body)).toBe(true)

  const seen = [
    before,
    (await machine.requestToken()).body,
    ...(await Promise.all(
      ['/grants', '/joins', '/diagnosis'].map((path) => succeeded(rig.service.admin('GET', path))),
    )),
    await succeeded(rig.service.admin('POST', '/inspect', { content: grant.pass })),
    await rig.joins(grant),
    await rig.list('/api/v1/namespaces/kubejoin/events'),
    rig.service.log,
  ]
  expect(seen.filter(holdsValue)).toEqual([])
  expect(before[0]).not.toContain('proxy.example.com')

  await succeeded(rig.plane.api('PATCH', `${THEIRS}/${secret}`, { stringData: { password: 'another' } }))
  expect(await rendered()).toEqual(before)
  expect((await machine.admit()).body.secrets).toEqual({ 'proxy.passwordFrom': btoa('another') })
})

test('a machine that waits for approval gets no value until an admin approves it, and only that machine does', async () => {
  const grant = await grantWithSecret({ approval: 'manual' })
  const [machine, namesake] = [machineOf(grant, 'bench'), machineOf(grant, 'bench')]
  const waiting = await machine.admit()
  expect(waiting).toMatchObject({ status: 202, body: { state: 'waiting' } })
  expect(holdsValue(waiting.body)).toBe(false)

  await succeeded(rig.service.admin('POST', '/joins/bench/approve', { code: waiting.body.code }))

  expect((await namesake.admit()).status).toBe(202)
  expect(holdsValue((await machine.admit()).body)).toBe(true)
  expect((await machine.requestToken()).body.state).toBe('issued')
})

test('every check that stops a token stops the values', async () => {
  const key = await newKey('k')
  const oidc = {
    issuer: ISSUER,
    jwks: JSON.stringify({ keys: [key.jwk] }),
    audience: 'a',
    claims: { sub: ['*'] },
    tokenFile: '/t',
  }
  const proof = await key.sign({ aud: 'a', sub: 'one' })
  const refusalUnder = async (spec, first?, name?, fields?) => {
    const grant = await grantWithSecret(spec)
    await first?.(machineOf(grant, name), grant)
    const answer = await machineOf(grant, name).admit(fields)
    expect(holdsValue(answer.body)).toBe(false)
    return answer.body.code
  }

  expect({
    proof: await refusalUnder({ proof: { oidc } }),
    usedProof: await refusalUnder({ proof: { oidc } }, (one) => succeeded(one.admit({ proof })), undefined, { proof }),
    source: await refusalUnder({ allowedSources: ['198.51.100.0/24'] }),
    pattern: await refusalUnder({ nodeNamePattern: 'gpu-*' }),
    full: await refusalUnder({ maxNodes: 1 }, (one) => one.requestToken()),
    spent: await refusalUnder({ singleUse: true }, (one) => one.admit()),
    nameHeld: await refusalUnder({}, (one) => one.requestToken(), 'held'),
    nodeExists: await refusalUnder({}, (one) => one.join(), 'exists'),
    revoked: await refusalUnder({}, (_, { name }) => rig.service.admin('POST', `/grants/${name}/revoke`, {})),
  }).toEqual({
    proof: 'invalid_proof',
    usedProof: 'invalid_proof',
    source: 'source_not_allowed',
    pattern: 'invalid_request',
    full: 'grant_full',
    spent: 'grant_full',
    nameHeld: 'name_taken',
    nodeExists: 'name_taken',
    revoked: 'grant_revoked',
  })
})

test('of machines that ask at once under a single-use grant, one gets the values', async () => {
  const grant = await grantWithSecret({ singleUse: true })
  const answers = await Promise.all([1, 2, 3, 4].map(() => machineOf(grant).admit()))
  expect(answers.filter(({ body }) => holdsValue(body))).toHaveLength(1)
})

test('a revocation that returns while the Secret is being read stops the values', async () => {
  const grant = await grantWithSecret()
  const other = rig.instance()
  rig.service.once('after', /kubejoin-secrets/, () =>
    succeeded(other.admin('POST', `/grants/${grant.name}/revoke`, {})),
  )
  expect(codeOf(await machineOf(grant).admit())).toMatch(/^403 (grant|join)_revoked/)
})

test("a missing Secret or key is named to the admin, and the machine waits for it. kubejoin's own cannot be reached", async () => {
  const secret = await newSecret()
  const env = [
    { name: 'A', valueFrom: ref('kubejoin-state', 'state') },
    { name: 'B', valueFrom: ref(secret, 'constructor') },
  ]
  const { warnings } = await succeeded(
    rig.service.admin('POST', '/grants', { name: 'late', spec: { expiresAt: inDays(1), env } }),
  )
  const faults = warnings.filter((one) => one.startsWith('env.'))
  expect(faults).toEqual([
    'env.0.valueFrom refers to key "state" of Secret kubejoin-secrets/kubejoin-state, but the Secret does not exist. Create it.',
    `env.1.valueFrom refers to key "constructor" of Secret kubejoin-secrets/${secret}, but the Secret has no such key. Add it.`,
  ])

  const answer = await machineOf({ pass: await rig.passOf('late') }).admit()

  expect(answer).toMatchObject({ status: 202, body: { detail: faults.join(' ') } })
})

test('the doctor fails for a missing Secret, also in a grant that is about to expire, until it is made', async () => {
  await rig.grant({ expiresAt: inDays(1), env: [{ name: 'A', valueFrom: ref('absent') }] }, 'needy')
  const failures = async () =>
    (await succeeded(rig.service.admin('GET', '/diagnosis'))).findings.filter(
      ({ status, detail }) => status === 'failed' && detail.includes('"needy"'),
    )
  expect(await failures()).toMatchObject([{ check: 'grants', fix: expect.stringContaining('kubejoin-secrets/absent') }])
  await newSecret(VALUE, 'absent')
  expect(await failures()).toEqual([])
})

test('inspect names each reference that a pass could reach, and the machines that were given it', async () => {
  const grant = await grantWithSecret()
  const [given, waiting] = [machineOf(grant), machineOf(grant)]
  await succeeded(given.admit())
  await succeeded(waiting.requestToken())

  const [{ exposed, joins }] = (await succeeded(rig.service.admin('POST', '/inspect', { content: grant.pass }))).passes

  expect(exposed).toContainEqual(expect.stringContaining(`${grant.secret}/password`))
  expect(Object.fromEntries(joins.map(({ nodeName, secrets }) => [nodeName, secrets]))).toStrictEqual({
    [given.name]: [`${grant.secret}/password`],
    [waiting.name]: undefined,
  })
  const leak = join(rig.plane.dir, 'leak')
  writeFileSync(leak, grant.pass)
  const { stdout } = await commandLine({ KUBECONFIG: rig.plane.kubeconfig }).attempt(['inspect', leak])
  expect(stdout).toContain(`${given.name}: ${grant.secret}/password`)
})

test('saving a grant whose pass alone gets a Secret says so, and one with an approval does not', async () => {
  const env = [{ name: 'A', valueFrom: ref(await newSecret()) }]
  const warningsOf = async (more) =>
    (
      await succeeded(
        rig.service.admin('POST', '/grants', { name: unique('g'), spec: { expiresAt: inDays(1), env, ...more } }),
      )
    ).warnings

  expect(await warningsOf({})).toEqual([expect.stringMatching(/user-data can get the value of s\d+\/password/)])
  expect(await warningsOf({ approval: 'manual' })).toEqual([])
})

describe('under maxNodes', () => {
  const MINUTE = 60_000
  const outcomeOf = async (machine, fields?) => {
    const { body } = await machine.admit(fields)
    return holdsValue(body) ? 'given' : body.code
  }

  test('of twelve machines, three have the value at a time, and those three join', async () => {
    const grant = await grantWithSecret({ maxNodes: 3 })
    const machines = Array.from({ length: 12 }, () => machineOf(grant))
    const outcomes = await Promise.all(machines.map((one) => outcomeOf(one)))
    expect(outcomes.toSorted()).toEqual([...Array(3).fill('given'), ...Array(9).fill('grant_full')])
    const [given, refused] = ['given', 'grant_full'].map((kind) => machines.filter((_, at) => outcomes[at] === kind))
    expect([await outcomeOf(given[0]), codeOf(await refused[0].requestToken())]).toEqual(['given', '403 grant_full'])

    await succeeded(given[0].progress({ failure: 'no disk' }))
    await rig.service.sweep()
    expect([await outcomeOf(refused[0]), await outcomeOf(refused[1])]).toEqual(['given', 'grant_full'])
    for (const machine of [given[1], given[2], refused[0]]) await machine.join()
    expect(await rig.claims(grant, 'place')).toHaveLength(3)
  })

  test('a machine keeps its place while it reports, and loses it after half an hour of silence, with no sweep', async () => {
    const grant = await grantWithSecret({ maxNodes: 1 })
    const [slow, next] = [machineOf(grant), machineOf(grant)]
    await slow.admit()
    rig.clock.ahead = 25 * MINUTE
    await succeeded(slow.progress({ step: 'install' }))
    rig.clock.ahead = 50 * MINUTE
    expect(await outcomeOf(next)).toBe('grant_full')
    rig.clock.ahead = 56 * MINUTE
    expect([await outcomeOf(next), codeOf(await slow.requestToken())]).toEqual(['given', '403 grant_full'])
  })

  test('a cap that is added counts the machines that have the value already', async () => {
    const grant = await grantWithSecret()
    const early = machineOf(grant)
    await early.admit()
    await succeeded(rig.service.admin('PATCH', `/grants/${grant.name}`, { spec: { maxNodes: 1 } }))
    expect(await outcomeOf(machineOf(grant))).toBe('grant_full')
    await early.join()
  })

  test.each(['admit', 'progress'])(
    'a machine that goes on under another name (%s) keeps its record, and frees its place',
    async (call) => {
      const grant = await grantWithSecret({ maxNodes: 1 })
      const first = machineOf(grant)
      await first.admit()
      const renamed = machineOf(grant, unique('w'), first.machineKey)
      await succeeded(renamed[call]({ formerName: first.name, ...(call === 'progress' && { step: 'host' }) }))

      const [{ joins }] = (await succeeded(rig.service.admin('POST', '/inspect', { content: grant.pass }))).passes
      expect(joins).toContainEqual(
        expect.objectContaining({ nodeName: first.name, secrets: [`${grant.secret}/password`] }),
      )
      await renamed.join()
    },
  )
})

test('a machine that has joined with an approval gets the values again, as when its postJoin is retried', async () => {
  const machine = machineOf(await grantWithSecret({ approval: 'manual' }))
  await succeeded(rig.service.admin('POST', `/joins/${(await machine.admit()).body.id}/approve`, {}))
  await machine.join()
  expect(holdsValue((await machine.admit()).body)).toBe(true)
})
