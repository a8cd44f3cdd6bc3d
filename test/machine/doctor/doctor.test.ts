// Nothing boots here. The doctor dials the addresses in the settings, so it needs the lab's network.
// This is the oldest Kubernetes with admission policies; the runbook's tests run the doctor on the newest.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { dial } from '../../../src/runtimes/node/dial.ts'
import { joined, NODES } from '../../cluster/nodes/credentials.ts'
import { CSRS, inDays, OURS, useRig } from '../../cluster/rig.ts'
import { certificateRequest, startKubejoin, succeeded } from '../../lab/index.ts'

const rig = useRig({ version: '1.30', certSANs: ['api.example.com'] })
const RBAC = '/apis/rbac.authorization.k8s.io/v1'
const ADMISSION = '/apis/admissionregistration.k8s.io/v1'
const SETTINGS = '/api/v1/namespaces/kubejoin/configmaps/kubejoin'
const MINUTE = 60_000
const DAY = 24 * 60 * MINUTE

let kubejoin, settings
const api = (method, path, body?) => succeeded(rig.plane.api(method, path, body))

const diagnose = (instance) => succeeded(instance.admin('GET', '/diagnosis'))
const asAdmin = () => diagnose(rig.instance({ dial, clusters: [rig.asAdmin()], trustCaller: true }))
const asService = () => diagnose(rig.instance({ dial }))
const lines = ({ findings }) =>
  findings.map(({ status, check, detail, fix = '' }) => `${status} ${check}: ${detail} ${fix}`)
const about = (check, diagnosis) =>
  lines({ findings: diagnosis.findings.filter((one) => one.check === check) }).join('\n')
const notOk = ({ findings }) =>
  findings.filter(({ status }) => status !== 'ok').map(({ status, check }) => `${status} ${check}`)

const mend = () => rig.reinstall({ ...settings, nodeEndpoint: '' })

beforeAll(async () => {
  kubejoin = await startKubejoin(rig.plane)
  settings = (await api('GET', SETTINGS)).data
})
afterAll(() => kubejoin?.stop())

test('a healthy cluster passes, the doctor says what it could not check, and it leaves nothing behind', async () => {
  const { status, stdout } = await kubejoin.attempt(['doctor', '--strict', '-o', 'json'])
  expect([status, notOk(JSON.parse(stdout))], stdout).toEqual([0, ['unchecked service-token']])
  expect([await rig.secrets(), await rig.list(CSRS)]).toEqual([[], []])
  expect(notOk(await asService())).toEqual([
    'unchecked node-restriction',
    'unchecked admission-webhooks',
    'unchecked other-tokens',
    'unchecked signer',
  ])
  const own = join(rig.plane.dir, 'service.conf')
  writeFileSync(own, await kubejoin.cli(['kubeconfig']))
  expect(notOk(JSON.parse(await kubejoin.cli(['doctor', '--kubeconfig', own, '-o', 'json'])))).toEqual([
    'unchecked node-restriction',
    'unchecked admission-webhooks',
    'unchecked other-tokens',
    'unchecked signer',
  ])

  await rig.service.machine((await rig.grant()).pass).join()
  const remote = await succeeded(
    rig.service.api('GET', '/v1/clusters/default/diagnosis', undefined, { token: rig.tokens.viewer }),
  )
  expect(notOk(remote)).toEqual([
    'unchecked node-restriction',
    'unchecked admission-webhooks',
    'unchecked other-tokens',
    'unchecked endpoint',
    'unchecked service-url',
    'unchecked service-certificate',
  ])
})

test('before 1.32, replace and the doctor say that the old certificate counts as the new node, and evict stops its writes', async () => {
  onTestFinished(async () => {
    await api('PATCH', '/api/v1/namespaces/kubejoin/secrets/kubejoin-refused-certificates', { data: null })
    await api('DELETE', `${OURS}/nodejoins?labelSelector=kubejoin.internal/node=reused`)
    await kubejoin.cli(['node', 'readmit', 'reused', '--yes'])
  })
  const grant = await rig.grant()
  const old = await joined(rig, grant, 'reused')
  expect(about('earlier-certificates', await asService())).toMatch(/^ok .*Before 1\.32/)
  expect(await kubejoin.cli(['node', 'replace', 'reused', '--yes'])).toMatch(/Before 1\.32.*counts as the new node/)
  const finalizers = ['example.com/hold']
  expect((await old.register({ finalizers })).status).toBe(403)
  await joined(rig, grant, 'reused')
  await succeeded(old.call('PATCH', `${NODES}/reused/status`, {}))
  expect(about('earlier-certificates', await asService())).toMatch(/^warning .*Before 1\.32.*reused/)
  await kubejoin.cli(['node', 'evict', 'reused', '--yes'])
  expect(await old.write()).toBe(403)
})

describe('an object that is missing or changed is named', () => {
  const POLICY = `${ADMISSION}/validatingadmissionpolicies/kubejoin-nodes`
  const BINDING = `${ADMISSION}/validatingadmissionpolicybindings/kubejoin-evicted`
  const CRD = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/nodejoins.kubejoin.internal'
  const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true }
  const versions = [{ name: 'v1alpha1', served: true, storage: true, schema: { openAPIV3Schema: anything } }]

  test.each([
    ['the settings', SETTINGS, undefined, 'install', /^failed .*not installed.*kubejoin install/],
    ['a definition', CRD, { spec: { versions } }, 'install', /^warning .*another version.*nodejoins/],
    [
      "the service's role",
      `${RBAC}/namespaces/kube-system/rolebindings/kubejoin`,
      undefined,
      'rbac',
      /^failed .*service may not: create secrets in kube-system/,
    ],
    [
      "the tokens' role",
      `${RBAC}/clusterroles/kubejoin:pinned`,
      { rules: [] },
      'rbac',
      /^failed .*token may not: create certificatesigningrequests/,
    ],
    ['a policy', POLICY, undefined, 'policies', /^failed .*Missing: ValidatingAdmissionPolicy kubejoin-nodes/],
    ['a binding', BINDING, { spec: { validationActions: ['Warn'] } }, 'policies', /^failed .*Binding kubejoin-evicted/],
    [
      'a binding that exempts requests',
      BINDING,
      { spec: { matchResources: { objectSelector: { matchLabels: { a: 'b' } } } } },
      'policies',
      /^failed .*Binding kubejoin-evicted/,
    ],
  ])('%s', async (_, path, patch, check, expected) => {
    onTestFinished(mend)
    await api(patch ? 'PATCH' : 'DELETE', path, patch)
    await expect.poll(async () => about(check, await asAdmin())).toMatch(expected)
  })
})

describe('a wrong address is named', () => {
  test.each([
    [
      'an endpoint that the certificate lacks',
      { nodeEndpoint: '198.51.100.1:6443' },
      'endpoint',
      /^failed .*but for .*api\.example\.com.*192\.0\.2\.1.*Add 198\.51\.100\.1 to certSANs.*tls-san.*\nwarning .*cluster-info names https:\/\/192\.0\.2\.1:6443/,
    ],
    ['an endpoint out of reach', { nodeEndpoint: '198.51.100.1:6444' }, 'endpoint', /^unchecked .*not checked/],
    ['an endpoint on loopback', { nodeEndpoint: '127.0.0.1:6443' }, 'endpoint', /^failed .*no other machine can reach/],
    [
      'an endpoint with another CA',
      () => ({ nodeEndpoint: new URL(kubejoin.url).host }),
      'endpoint',
      /^failed .*not present a certificate from the cluster's CA/,
    ],
    ['a URL where nothing listens', { url: 'https://192.0.2.1:6444' }, 'service-url', /^failed .*Nothing answers/],
    ['a URL with another CA', () => ({ urlCA: rig.plane.ca }), 'service-url', /^failed .*will not trust.*--url-ca/],
    [
      'a URL that its certificate lacks',
      () => ({ url: 'https://198.51.100.1:6443', urlCA: rig.plane.ca }),
      'service-url',
      /^failed .*not for that name/,
    ],
    [
      'a URL of something else',
      () => ({ url: 'https://192.0.2.1:6443', urlCA: rig.plane.ca }),
      'service-url',
      /^failed .*is not kubejoin/,
    ],
    ['a URL on loopback', { url: 'http://127.0.0.1:6444' }, 'service-url', /warning .*No other machine can reach/],
  ])('%s', async (_, change, check, expected) => {
    onTestFinished(() => api('PATCH', SETTINGS, { data: { ...settings, nodeEndpoint: null } }))
    await api('PATCH', SETTINGS, { data: typeof change === 'function' ? change() : change })
    expect(about(check, await asService())).toMatch(expected)
  })
})

async function bind(name, role, subject) {
  onTestFinished(() => api('DELETE', `${RBAC}/clusterrolebindings/${name}`))
  await api('POST', `${RBAC}/clusterrolebindings`, {
    metadata: { name },
    roleRef: { kind: 'ClusterRole', name: role },
    subjects: [subject],
  })
}

test('a binding that approves all bootstrappers is named, and the command exits 3', async () => {
  await bind('approve-everyone', 'system:certificates.k8s.io:certificatesigningrequests:nodeclient', {
    kind: 'Group',
    name: 'system:bootstrappers',
  })
  await expect.poll(async () => about('pinning', await asService())).toMatch(/^failed .*Some binding approves/)
  const { status, stdout } = await kubejoin.attempt(['doctor'])
  expect([status, stdout]).toEqual([
    3,
    expect.stringMatching(/FAILED +pinning +ClusterRoleBinding approve-everyone .*\n +-> .*kubectl edit/),
  ])
})

test('a service with more rights than it needs is named', async () => {
  await bind('too-much', 'cluster-admin', { kind: 'ServiceAccount', name: 'kubejoin', namespace: 'kubejoin' })
  await expect.poll(async () => about('rbac', await asService())).toMatch(/^warning .*may read Secrets/)
})

test('a clock that is off, and a token, certificate or CA near its end, are named', async () => {
  const at = async (ahead, run = asService) => {
    rig.clock.ahead = ahead
    return run()
  }
  expect(about('clock', await at(40_000))).toMatch(/^warning .*service's clock is \d+ s ahead/)
  const behind = await at(-5 * MINUTE, asAdmin)
  expect(about('clock', behind)).toMatch(/^failed .*This computer's clock is \d+ s behind[^\n]*$/)
  expect(about('bootstrap-tokens', behind)).toMatch(/^ok/)
  expect(about('service-token', await at(85 * MINUTE))).toMatch(/^warning .*expires at.*kubejoin kubeconfig/)
  expect(about('service-token', await at(115 * MINUTE))).toMatch(/^failed/)
  expect(about('service-certificate', await at(29 * DAY))).toMatch(/^failed .*certificate expires at.*\nok/)
  expect(about('service-certificate', await at((20 * 365 - 30) * DAY))).toMatch(/\nwarning .*CA in user-data expires/)
})

test('grants that are invalid or about to expire, and a freeze, are named', async () => {
  await rig.grant({ expiresAt: inDays(2) }, 'ending')
  await api('POST', `${OURS}/joingrants`, {
    apiVersion: 'kubejoin.internal/v1alpha1',
    kind: 'JoinGrant',
    metadata: { name: 'muddled' },
    spec: { expiresAt: inDays(99), tokenTtl: '9h' },
  })
  await succeeded(rig.service.admin('POST', '/freeze', { reason: 'drill' }))
  const diagnosis = await asService()
  await succeeded(rig.service.admin('POST', '/thaw'))
  for (const name of ['ending', 'muddled']) await api('DELETE', `${OURS}/joingrants/${name}`)
  expect(about('grants', diagnosis)).toMatch(
    /^warning .*kubejoin grant edit ending.*\nfailed .*"muddled" is not valid: tokenTtl/,
  )
  expect(about('freeze', diagnosis)).toMatch(/^failed .*drill.*kubejoin thaw/)
  expect(about('bootstrap-tokens', diagnosis)).toMatch(/^unchecked/)
})

test("a serving CSR for another host's name is not offered for approval, and nothing approves it", async () => {
  const machine = rig.service.machine((await rig.grant()).pass, 'greedy')
  await machine.join()
  const { request } = await certificateRequest('greedy', { dnsNames: ['greedy', 'api.example.com'] })
  const spec = { request, signerName: 'kubernetes.io/kubelet-serving', usages: ['digital signature', 'server auth'] }
  await succeeded(machine.asNode('POST', CSRS, { metadata: { name: 'csr-greedy' }, spec }))
  await rig.service.sweep()
  await expect
    .poll(async () => about('serving-csrs', await asService()))
    .toMatch(/^warning .*api\.example\.com.*kubectl certificate deny csr-greedy$/)
  expect((await api('GET', `${CSRS}/csr-greedy`)).status).toEqual({})
})

test('a signer that does not sign is named, by a test CSR or by a join that is stuck', async () => {
  const pid = rig.plane.pidOf('kube-controller-manager')
  onTestFinished(() => void process.kill(pid, 'SIGCONT'))
  process.kill(pid, 'SIGSTOP')
  expect(about('signer', await asAdmin())).toMatch(/^failed .*did not sign.*csrsigning/)
  const machine = rig.service.machine((await rig.grant()).pass)
  await succeeded(machine.requestToken())
  const csr = await machine.fileCsr()
  await machine.reach('approved')
  rig.clock.ahead = 2 * MINUTE
  await expect.poll(async () => about('signer', await asService())).toContain(`not signed: ${csr}`)
})

test('an API server that is down, takes no bootstrap tokens or enforces no policies is named', async () => {
  await succeeded(rig.service.admin('POST', '/nodes/sneaky/evict'))
  await api('POST', '/api/v1/nodes', { metadata: { name: 'sneaky' } })
  await rig.plane.stopApiServer()
  const { status, stdout } = await kubejoin.attempt(['doctor', '-o', 'json'])
  expect([status, lines(JSON.parse(stdout))[0]]).toEqual([3, expect.stringMatching(/^failed cluster: Cannot reach/)])

  await rig.plane.restartApiServer([
    '--enable-bootstrap-token-auth=false',
    '--disable-admission-plugins=ValidatingAdmissionPolicy',
  ])
  const diagnosis = await asService()
  expect(about('bootstrap-tokens', diagnosis)).toMatch(/^failed .*--enable-bootstrap-token-auth/)
  expect(about('policies', diagnosis)).toMatch(
    /^failed .*any Secret.*\nfailed .*not keep evicted nodes out.*\nfailed .*still a Node: sneaky/,
  )
})

test('after an uninstall the doctor says so, and calls nothing else checked', async () => {
  await kubejoin.stop()
  await kubejoin.cli(['uninstall', '--yes'])
  const [cluster, install, ...rest] = (await asAdmin()).findings.map(({ status }) => status)
  expect([cluster, install, ...new Set(rest)]).toEqual(['ok', 'failed', 'unchecked'])
})
