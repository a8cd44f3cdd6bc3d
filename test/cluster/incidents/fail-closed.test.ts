// Faults of the service's surroundings: lost state, a wrong clock, and a cluster that refuses its writes.
import { afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded } from '../../lab/index.ts'
import { codeOf, inDays, SECRETS, useRig } from '../rig.ts'

const STATE = '/api/v1/namespaces/kubejoin/secrets/kubejoin-state'
const MINUTE = 60_000

const rig = useRig()
let cli: ReturnType<typeof commandLine>
beforeAll(() => {
  cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
})
afterEach(() => rig.reset())

const api = (method, path, body?) => succeeded(rig.plane.api(method, path, body))
const verdictIn = ({ findings }, check) =>
  findings.flatMap((one) => (one.check === check ? `${one.status} ${one.detail} ${one.fix}` : [])).join('\n')
const doctor = async (check) => verdictIn(JSON.parse((await cli.attempt('doctor -o json')).stdout), check)

describe('when the state is deleted', () => {
  test('during a freeze, nothing makes new state and everything says so, until it is restored', async () => {
    const { pass } = await rig.grant()
    const warm = rig.instance()
    await warm.machine(pass).join()
    await cli.ok('freeze')
    const { data } = await api('GET', STATE)
    await api('DELETE', STATE)

    const advice = /kubejoin-state has gone.*kubejoin restore.*kubejoin keys rotate --retire-now/
    for (const answer of [
      await warm.machine(pass).requestToken(),
      await rig.instance().machine(pass).requestToken(),
      await rig.service.admin('POST', '/tokens'),
      await rig.instance().api('GET', '/readyz'),
    ])
      expect([codeOf(answer), answer.body.detail]).toEqual(['424 service_misconfigured', expect.stringMatching(advice)])
    for (const command of ['install', 'thaw', 'keys rotate']) expect(await cli.refused(command)).toMatch(advice)
    expect((await rig.service.sweep()).errors.join()).toMatch(advice)
    expect(await doctor('keys')).toMatch(/^failed .*has gone/)
    expect((await rig.plane.api('GET', STATE)).status).toBe(404)

    await api('POST', STATE.replace(/\/[^/]+$/, ''), { metadata: { name: 'kubejoin-state' }, data })
    expect(codeOf(await rig.instance().machine(pass).requestToken())).toBe('403 cluster_frozen')
    await cli.ok('thaw')
    await rig.instance().machine(pass).join()
  })

  test('retiring the keys starts again, and ends the old passes and their tokens', async () => {
    const { name, pass } = await rig.grant()
    await succeeded(rig.service.machine(pass).requestToken())
    await api('DELETE', STATE)
    expect((await cli.json('keys rotate --retire-now --dry-run')).renderAgain).toEqual([name])
    expect((await rig.plane.api('GET', STATE)).status).toBe(404)
    expect((await cli.json('keys rotate --retire-now --yes')).renderAgain).toEqual([name])
    expect([codeOf(await rig.service.machine(pass).requestToken()), await rig.secrets()]).toEqual([
      '401 invalid_pass',
      [],
    ])
    await rig.service.machine(await rig.passOf(name)).join()
  })

  test('grants that were only applied, as beside a new chart, do not stop the first state from being made', async () => {
    await api('DELETE', STATE)
    await cli.ok('grant create early')
    await rig
      .instance()
      .machine(await rig.passOf('early'))
      .join()
  })
})

describe("when this host's clock is wrong", () => {
  /** Moves `Date` for the service in this process. The API server keeps the real time. */
  function skew(ms) {
    const real = () => Math.round(performance.timeOrigin + performance.now())
    const spy = vi.spyOn(Date, 'now').mockImplementation(() => real() + ms)
    onTestFinished(() => spy.mockRestore())
    return { service: rig.instance({ clock: undefined }), real }
  }

  test("ten minutes slow, tokens work and a revocation gives the API server's time", async () => {
    const { name, pass } = await rig.grant({ tokenTtl: '5m' })
    const { service, real } = skew(-10 * MINUTE)
    const machine = service.machine(pass)
    const { expiresAt } = await succeeded(machine.requestToken())
    expect(Date.parse(expiresAt)).toBeGreaterThan(real() + 4 * MINUTE)
    await machine.join()
    const asked = real()
    const { tokensValidUntil } = await succeeded(service.admin('POST', `/grants/${name}/revoke`))
    expect(Date.parse(tokensValidUntil)).toBeGreaterThan(asked + 8000)
    expect(verdictIn(await succeeded(service.admin('GET', '/diagnosis')), 'clock')).toMatch(/^failed .*\d{3} s behind/)
  })

  test('ten minutes fast, a sweep does not take a new Node for dead, or a token for expired', async () => {
    const grant = await rig.grant({ tokenTtl: '5m', deadNodes: { action: 'remove', after: '5m' } })
    await rig.service.machine(grant.pass, 'young').join()
    await succeeded(rig.service.machine(grant.pass).requestToken())
    expect(await skew(10 * MINUTE).service.sweep()).toMatchObject({ complete: true, nodesRemoved: 0, joinsSettled: 0 })
    expect(await rig.secrets(grant)).toHaveLength(1)
    await api('GET', '/api/v1/nodes/young')
  })
})

test.each([
  ['', 'secrets'],
  ['coordination.k8s.io', 'leases'],
  ['kubejoin.internal', 'nodejoins'],
])("when another policy refuses the service's %s %s, an admin's doctor fails", async (group, resource) => {
  const ADMISSION = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic'
  const metadata = { name: 'theirs' }
  const { pass } = await rig.grant()
  await api('POST', `${ADMISSION}ies`, {
    metadata,
    spec: {
      matchConstraints: {
        resourceRules: [{ apiGroups: [group], apiVersions: ['*'], operations: ['CREATE'], resources: [resource] }],
      },
      validations: [{ expression: '!request.userInfo.username.endsWith(":kubejoin")', message: 'only people may' }],
    },
  })
  await api('POST', `${ADMISSION}ybindings`, { metadata, spec: { policyName: 'theirs', validationActions: ['Deny'] } })
  await expect.poll(() => doctor('bootstrap-tokens')).toMatch(/^failed .*own rights.*only people may.*exempt/)
  if (resource === 'secrets') {
    expect(codeOf(await rig.service.machine(pass, 'refused').requestToken())).toBe('424 service_misconfigured')
    expect(await cli.out('join list --failed')).toMatch(/refused/)
    expect(await cli.out('join show refused')).toContain('only people may')
  }
  for (const kind of ['ybindings', 'ies']) await api('DELETE', `${ADMISSION}${kind}/theirs`)
  await expect.poll(() => doctor('bootstrap-tokens')).toMatch(/^ok /)
})

test.each([
  ['in a day', inDays(1).replace(/\.\d+/, ''), 201],
  ['within the hour', inDays(0.01), 201],
  ['within a day, in an eastern zone', inDays(1.1).replace('Z', '+05:30'), 201],
  ['in over a day', inDays(1.1), 403],
  ['in over a day, in a western zone', inDays(1).replace('Z', '-12:00'), 403],
  ['in 9999', '9999-12-31T23:59:59Z', 403],
  ['at a time with its zone far back', inDays(1).replace('Z', `${'0'.repeat(20)}-12:00`), 403],
  ['at no valid time', 'never', 422],
])("admission judges a token of the service's that expires %s", async (_, expiration, expected) => {
  const token = {
    type: 'bootstrap.kubernetes.io/token',
    metadata: { name: 'bootstrap-token-aaaaaa', labels: { 'app.kubernetes.io/managed-by': 'kubejoin' } },
    stringData: { 'token-id': 'aaaaaa', 'token-secret': 'b'.repeat(16), expiration },
  }
  const { status, body } = await rig.plane.api('POST', `${SECRETS}?dryRun=All`, token, { token: rig.tokens.service })
  expect(status, body.message).toBe(expected)
})

test('a grant with two taints of one key and effect is refused, as Kubernetes would refuse its Nodes', async () => {
  const taint = { key: 'gpu', value: 'a', effect: 'NoSchedule' }
  const answersTo = async (other) => {
    const taints = [taint, { ...taint, ...other }]
    const grant = await rig.service.admin('POST', '/grants', { name: 'two', spec: { expiresAt: inDays(1), taints } })
    const node = await rig.plane.api('POST', '/api/v1/nodes?dryRun=All', {
      metadata: { name: 'two' },
      spec: { taints },
    })
    return [grant.body.detail, node.status]
  }
  expect(await answersTo({ value: 'b' })).toEqual([
    expect.stringContaining('taints.1: repeats the key and effect'),
    422,
  ])
  expect(await answersTo({ effect: 'NoExecute' })).toEqual([undefined, 201])
})
