// The admission policies that must be in force: those on the service, and the one on RKE2's controller user.
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded, waitFor } from '../../lab/index.ts'
import { codeOf, SECRETS, useRig } from '../rig.ts'

const POLICIES = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies'
const BINDINGS = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings'

const rig = useRig()
let cli: ReturnType<typeof commandLine>
beforeAll(() => {
  cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
})
const api = (method, path, body?) => succeeded(rig.plane.api(method, path, body))

describe('the service', () => {
  test.each([
    ['the policy on tokens is missing', `${POLICIES}/kubejoin-tokens`, undefined],
    ['the binding on Nodes is missing', `${BINDINGS}/kubejoin-nodes`, undefined],
    ['a binding only warns', `${BINDINGS}/kubejoin-credentials`, { spec: { validationActions: ['Warn'] } }],
  ])('is not ready and lets nobody in while %s, but still revokes', async (_, path, patch) => {
    const grant = await rig.grant()
    await api(patch ? 'PATCH' : 'DELETE', path, patch)
    const service = rig.instance()

    const { status, body } = await service.api('GET', '/readyz')
    expect([status, body.detail]).toEqual([424, expect.stringContaining(path.split('/').at(-1))])
    expect(codeOf(await service.machine(grant.pass).requestToken())).toBe('424 service_misconfigured')
    expect(codeOf(await service.admin('POST', '/tokens', {}))).toBe('424 service_misconfigured')
    expect((await service.sweep()).errors).toEqual([body.detail])
    expect(await rig.secrets(grant)).toEqual([])
    await succeeded(service.admin('POST', `/grants/${grant.name}/revoke`, {}))

    await rig.reinstall()
    await succeeded(service.api('GET', '/readyz'))
    await succeeded(service.machine((await rig.grant()).pass).requestToken())
  })

  test('stops once it sees that admission no longer enforces the policies, unless that was allowed', async () => {
    const { pass } = await rig.grant()
    const service = rig.instance()
    await succeeded(service.machine(pass).requestToken())
    onTestFinished(async () => void (await rig.reinstall()))
    await api('PATCH', `${POLICIES}/kubejoin-tokens`, { spec: { validations: [{ expression: 'true' }] } })
    const anySecret = () =>
      rig.plane.api('POST', `${SECRETS}?dryRun=All`, { metadata: { name: 'any' } }, { token: rig.tokens.service })
    await expect.poll(async () => (await anySecret()).status).toBe(201)

    service.cluster.cache.clear()
    await service.app.refreshGrants()
    expect((await service.machine(pass).requestToken()).body.detail).toMatch(/not enforce.*--allow-unconfined/)

    await api('PATCH', '/api/v1/namespaces/kubejoin/configmaps/kubejoin', { data: { allowUnconfined: 'true' } })
    await succeeded(rig.instance().machine(pass).requestToken())
  })

  test('is confined again by the next install that does not allow otherwise', async () => {
    expect((await cli.json('install --allow-unconfined')).settings.allowUnconfined).toBe('true')
    expect((await cli.json('install')).settings).not.toHaveProperty('allowUnconfined')
  })
})

describe("RKE2's controller user, whose certificate every worker can get,", () => {
  const user = 'system:rke2-controller'
  const mayGetToken = async (as: string) => {
    const path = '/api/v1/namespaces/kube-system/serviceaccounts/namespace-controller/token'
    const { status } = await rig.plane.api('POST', path, { spec: {} }, { headers: { 'impersonate-user': as } })
    return status === 201
  }
  const mayGetAsController = () => mayGetToken(user)
  const doctor = async () =>
    JSON.parse((await cli.attempt('doctor -o json')).stdout)
      .findings.filter(({ check }) => check === 'distribution')
      .map(({ status, detail, fix }) => `${status} ${detail} ${fix}`)
      .join('\n')

  // RKE2 gives that user this right, in pkg/rke2/clusterrole_bootstrap.go.
  beforeAll(async () => {
    await rig.plane.kubectl(['create', 'clusterrole', user, '--verb=create', '--resource=serviceaccounts/token'])
    await rig.plane.kubectl([
      'create',
      'clusterrolebinding',
      user,
      `--clusterrole=${user}`,
      `--user=${user}`,
      '--user=ci',
    ])
    await waitFor('the right', mayGetAsController)
  })

  test('is left alone on other distributions', async () => {
    await cli.ok('install --distribution k3s')
    expect(await rig.plane.kubectl(['get', 'validatingadmissionpolicies', '-o', 'name'])).not.toContain('rke2')
  })

  test("gets no ServiceAccount's token, while other users do", async () => {
    await cli.ok('install --distribution rke2')
    await expect.poll(mayGetAsController).toBe(false)
    expect(await mayGetToken('ci')).toBe(true)
    expect(await doctor()).toMatch(/^ok /)
  })

  test('is named by an eviction and a revocation, with what it can still do', async () => {
    const grant = await rig.grant()
    await succeeded(rig.instance().machine(grant.pass).requestToken())
    await api('POST', '/api/v1/nodes', { metadata: { name: 'stolen' } })
    for (const command of ['node evict stolen --yes', `grant revoke ${grant.name} --yes`]) {
      const { stdout, stderr } = await cli.ok(command)
      expect(stdout + stderr).toMatch(/server certificate for any name.*system:rke2-controller.*rotate-ca/)
    }
  })

  test('keeps its right where there are Windows Nodes, whose networks need it, unless the admin says otherwise', async () => {
    await api('POST', '/api/v1/nodes', { metadata: { name: 'win1', labels: { 'kubernetes.io/os': 'windows' } } })
    expect(await doctor()).toMatch(/^failed .*win1.*kubejoin install/)
    expect((await cli.ok('install')).stderr).toMatch(/win1.*any ServiceAccount/)
    await expect.poll(mayGetAsController).toBe(true)
    expect(await doctor()).toMatch(/^warning .*win1.*any ServiceAccount/)

    await cli.ok('install --set rke2ControllerTokens=refuse')
    await expect.poll(mayGetAsController).toBe(false)
    await api('DELETE', '/api/v1/nodes/win1')
  })

  test('keeps it where a setting says so, and otherwise the doctor fails', async () => {
    await cli.ok('install --set rke2ControllerTokens=allow')
    await expect.poll(mayGetAsController).toBe(true)
    await api('PATCH', '/api/v1/namespaces/kubejoin/configmaps/kubejoin', { data: { rke2ControllerTokens: null } })
    expect(await doctor()).toMatch(/^failed .*any ServiceAccount/)
  })
})
