// `kubejoin deploy cloudflare` on Node 20, against the stand-in for Cloudflare and two real clusters. The tests build on each other.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { openCluster } from '../../../src/cli/api.ts'
import { checkTunnel } from '../../../src/doctor/checks/tunnel.ts'
import { startCloudflare } from '../../clouds/cloudflare.ts'
import { API_TOKEN } from '../../clouds/cloudflare-api.ts'
import { addNode, adminOf, credentialsIn, tracesIn } from '../../clouds/command.ts'
import { DIST, findProgram, NO_KUBELETS, startControlPlane, succeeded } from '../../lab/index.ts'
import { aged } from '../../lab/tokens.ts'
import { byName } from '../runtimes/deploy.ts'

const URL_OF_WORKER = 'https://kubejoin.tests.workers.dev'
const CLOUDFLARED = '/apis/apps/v1/namespaces/kubejoin-cloudflared/deployments/cloudflared'
const SLICES = '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices'
let a, b, cloud, admin, second, service, others

const bindingOf = (pattern) => cloud.state.workers.get('kubejoin').bindings.find(({ name }) => pattern.test(name))
const tokenOfA = () => parse(bindingOf(/^KUBEJOIN_KUBECONFIG_A$/).text).users[0].user.token
const podOf = async (plane) => (await succeeded(plane.api('GET', CLOUDFLARED))).spec.template.spec
const tunnelFindings = async () =>
  [await checkTunnel({ cluster: await openCluster({ kubeconfig: a.kubeconfig }) } as any)]
    .flat()
    .map(({ status, detail }) => `${status} ${detail}`)
    .join('\n')
const made = async () => (await cloud.inventory()).filter((line) => !others.includes(line))

beforeAll(async () => {
  ;[a, b] = await Promise.all([startControlPlane(NO_KUBELETS), startControlPlane()])
  cloud = await startCloudflare([a, b], b.ca)
  const node = await findProgram({ name: 'node', conda: 'nodejs=20', version: { matches: /^v20\./ } })
  ;[admin, second] = [adminOf(a, cloud, node), adminOf(b, cloud)]
  service = cloud.edge.apiOf(URL_OF_WORKER)
  // Somebody else's, with names like ours, and enough of them to fill a page.
  for (const name of ['kubejoin', 'kubejoin-a', 'kubejoin-a-old']) {
    const id = crypto.randomUUID()
    cloud.state.tunnels.set(id, { id, name })
    cloud.state.certificates.set(id, { id, name: `${name}-0123abcd`, ca: true })
    cloud.state.namespaces.set(id, { id, title: name })
    cloud.state.services.set(id, { service_id: id, name, host: { ipv4: '192.0.2.9', network: { tunnel_id: id } } })
  }
  others = await cloud.inventory()
})
afterAll(() => Promise.all([cloud?.stop(), a?.stop(), b?.stop()]))

describe('before the first change', () => {
  afterEach(async () => {
    Object.assign(cloud.state, { readOnly: [], denied: [], subdomain: 'tests', workersRole: 'Admin' })
    expect([await made(), await tracesIn(a)]).toEqual([[], []])
  })

  test('a dry run needs no account and no cluster', async () => {
    cloud.outage.end()
    const plan = await admin.run('deploy cloudflare --dry-run', {
      CLOUDFLARE_API_TOKEN: undefined,
      KUBECONFIG: '/none',
    })
    expect(plan).toMatch(/tunnel.*VPC Service.*Worker kubejoin.*Connectivity Directory: Admin/s)
    expect(cloud.outage.calls).toEqual([])
  })

  test('a token that is absent, wrong or badly pasted is named, and not shown', async () => {
    expect(await admin.refused('', { CLOUDFLARE_API_TOKEN: undefined })).toMatch('Set CLOUDFLARE_API_TOKEN')
    expect(await admin.refused('', { CLOUDFLARE_API_TOKEN: 'wrong' })).toMatch('does not accept the token')
    expect(await admin.refused('', { CLOUDFLARE_API_TOKEN: `${API_TOKEN}\nx` })).toMatch('Copy it again')
  })

  test('every missing permission is named, also where the token may read', async () => {
    Object.assign(cloud.state, {
      readOnly: ['Workers KV Storage', 'Cloudflare Tunnel'],
      denied: ['Connectivity Directory'],
    })
    expect(await admin.refused()).toMatch(
      'permissions: Workers KV Storage: Edit; Cloudflare Tunnel: Edit; Connectivity Directory: Admin.',
    )
  })

  test('a token that can only edit Workers is told that making one needs Admin', async () => {
    cloud.state.workersRole = 'Editor'
    expect(await admin.refused()).toMatch('permissions: Workers: Admin.')
  })

  test('what could never work is refused', async () => {
    expect(await admin.refused()).toMatch(/no node that could run cloudflared.*--tunnel/)
    await addNode(a, false)
    expect(await admin.refused(`--api-server ${byName(a)}`)).toMatch('not publicly trusted')
    expect(await admin.refused(`--api-server ${a.server}`)).toMatch('that is an IP address')
    expect(await admin.refused('--domain join.elsewhere.test')).toMatch('no zone for join.elsewhere.test')
    expect(await admin.refused('--node-endpoint 127.0.0.1:6443')).toMatch('No other machine can reach')
    cloud.state.subdomain = undefined
    expect(await admin.refused()).toMatch('no workers.dev subdomain')
  })

  test("somebody else's Worker is neither replaced nor destroyed", async () => {
    cloud.state.workers.set('kubejoin', { bindings: [] })
    for (const flags of ['', '--destroy --yes']) expect(await admin.refused(flags)).toMatch('did not make')
    expect(cloud.state.workers.delete('kubejoin')).toBe(true)
  })
})

test('one command makes a Worker that a machine joins through, and ends with the URL and what to type next', async () => {
  const output = await admin.run('deploy cloudflare --cluster-name a --timeout 1m')
  expect(output).toContain(URL_OF_WORKER)
  await admin.run(/^ +kubejoin (grant create .*)/m.exec(output)[1])
  await admin.join(URL_OF_WORKER, 'workers', 'w1')

  const worker = cloud.state.workers.get('kubejoin')
  expect(worker.code).toBe(readFileSync(join(DIST, 'cloudflare/worker.js'), 'utf8'))
  expect(gzipSync(worker.code).length).toBeLessThan(800 * 1024)
  expect(cloud.state.services.get(bindingOf(/VPC/).service_id).tls_settings.cert_verification_mode).toBe('verify_full')
})

test('while no node is ready, cloudflared needs no pod network, no cluster DNS and no worker', async () => {
  const { hostNetwork, dnsPolicy, tolerations } = await podOf(a)
  expect([hostNetwork, dnsPolicy]).toEqual([true, 'Default'])
  expect(tolerations.map(({ key }) => key)).toEqual(
    expect.arrayContaining(['node-role.kubernetes.io/control-plane', 'node.kubernetes.io/not-ready']),
  )
  expect(await tunnelFindings()).toMatch(/^warning .*host's network/)
})

test('with another CA the Worker refuses the API server, and says why', async () => {
  const { tls_settings } = cloud.state.services.get(bindingOf(/VPC/).service_id)
  Object.assign(cloud.state.certificates.get(tls_settings.certificate_authority), {
    certificates: b.ca,
    name: cloud.state.certificates.get(tls_settings.certificate_authority).name.replace(/.{8}$/, '00000000'),
  })
  const { status, body } = await service('GET', '/readyz')
  expect([status, body.detail]).toEqual([424, expect.stringContaining("does not trust the API server's certificate")])
})

test("running it again mends that, keeps the URL, the user-data and the admin's variables, and ends the old token", async () => {
  const [userData, token, before] = [await admin.run('user-data workers'), tokenOfA(), await made()]
  cloud.state.workers.get('kubejoin').bindings.push({ type: 'plain_text', name: 'KUBEJOIN_BATCH_SIZE', text: '50' })
  await succeeded(
    a.api('PATCH', '/api/v1/nodes/cp/status', { status: { conditions: [{ type: 'Ready', status: 'True' }] } }),
  )

  cloud.state.workersRole = 'Editor'
  expect(await admin.refused('--destroy --yes')).toMatch('permissions: Workers: Admin.')
  expect(await admin.deploy()).toMatchObject({ url: URL_OF_WORKER, clusters: ['a'], warnings: [] })
  cloud.state.workersRole = 'Admin'

  expect(await admin.run('user-data workers')).toBe(userData)
  expect([(await made()).length, bindingOf(/BATCH/).text, (await credentialsIn(a)).length]).toEqual([
    before.length,
    '50',
    1,
  ])
  await expect.poll(async () => (await a.api('GET', '/api', undefined, { token })).status).toBe(401)
})

test('where there are grants and a freeze, as after a restore, the next step is the thaw and no new user-data', async () => {
  await admin.run('freeze')
  const said = await admin.run('deploy cloudflare --timeout 1m').finally(() => admin.run('thaw'))
  expect(said).toMatch(/Joins are frozen.*kubejoin doctor.*kubejoin thaw/s)
  expect(said).not.toContain('user-data')
})

test('once a node is ready, the pod has a network of its own and meets the restricted standard', async () => {
  const spec = await podOf(a)
  const path = '/api/v1/namespaces/kubejoin-cloudflared'
  expect((await succeeded(a.api('GET', path))).metadata.labels['pod-security.kubernetes.io/enforce']).toBe('restricted')
  await succeeded(a.api('POST', `${path}/pods?dryRun=All`, { metadata: { name: 'trial' }, spec }))
})

describe('what the tunnel can reach', () => {
  const POLICY = '/apis/networking.k8s.io/v1/namespaces/kubejoin-cloudflared/networkpolicies/cloudflared'
  const hasPolicy = async () => (await a.api('GET', POLICY)).status === 200
  afterEach(() => {
    cloud.edge.instead = undefined
  })

  test("is DNS, Cloudflare's port and the API server", async () => {
    const { policyTypes, ingress, egress } = (await succeeded(a.api('GET', POLICY))).spec
    const [{ port }] = (await succeeded(a.api('GET', `${SLICES}/kubernetes`))).ports
    const ways = egress.flatMap(({ to = [{}], ports }) =>
      to.flatMap(({ ipBlock }) => ports.map((one) => `${ipBlock?.cidr ?? 'any'} ${one.port}/${one.protocol}`)),
    )
    expect([policyTypes, ingress]).toEqual([['Ingress', 'Egress'], undefined])
    expect(ways).toEqual(['any 53/UDP', 'any 53/TCP', 'any 7844/UDP', '10.96.0.1/32 443/TCP', `any ${port}/TCP`])
    expect(await tunnelFindings()).toMatch(/^ok /)
  })

  test('stays limited if the service fails for another reason', async () => {
    cloud.edge.instead = async () => Response.json({ detail: 'down' }, { status: 503 })
    expect(await admin.refused('--timeout 1s')).toMatch('was not ready')
    expect(await hasPolicy()).toBe(true)
  })

  test('is not limited where the tunnel works only without the policy, and the doctor warns of that', async () => {
    cloud.edge.instead = async () => Response.json({ status: (await hasPolicy()) ? 'down' : 'ok' })
    expect((await admin.deploy('--timeout 1s')).warnings).toEqual([expect.stringMatching(/NetworkPolicy.*withdrawn/)])
    expect(await hasPolicy()).toBe(false)
    expect(await tunnelFindings()).toMatch(/^warning .*no NetworkPolicy/)
  })
})

test('the cron renews the token in KV, where it cannot be read, and a cold Worker uses it after the first has expired', async () => {
  const [secret, first] = [bindingOf(/^KUBEJOIN_KUBECONFIG_A$/), tokenOfA()]
  // It outlasts the API server's minute of leeway by a few seconds.
  const old = await aged(a, first, { life: 90 * 86_400, left: -45 })
  secret.text = secret.text.replace(first, old)
  const worker = await cloud.instanceOf('kubejoin')
  expect(await (await worker.dispatchFetch('http://localhost/cdn-cgi/local/scheduled')).text()).toBe('ok')

  const kv = await worker.getKVNamespace('KUBEJOIN_RENEWALS')
  const { keys } = await kv.list()
  expect(keys).toMatchObject([{ expiration: expect.closeTo(Date.now() / 1000 + 90 * 86_400, -3) }])
  expect(await kv.get(keys[0].name)).not.toContain(first.split('.')[0])
  await expect.poll(async () => (await a.api('GET', '/api', undefined, { token: old })).status).toBe(401)
  await cloud.stopWorker()
  expect((await service('GET', '/readyz')).status).toBe(200)
})

test('nothing is logged while a URL with a pass is served, and its lines come with the next request', async () => {
  const pass = (await admin.run('user-data workers --format pass')).trim()
  await service('GET', '/v1/first')
  await expect.poll(() => cloud.logs.at(-1)).toContain('"not_found"')
  cloud.logs.length = 0
  const paths = [`/v1/join/${pass}/include`, `/v1/nocloud/${pass}/${crypto.randomUUID()}/user-data`, `/v1/typo/${pass}`]
  for (const path of paths) await service('GET', path)
  await new Promise((done) => setTimeout(done, 500))
  expect(cloud.logs).toEqual([])

  await service('GET', '/healthz')
  await expect
    .poll(() => cloud.logs.join('\n').match(/(?<="action":")\w+/g))
    .toEqual(['getInclude', 'getNoCloudFile', 'unknown'])
})

describe('a second cluster, with a publicly trusted certificate', () => {
  const publicly = () => ({ NODE_EXTRA_CA_CERTS: join(b.dir, 'pki/ca.crt') })

  test("cannot take the first one's name", async () => {
    expect(await second.refused('--cluster-name a')).toMatch('serves another cluster as "a"')
    expect(await second.refused('--destroy --yes')).toMatch('does not serve this cluster')
  })

  test('gets no tunnel, needs no rights for one, and can have a domain', async () => {
    const before = await made()
    cloud.state.denied = ['Cloudflare Tunnel', 'SSL and Certificates', 'Connectivity Directory']
    const flags = `--cluster-name b --api-server ${byName(b)} --domain Join.Example.Test --url-ca ${cloud.edge.caFile}`
    cloud.state.dnsRecords = ['join.example.test']
    expect(await second.refused(`${flags} --timeout 1m`, publicly())).toMatch(
      'join.example.test has a DNS record already. Delete that record',
    )
    cloud.state.dnsRecords = []
    expect(await second.deploy(flags, publicly())).toMatchObject({
      url: 'https://join.example.test',
      clusters: ['a', 'b'],
    })
    expect((await made()).filter((line) => !before.includes(line))).toEqual(['domains/join.example.test'])

    await second.run('grant create more')
    await second.join('https://join.example.test', 'more', 'w2')
    await admin.join(URL_OF_WORKER, 'workers', 'w3')
  })

  test('is upgraded with no flags, and the first keeps its own URL', async () => {
    expect((await second.deploy('', publicly())).url).toBe('https://join.example.test')
    cloud.state.denied = []
    expect((await admin.deploy()).url).toBe(URL_OF_WORKER)
  })

  test('goes on being served when the first is taken out', async () => {
    expect(await admin.refused('--destroy')).toMatch('add --yes')
    expect(await admin.deploy('--destroy --yes')).toMatchObject({ clusters: ['b'], installation: 'kept' })

    expect(await made()).toEqual([
      'domains/join.example.test',
      'namespaces/kubejoin-renewed-tokens',
      'workers/kubejoin',
    ])
    expect((await tracesIn(a)).filter((line) => /cloudflared|-deploy-|-credential-/.test(line))).toEqual([])
    expect(await admin.run('grant list')).toContain('workers')
    await second.join('https://join.example.test', 'more', 'w4')
  })

  test('takes the deployment with it, even if it no longer exists', async () => {
    await second.deploy('--destroy --lost-cluster b --yes', { KUBECONFIG: '/none' })
    expect(await cloud.inventory()).toEqual(others)
  })
})

test('a tunnel that the admin runs is used, and is not deleted', async () => {
  const tunnel = Object.assign([...cloud.state.tunnels.values()][0], { plane: a })
  await admin.deploy(`--tunnel ${tunnel.id} --api-server ${a.server}`)
  await admin.deploy('--destroy --yes')
  expect(await cloud.inventory()).toEqual(others)
})

test("destroying leaves a Worker that serves another cluster, a tunnel that others use, and the admin's objects", async () => {
  const notes = '/api/v1/namespaces/kubejoin-cloudflared/configmaps'
  await admin.deploy('--cluster-name a')
  await succeeded(a.api('POST', notes, { metadata: { name: 'notes' } }))
  const { bindings } = cloud.state.workers.get('kubejoin')
  const { host } = cloud.state.services.get(bindingOf(/VPC/).service_id)
  bindings.push({ ...bindingOf(/^KUBEJOIN_KUBECONFIG_A$/), name: 'KUBEJOIN_KUBECONFIG_LAB' })
  cloud.state.services.set('wiki', { service_id: 'wiki', name: 'wiki', host })

  expect(await admin.deploy('--destroy --yes')).toMatchObject({ clusters: ['lab'] })
  expect(bindingOf(/^KUBEJOIN_KUBECONFIG/).name).toBe('KUBEJOIN_KUBECONFIG_LAB')
  expect(cloud.state.tunnels.get(host.network.tunnel_id).deleted_at).toBeFalsy()
  await podOf(a)

  cloud.state.services.delete('wiki')
  await admin.deploy('--destroy --lost-cluster lab --yes')
  await admin.deploy('--cluster-name a')
  await admin.deploy('--destroy --yes')
  expect(await cloud.inventory()).toEqual(others)
  expect((await tracesIn(a)).filter((line) => line.includes('cloudflared'))).toEqual([
    'namespaces//kubejoin-cloudflared',
    'configmaps/kubejoin-cloudflared/notes',
  ])
})

test('no secret was printed', () => {
  expect(admin.printed() + second.printed()).not.toMatch(new RegExp(`eyJ|${API_TOKEN}`))
})
