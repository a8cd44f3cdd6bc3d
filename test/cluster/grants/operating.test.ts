// What an operator sees of a grant and its machines, and how one pool is stopped.
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { LIMITS } from '../../../src/joins/limits.ts'
import { WAITED_OUT } from '../../../src/machine/refusal.ts'
import { commandLine } from '../../lab/command-line.ts'
import { helm } from '../../lab/helm.ts'
import { findProgram, run, succeeded } from '../../lab/index.ts'
import { examplesOf } from '../../manual.ts'
import { codeOf, inDays, OURS, useRig } from '../rig.ts'

const [MINUTE, DAY] = [60_000, 86_400_000]

const rig = useRig()
let cli: ReturnType<typeof commandLine>
beforeAll(() => {
  cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
})
afterEach(() => rig.reset())

const manifestOf = (name, spec = {}) => ({
  apiVersion: 'kubejoin.internal/v1alpha1',
  kind: 'JoinGrant',
  metadata: { name, namespace: 'kubejoin' },
  spec: { expiresAt: inDays(30), ...spec },
})
const apply = (name, spec?) =>
  rig.plane.kubectl(['apply', '-f', '-'], { input: JSON.stringify(manifestOf(name, spec)) })
const stored = (name) => succeeded(rig.plane.api('GET', `${OURS}/joingrants/${name}`))
const fetchScript = (pass, service = rig.service) =>
  service.api('GET', '/v1/join', undefined, { token: pass, headers: { accept: 'application/json' } })

describe("a grant's status", () => {
  /** What the health check in the manual tells Argo CD. */
  async function healthOf(name) {
    const [script] = Object.values(parse(examplesOf('grants', 'Flux, Helm and Argo CD', 'yaml')[0]))
    const table = (value) =>
      typeof value === 'object'
        ? `{${Object.entries(value).map(([key, item]) => `[${/^\d+$/.test(key) ? Number(key) + 1 : JSON.stringify(key)}]=${table(item)}`)}}`
        : JSON.stringify(value)
    const input = `obj = ${table(await stored(name))}\nprint((function()\n${script}\nend)().status)`
    return (await run(await findProgram({ name: 'lua', conda: 'lua=5.1' }), ['-'], { input })).trim()
  }
  async function reported(name) {
    const { metadata, status } = await stored(name)
    const [{ type, status: value, reason, observedGeneration }] = status.conditions
    expect([type, observedGeneration, status.observedGeneration]).toEqual([
      'Ready',
      metadata.generation,
      metadata.generation,
    ])
    return `${status.state} ${value} ${reason} ${await healthOf(name)}`
  }

  test('is written by a sweep or a read, and kubectl waits for it and shows it', async () => {
    await apply('applied')
    expect(await healthOf('applied')).toBe('Progressing')
    await rig.service.sweep()
    await rig.plane.kubectl(['-n', 'kubejoin', 'wait', 'joingrant/applied', '--for=condition=Ready', '--timeout=0'])
    expect(await reported('applied')).toBe('active True Active Healthy')
    expect(await rig.plane.kubectl(['-n', 'kubejoin', 'get', 'joingrants'])).toMatch(
      /STATE +READY.*\napplied .* active +True/,
    )

    const { resourceVersion } = (await stored('applied')).metadata
    await rig.service.sweep()
    await cli.ok('grant show applied')
    expect((await stored('applied')).metadata.resourceVersion).toBe(resourceVersion)

    await apply('applied', { tokenTtl: '2h' })
    expect(await healthOf('applied')).toBe('Progressing')
    await succeeded(rig.service.api('GET', '/v1/clusters/default/grants', undefined, { token: rig.tokens.viewer }))
    expect(await reported('applied')).toBe('invalid False Invalid Degraded')
    expect((await stored('applied')).status.conditions[0].message).toContain('tokenTtl')
  })

  test("follows the grant through its life, with no sweep after an admin's action", async () => {
    const { name, pass } = await rig.grant({ singleUse: true, expiresAt: inDays(1) })
    expect(await reported(name)).toBe('active True Active Healthy')
    await cli.ok(`grant pause ${name}`)
    expect(await reported(name)).toBe('paused False Paused Suspended')
    await cli.ok(`grant resume ${name}`)
    await cli.ok(`grant edit ${name} --description edited`)
    expect(await reported(name)).toBe('active True Active Healthy')
    await rig.service.machine(pass).join()
    await rig.service.sweep()
    expect(await reported(name)).toBe('spent False Spent Healthy')
    rig.clock.ahead = 2 * DAY
    await rig.service.sweep()
    expect(await reported(name)).toBe('expired False Expired Degraded')
    await cli.ok(`grant revoke ${name}`)
    expect(await reported(name)).toBe('revoked False Revoked Degraded')
  })

  test('is not Ready while the cluster lacks what the grant asks for', async () => {
    await apply('other-software', { nodeSoftware: 'k3s' })
    await apply('secret', { files: [{ path: '/etc/a', contentFrom: { secretKeyRef: { name: 'later', key: 'a' } } }] })
    await cli.ok('grant list')
    expect(await reported('other-software')).toBe('active False Unsupported Degraded')
    expect(await reported('secret')).toBe('active False SecretMissing Degraded')
    await rig.plane.kubectl(['-n', 'kubejoin-secrets', 'create', 'secret', 'generic', 'later', '--from-literal=a=b'])
    await cli.ok('grant list')
    expect(await reported('secret')).toBe('active True Active Healthy')
  })

  test("holds up Helm, which judges it with Flux's library, until it is Ready", async () => {
    const chart = join(rig.plane.dir, 'pool')
    mkdirSync(join(chart, 'templates'), { recursive: true })
    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: pool\nversion: 1.0.0\n')
    writeFileSync(join(chart, 'templates/grant.yaml'), JSON.stringify(manifestOf('charted')))
    const install = (timeout) =>
      helm(['upgrade', '--install', 'pool', chart, '--wait', `--timeout=${timeout}`], undefined, rig.plane.kubeconfig)
    await expect(install('3s')).rejects.toThrow(/charted.*(InProgress|not ready)|not ready.*charted/s)
    await rig.service.sweep()
    expect(await install('2m')).toContain('STATUS: deployed')
  })
})

describe('a pause', () => {
  test('stops one pool, even in the middle of a join, and its machines join once it is resumed', async () => {
    const [paused, other] = [await rig.grant(), await rig.grant()]
    await rig.service.machine(paused.pass, 'running').join()
    const machine = rig.service.machine(paused.pass)
    await succeeded(machine.requestToken())
    await machine.fileCsr()

    expect(await cli.out(`grant pause ${paused.name} --reason "bad image"`)).toMatch(
      /paused.*bad image\nDeleted 1 token/,
    )
    await apply(paused.name)
    expect([(await machine.progress()).body.state, await rig.secrets(paused)]).toEqual(['expired', []])
    const refusal = await machine.requestToken()
    expect([codeOf(refusal), WAITED_OUT.includes(refusal.body.code)]).toEqual(['403 grant_paused', true])
    expect(await cli.out(`grant show ${paused.name}`)).toMatch(/State: +paused.*Paused: .*bad image/s)
    expect((await succeeded(rig.service.admin('POST', '/inspect', { content: paused.pass }))).passes).toMatchObject([
      { standing: 'paused', dangerous: true },
    ])
    await rig.service.machine(other.pass).join()
    await succeeded(rig.plane.api('GET', '/api/v1/nodes/running'))

    expect(await cli.out(`grant resume ${paused.name}`)).toContain('is resumed')
    await machine.join()
    expect(await cli.out(`grant resume ${paused.name}`)).toContain('was not paused')
    await cli.ok(`grant revoke ${paused.name}`)
    expect(await cli.refused(`grant resume ${paused.name}`)).toContain('was revoked')
  })

  test('that comes while a token is being written leaves no token', async () => {
    const grant = await rig.grant()
    rig.service.once('before', /^POST .*kube-system\/secrets/, () => cli.ok(`grant pause ${grant.name}`))
    expect((await rig.service.machine(grant.pass).requestToken()).body.token).toBeUndefined()
    expect(await rig.secrets(grant)).toEqual([])
  })

  test('fails aloud where the definition of a grant is too old to store it', async () => {
    const { name } = await rig.grant()
    onTestFinished(() => rig.reinstall())
    const path = '/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/paused'
    const patch = JSON.stringify([{ op: 'remove', path }])
    await rig.plane.kubectl(['patch', 'crd', 'joingrants.kubejoin.internal', '--type=json', '-p', patch])
    await expect.poll(async () => (await cli.attempt(`grant pause ${name}`)).stderr).toContain('Run: kubejoin install')
  })
})

describe('a machine whose signed pass is refused', () => {
  test.each([
    ['grant_expired', (name) => apply(name, { expiresAt: inDays(-1) })],
    ['grant_revoked', (name) => cli.ok(`grant delete ${name} --yes`)],
    ['source_not_allowed', (name) => cli.ok(`grant edit ${name} --allowed-source 198.51.100.0/24`)],
    ['invalid_pass', (name) => cli.ok(`grant rotate ${name}`)],
  ])('with %s is in join list, join wait and the Events', async (code, end) => {
    const { name, pass } = await rig.grant()
    await end(name)
    expect((await fetchScript(pass)).body.code).toBe(code)
    expect(await cli.out('join list --failed')).toMatch(new RegExp(`\n- +${name} +failed +192.0.2.21 .*${code}`))
    expect(await cli.attempt('join wait w1 --timeout 0')).toMatchObject({
      status: 3,
      stderr: expect.stringMatching(`192.0.2.21 was refused.*${code}`),
    })
    const events = await rig.plane.kubectl(['-n', 'kubejoin', 'get', 'events', '--field-selector=reason=JoinRefused'])
    expect(events).toContain('A machine at 192.0.2.21')

    await rig.service.machine(pass, 'w1').requestToken()
    expect(await cli.attempt('join wait w1 --since 1h')).toMatchObject({
      status: 3,
      stderr: expect.stringContaining(code),
    })
  })

  test("makes the doctor fail if the grant has expired, and ends the machine's own record if it has one", async () => {
    const grant = await rig.grant()
    const machine = rig.service.machine(grant.pass, 'slow')
    await succeeded(machine.progress({ step: 'install' }))
    await apply(grant.name, { expiresAt: inDays(-1) })
    const verdict = async () =>
      (await succeeded(rig.service.admin('GET', '/diagnosis'))).findings.find(({ check }) => check === 'grants').status
    expect(await verdict()).toBe('warning')
    await machine.requestToken()
    expect(await rig.joins(grant)).toMatchObject([{ status: { state: 'failed', step: 'install' } }])
    expect(await verdict()).toBe('failed')
  })

  test('can cause only so many records and writes, and a forged pass none', async () => {
    const grant = await rig.grant()
    await cli.ok(`grant revoke ${grant.name}`)
    const service = rig.instance()
    const writes = () => service.calls.filter((call) => /^(POST|PUT) .*nodejoins/.test(call)).length
    await fetchScript(grant.pass.replace(/[^.]+$/, 'A'.repeat(86)), service)
    expect(writes()).toBe(0)
    // The clock stands still, so that no record becomes a minute old however slow the test is.
    const stillAt = (time) =>
      Object.defineProperty(rig.clock, 'ahead', { get: () => time - Date.now(), set() {}, configurable: true })
    onTestFinished(() => void Object.defineProperty(rig.clock, 'ahead', { value: 0, writable: true }))
    const start = Date.now()
    stillAt(start)
    for (let tries = 0; tries < 3; tries++) await fetchScript(grant.pass, service)
    expect(writes()).toBe(1)
    for (let name = 0; name < 100; name++) await service.machine(grant.pass, `flood-${name}`).requestToken()
    const records = (await rig.joins(grant)).length
    expect([records <= LIMITS.refusedPasses, records > LIMITS.refusedPasses / 2, writes()]).toEqual([
      true,
      true,
      records,
    ])

    stillAt(start + 2 * MINUTE)
    await service.machine(grant.pass, 'later').requestToken()
    expect(await cli.out('join show later')).toContain('grant_revoked')
  })
})

test('join wait follows a re-imaged machine, and not the record of the one before it', async () => {
  const { pass } = await rig.grant()
  await rig.service.machine(pass, 'w2').join()
  await cli.ok('join wait w2 --timeout 0')
  rig.clock.ahead = 2000
  const reimaged = rig.service.machine(pass, 'w2')
  expect(codeOf(await reimaged.requestToken())).toBe('409 name_taken')
  const refused = { status: 3, stderr: expect.stringContaining('name_taken') }
  expect(await cli.attempt('join wait w2 --timeout 0')).toMatchObject(refused)
  await succeeded(reimaged.progress({ failure: 'gave up: name_taken' }))
  expect(await cli.attempt('join wait w2 --timeout 0')).toMatchObject(refused)

  await cli.ok('node replace w2 --yes')
  await reimaged.join()
  expect((await cli.json('join wait w2 --timeout 0')).id).toBe((await reimaged.requestToken()).body.id)
})

test('status shows grants, nodes, approvals, failures and faults on one screen', async () => {
  const manual = await rig.grant({ approval: 'manual' }, 'rack')
  const pool = await rig.grant({ maxNodes: 5, expiresAt: inDays(3) }, 'pool')
  await rig.service.machine(pool.pass, 'good').join()
  await rig.service.machine(manual.pass, 'asks').requestToken()
  for (let n = 0; n < 6; n++) await rig.service.machine(pool.pass, `bad${n}`).progress({ failure: '\u001b[2Jno disk' })
  await cli.ok('freeze --reason drill')
  onTestFinished(() => cli.ok('thaw'))
  const { status, stdout } = await cli.attempt('status')
  for (const line of [
    /^Health: +FAILING/m,
    /^FROZEN: .*drill/m,
    /^Last 24 hours: +1 joined, 6 failed/m,
    /^ +pool +active +in 3d +0\/1 +5$/m,
    /^ +asks +rack .*code \w{4}-\w{4}/m,
    /^ +bad\d +pool .* no disk\n +And 2 more/m,
    /^ +failed +freeze/m,
  ])
    expect(stdout).toMatch(line)
  expect([status, stdout.split('\n').length < 40]).toEqual([3, true])
})
