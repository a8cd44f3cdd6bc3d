// One test for each row of "Who can do what" in SECURITY.md: what that holder can do, and what stops it.
import { readFileSync } from 'node:fs'
import { afterEach, expect, onTestFinished, test } from 'vitest'
import { importPublicKey, peekPass, signPass, verifyPass } from '../../../src/auth/passes.ts'
import { certificateRequest } from '../../../src/lab/simulated-machine.ts'
import { ownCertificates } from '../../../src/runtimes/node/own-certificates.ts'
import { listen } from '../../../src/runtimes/node/server.ts'
import { ensureServiceCa } from '../../../src/runtimes/node/service-ca.ts'
import { commandLine } from '../../lab/command-line.ts'
import { jsonApi, succeeded } from '../../lab/index.ts'
import { startIssuer } from '../../lab/issuer.ts'
import { CSRS, codeOf, idOf, inDays, OURS, SECRETS, URL_SETTING, useRig } from '../rig.ts'
import { account, teamRules } from './roles.ts'

const NODES = '/api/v1/nodes'
const OWN = '/api/v1/namespaces/kubejoin'
const SOON = { timeout: 30_000 }

const rig = useRig()
afterEach(() => rig.reset())

const covered: string[] = []
function holder(name: string, check: () => Promise<void>) {
  covered.push(name)
  test(`whoever has ${name} can do what SECURITY.md says, and no more`, check)
}

const withToken = (token) => (method, path, body?) => rig.plane.api(method, path, body, { token })
const statusesOf = (api, paths) => Promise.all(paths.map(async (path) => (await api('GET', path)).status))
const asAdminApi = (token) => (method, path, body?) =>
  rig.service.api(method, `/v1/clusters/default${path}`, body, { token })

async function askForCertificate(api, nodeName) {
  const { request } = await certificateRequest(nodeName)
  const usages = ['digital signature', 'client auth']
  const spec = { request, usages, signerName: 'kubernetes.io/kube-apiserver-client-kubelet' }
  return api('POST', CSRS, { metadata: { generateName: 'holder-' }, spec })
}
const statusOfCsr = async (name) => (await succeeded(rig.plane.api('GET', `${CSRS}/${name}`))).status

async function obtainsCertificate(api, nodeName) {
  await expect.poll(async () => (await api('GET', '/api')).status, SOON).toBe(200)
  const { metadata } = await succeeded(askForCertificate(api, nodeName))
  await expect.poll(() => statusOfCsr(metadata.name), SOON).toHaveProperty('certificate')
}

holder("the service's URL", async () => {
  const { pass } = await rig.grant()
  const { service } = rig
  await succeeded(service.api('GET', `/v1/join/${pass}`))
  expect(await statusesOf(service.api, ['/docs', '/openapi.yaml', '/healthz', '/readyz'])).toEqual([200, 200, 200, 200])

  service.calls.length = 0
  const forged = pass.replace(/[^.]+$/, 'A'.repeat(86))
  const closed = ['/v1/join', `/v1/join/${forged}`, '/v1/clusters', '/v1/clusters/default/grants']
  expect(await statusesOf(service.api, closed)).toEqual([401, 401, 401, 401])
  expect(service.calls).toEqual([])
})

holder('user-data, and so a pass', async () => {
  const { name, pass } = await rig.grant({ maxNodes: 1, nodeNamePattern: 'w*', preJoin: ['echo seen-by-all'] })
  await succeeded(rig.plane.api('POST', NODES, { metadata: { name: 'w-taken' } }))
  const refusalOf = async (nodeName) => codeOf(await rig.service.machine(pass, nodeName).requestToken())
  const script = await succeeded(rig.service.api('GET', `/v1/join/${pass}`))
  expect(script + atob(/KJ_PRE_JOIN='?([\w+/=]*)/.exec(script)[1])).toContain('seen-by-all')
  expect([await refusalOf('other'), await refusalOf('w-taken')]).toEqual(['400 invalid_request', '409 name_taken'])
  await rig.service.machine(pass, 'w-free').join()
  expect(await refusalOf('w-more')).toBe('403 grant_full')

  expect([(await withToken(pass)('GET', '/api')).status, (await asAdminApi(pass)('GET', '/grants')).status]).toEqual([
    401, 401,
  ])
  await succeeded(rig.service.admin('POST', `/grants/${name}/revoke`))
  expect(await refusalOf('w-late')).toBe('403 grant_revoked')
})

holder('a pinned token', async () => {
  const machine = rig.service.machine((await rig.grant()).pass, 'pinned')
  await succeeded(machine.requestToken())
  const stolen = await machine.fileCsr({ commonName: 'system:node:another' })
  await machine.progress()
  expect(await statusOfCsr(stolen)).toEqual({ conditions: [expect.objectContaining({ type: 'Denied' })] })
  const configMaps = '/api/v1/namespaces/kube-system/configmaps'
  const open = [CSRS, `${configMaps}/kubeadm-config`, `${configMaps}/kubelet-config`, `${NODES}/absent`]
  expect(await statusesOf(machine.asToken, open)).toEqual([200, 200, 200, 404])
  expect(await statusesOf(machine.asToken, [SECRETS, configMaps, `${OURS}/joingrants`])).toEqual([403, 403, 403])

  await machine.join()
  await expect.poll(async () => (await machine.asToken('GET', CSRS)).status, SOON).toBe(401)
})

holder('any other token', async () => {
  await succeeded(rig.plane.api('POST', NODES, { metadata: { name: 'existing' } }))
  const { token } = await succeeded(rig.service.admin('POST', '/tokens'))
  const api = withToken(token)
  await obtainsCertificate(api, 'existing')
  expect(await statusesOf(api, [SECRETS, `${OURS}/joingrants`])).toEqual([403, 403])

  await succeeded(rig.service.admin('DELETE', `/tokens/${idOf(token)}`))
  await expect.poll(async () => (await api('GET', '/api')).status, SOON).toBe(401)
})

holder("a node's certificate", async () => {
  const machine = rig.service.machine((await rig.grant()).pass, 'holder')
  await machine.join()
  await succeeded(rig.plane.api('POST', NODES, { metadata: { name: 'neighbour' } }))
  const relabel = async (name) =>
    (await machine.asNode('PATCH', `${NODES}/${name}`, { metadata: { labels: { a: 'b' } } })).status
  expect([await relabel('holder'), await relabel('neighbour')]).toEqual([200, 403])
  expect(await statusesOf(machine.asNode, [SECRETS, `${OWN}/secrets/kubejoin-state`])).toEqual([403, 403])
  await obtainsCertificate(machine.asNode, 'holder')

  await succeeded(rig.service.admin('POST', '/nodes/holder/evict'))
  expect((await askForCertificate(machine.asNode, 'holder')).status).toBe(403)
  expect((await machine.asNode('POST', NODES, { metadata: { name: 'holder' } })).status).toBe(403)
  // The documented limit of an eviction: the certificate itself is still accepted.
  expect((await machine.asNode('GET', '/api/v1/services')).status).toBe(200)
})

holder('`kubejoin-viewer`', async () => {
  const { name, pass } = await rig.grant()
  const { token } = await succeeded(rig.service.machine(pass).requestToken())
  const api = asAdminApi(rig.tokens.viewer)
  const seen = await Promise.all(
    ['/grants', '/joins', '/tokens', '/diagnosis'].map((path) => succeeded(api('GET', path))),
  )
  expect(JSON.stringify(seen)).toContain(idOf(token))
  for (const secret of [token, pass]) expect(JSON.stringify(seen)).not.toContain(secret.split('.').at(-1))

  expect((await api('GET', `/grants/${name}/user-data`)).status).toBe(403)
  for (const path of ['/tokens', '/freeze', `/grants/${name}/revoke`])
    expect((await api('POST', path)).status).toBe(403)
  const direct = withToken(await rig.tokenOf('kubejoin-viewer'))
  expect(await statusesOf(direct, [`${OURS}/joingrants`, `${OWN}/secrets/kubejoin-state`])).toEqual([200, 403])
})

holder("[a team's Role](docs/operations.md#teams)", async () => {
  const [own, other] = await Promise.all([rig.grant({ nodeNamePattern: 'red-*' }), rig.grant()])
  const team = await account(rig)
  const takeBack = await team.give(teamRules(own.name))
  await succeeded(team.api('PATCH', `/grants/${own.name}`, { spec: { nodeNamePattern: null } }))
  await Promise.all([rig.service.machine(own.pass, 'any').join(), rig.service.machine(other.pass, 'theirs').join()])
  await succeeded(team.api('POST', '/nodes/any/evict'))
  expect((await team.api('POST', '/nodes/theirs/evict')).status).toBe(403)
  await takeBack()
  expect((await team.api('GET', `/grants/${own.name}/user-data`)).status).toBe(403)
})

holder('`kubejoin-admin`', async () => {
  const { name, pass } = await rig.grant()
  const api = asAdminApi(rig.tokens.admin)
  const script = () => succeeded(rig.service.api('GET', `/v1/join/${pass}`))
  const before = await script()
  await succeeded(api('PATCH', `/grants/${name}`, { spec: { preJoin: ['id'] } }))
  expect(await script()).not.toBe(before)
  await succeeded(api('POST', '/tokens'))
  const labels = { 'node-role.kubernetes.io/control-plane': '' }
  for (const metadata of [{ name: 'worker' }, { name: 'cp', labels }])
    await succeeded(rig.plane.api('POST', NODES, { metadata }))
  await succeeded(api('POST', '/nodes/worker/remove'))
  expect(codeOf(await api('POST', '/nodes/cp/remove'))).toBe('409 conflict')

  expect((await withToken(rig.tokens.admin)('GET', '/api')).status).toBe(401)
  const direct = withToken(await rig.tokenOf('kubejoin-admin'))
  expect(await statusesOf(direct, [`${OWN}/secrets/kubejoin-state`, SECRETS, NODES])).toEqual([403, 403, 403])
})

holder("the admins' [OIDC issuer](docs/operations.md#single-sign-on), if one is set", async () => {
  const issuer = await startIssuer()
  onTestFinished(issuer.stop)
  await rig.plane.kubectl([
    '-n',
    'kubejoin',
    'create',
    'rolebinding',
    'sso',
    '--role=kubejoin-admin',
    '--group=oidc:ops',
  ])
  await rig.reinstall({ adminIssuer: issuer.url, adminAudience: issuer.clientId })
  const listGrantsAs = async (group: string) => {
    const token = await issuer.token({ groups: [group] })
    return (await rig.instance().api('GET', '/v1/clusters/default/grants', undefined, { token })).status
  }
  expect([await listGrantsAs('ops'), await listGrantsAs('sales'), await listGrantsAs('system:masters')]).toEqual([
    200, 403, 403,
  ])

  await rig.reinstall({ adminIssuer: '', adminAudience: '' })
  expect(await listGrantsAs('ops')).toBe(401)
})

holder("the service's kubeconfig", async () => {
  const cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
  const api = withToken(/token: "?([\w.-]+)/.exec(await cli.out(`kubeconfig`))[1])
  const { pass } = await rig.grant()
  const { data } = await succeeded(api('GET', `${OWN}/secrets/kubejoin-state`))
  const { keys, clusterId } = JSON.parse(atob(Object.values<string>(data)[0]))
  const own = await signPass({ ...peekPass(pass), id: 'its-own' }, keys[0])
  expect(await verifyPass(own, await importPublicKey(keys[0]), clusterId)).toMatchObject({ id: 'its-own' })
  await succeeded(
    api('POST', SECRETS, {
      type: 'bootstrap.kubernetes.io/token',
      metadata: { name: 'bootstrap-token-holder', labels: { 'app.kubernetes.io/managed-by': 'kubejoin' } },
      stringData: {
        'token-id': 'holder',
        'token-secret': 'b'.repeat(16),
        expiration: inDays(0.1),
        'usage-bootstrap-authentication': 'true',
        'auth-extra-groups': 'system:bootstrappers:kubeadm:default-node-token',
      },
    }),
  )
  await obtainsCertificate(withToken(`holder.${'b'.repeat(16)}`), 'any-name')
  await succeeded(rig.plane.api('POST', NODES, { metadata: { name: 'worker' } }))
  await succeeded(api('DELETE', `${NODES}/worker`))

  expect(await statusesOf(api, [SECRETS, '/api/v1/pods'])).toEqual([403, 403])
  expect((await api('POST', SECRETS, { metadata: { name: 'other' } })).status).toBe(403)
  for (const { metadata } of await rig.list(`${OWN}/secrets`))
    if (metadata.name.startsWith('kubejoin-credential-'))
      await succeeded(rig.plane.api('DELETE', `${OWN}/secrets/${metadata.name}`))
  await expect.poll(async () => (await api('GET', NODES)).status, SOON).toBe(401)
})

holder('[a backup](docs/backup.md)', async () => {
  const cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
  const { pass } = await rig.grant()
  await ensureServiceCa(rig.asAdmin())
  const file = `${rig.plane.dir}/backup.json`
  await cli.ok(`backup --file ${file}`)
  const { secrets } = JSON.parse(readFileSync(file, 'utf8'))
  const dataOf = (name: string) => secrets.find(({ metadata }) => metadata.name === name).data
  expect(atob(dataOf('kubejoin-ca')['tls.key'])).toContain('PRIVATE KEY')
  const { keys } = JSON.parse(atob(Object.values<string>(dataOf('kubejoin-state'))[0]))
  const signed = await signPass(peekPass(pass), keys[0])
  const ask = async () => (await rig.instance().machine(signed).requestToken()).status
  expect(await ask()).toBe(200)

  await cli.ok('keys rotate --retire-now --yes')
  expect(await ask()).toBe(401)
})

holder("the service's TLS key", async () => {
  onTestFinished(() => rig.reinstall({ url: URL_SETTING, urlCA: '' }))
  await rig.reinstall({ url: 'https://127.0.0.1:8443', urlCA: 'service' })
  const { name } = await rig.grant()
  async function caInUserData() {
    await ensureServiceCa(rig.asAdmin())
    const { userData } = await succeeded(rig.instance().admin('GET', `/grants/${name}/user-data?format=sh`))
    return /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/.exec(userData)[0]
  }
  const trusted = await caInUserData()
  const issue = await ownCertificates({ clusters: async () => [rig.instance().cluster], warn() {} })
  const impostor = await listen({ host: '127.0.0.1', port: 0 }, async () => Response.json('any script'), await issue())
  onTestFinished(() => impostor.close(0))
  const fetchTrusting = (ca) => jsonApi(`https://127.0.0.1:${impostor.port}`, ca)('GET', '/v1/join')
  expect((await fetchTrusting(trusted)).body).toBe('any script')

  await succeeded(rig.plane.api('DELETE', `${OWN}/secrets/kubejoin-ca`))
  await expect(fetchTrusting(await caInUserData())).rejects.toThrow(/certificate/)
})

test('every row of the table has a test', () => {
  const [table] = /(?<=^\| whoever has .*\n.*\n)(\|.*\n)+/m.exec(readFileSync('SECURITY.md', 'utf8'))
  const holders = [...table.matchAll(/^\| (.*?) \|/gm)].map(([, name]) => name)
  expect(covered).toEqual(holders)
})
