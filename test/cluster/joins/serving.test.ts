import { X509Certificate } from 'node:crypto'
import { beforeAll, beforeEach, expect, test } from 'vitest'
import { certificateRequest, succeeded } from '../../lab/index.ts'
import { CSRS, inDays, OURS, unique, useRig } from '../rig.ts'

const rig = useRig({ nodeEndpoint: 'api.example.com:6443', certSANs: ['api-alias', '198.51.100.200'] })
const SERVING = { servingCertificates: true }
const api = (...call: [string, string, unknown?]) => succeeded(rig.plane.api(...call))
const admin = (...call: [string, string, unknown?]) => succeeded(rig.service.admin(...call))
let refusedBefore
let lastAddress = 20

beforeAll(async () => {
  refusedBefore = await rig.service.admin('POST', '/grants', {
    name: 'early',
    spec: { expiresAt: inDays(1), ...SERVING },
  })
  await rig.reinstall({}, { allow: ['serving-certificates'] })
  rig.service.cluster.cache.clear()
})
beforeEach(() => rig.reset())

/** A node, with a way to ask for a serving certificate as its kubelet would. */
async function joined(grant, { name = unique('w'), address = `198.51.100.${++lastAddress}`, serial = undefined } = {}) {
  const machine = rig.service.machine(grant.pass, name)
  await machine.join({ addresses: [address], serial })
  const state = (...addresses) =>
    succeeded(
      machine.asNode('PATCH', `/api/v1/nodes/${name}/status`, {
        status: { addresses: addresses.map((address) => ({ type: 'InternalIP', address })) },
      }),
    )
  await state(address)
  async function ask(hosts = [name, address], options = {}) {
    const { request } = await certificateRequest(name, { dnsNames: hosts, ...options })
    const spec = { request, signerName: 'kubernetes.io/kubelet-serving', usages: ['digital signature', 'server auth'] }
    // A kubelet waits for its latest request only.
    for (const { metadata } of await rig.list(CSRS))
      if (metadata.name.startsWith(`${name}-`)) await api('DELETE', `${CSRS}/${metadata.name}`)
    return (await succeeded(machine.asNode('POST', CSRS, { metadata: { generateName: `${name}-` }, spec }))).metadata
      .name
  }
  return { ...machine, name, address, ask, state }
}

async function swept(csr: string): Promise<string> {
  const isCached = async () =>
    (await api('GET', `${CSRS}?resourceVersion=0`)).items.some(({ metadata }) => metadata.name === csr)
  await expect.poll(isCached).toBe(true)
  expect((await rig.service.sweep()).errors).toEqual([])
  const [verdict] = (await api('GET', `${CSRS}/${csr}`)).status.conditions ?? []
  return verdict ? `${verdict.type} ${verdict.message}` : 'pending'
}

const advice = async () =>
  (await admin('GET', '/diagnosis')).findings
    .filter(({ check }) => check === 'serving-csrs')
    .map(({ detail, fix }) => `${detail} ${fix}`)
    .join('\n')

test('a grant is refused until the capability is allowed, with the command that allows it', () => {
  expect(refusedBefore.body.detail).toContain('kubejoin install --allow serving-certificates')
})

test("the first certificate comes with the machine's polls, and a renewal with the sweep, even after the grant expires", async () => {
  const node = await joined(await rig.grant(SERVING))
  const poll = async () => (await succeeded(node.progress({ step: 'serving-certificate' }))).servingCertificate
  expect(await poll()).toBe('pending')
  const first = await node.ask()
  await expect.poll(poll).toBe('issued')
  const { subjectAltName } = new X509Certificate(atob((await api('GET', `${CSRS}/${first}`)).status.certificate))
  expect(subjectAltName).toBe(`DNS:${node.name}, IP Address:${node.address}`)

  rig.clock.ahead = 400 * 86_400_000
  expect(await swept(await node.ask())).toMatch(/^Approved/)
})

test('a name or address of the API server, a Service or another node is denied, whatever the grant allows', async () => {
  const grant = await rig.grant({ ...SERVING, servingRanges: ['0.0.0.0/0'], servingNames: ['*'] })
  const [node, other] = [await joined(grant), await joined(await rig.grant())]
  const spec = { ports: [{ port: 443 }], externalIPs: ['203.0.113.9'] }
  const service = await api('POST', '/api/v1/namespaces/default/services', { metadata: { name: 'hook' }, spec })
  const owners = {
    'the API server': ['api.example.com', 'api-alias', '198.51.100.200', '192.0.2.1', '::ffff:c000:201'],
    'Service default/kubernetes': ['kubernetes', 'KUBERNETES.default', '10.96.0.1'],
    'Service default/hook': ['hook.default', service.spec.clusterIP, '203.0.113.9'],
    'a Service': ['later.shop.svc', 'later.shop.svc.cluster.local', '10.100.0.7'],
    [`node ${other.name}`]: [other.name, other.address],
    'every machine': ['localhost', '127.0.0.1'],
  }
  for (const [owner, hosts] of Object.entries(owners))
    for (const host of hosts)
      expect(await swept(await node.ask([node.name, host])), host).toMatch(
        new RegExp(`^Denied .* belongs to ${owner}$`),
      )
  expect(await advice()).toContain('127.0.0.1 belongs to every machine')
  expect(await swept(await node.ask(['*.example.com']))).toMatch(/^Denied .* not a kubelet's request/)
  expect(await swept(await node.ask([node.name], { organizations: ['system:masters'] }))).toMatch(/^Denied/)
  expect(await swept(await node.ask([node.name, 'w.example.com', '203.0.113.10']))).toMatch(/^Approved/)
})

test("a machine gets nothing by joining under the API server's name, or with another's address", async () => {
  const grant = await rig.grant(SERVING)
  const victim = await joined(grant)
  expect(await swept(await victim.ask())).toMatch(/^Approved/)
  expect(await swept(await (await joined(grant, { name: 'api-alias' })).ask())).toMatch(/^Denied .* the API server/)
  const impostor = await joined(grant, { address: victim.address })
  expect(await swept(await impostor.ask())).toMatch(/^Denied .* node w/)
  await admin('POST', `/nodes/${impostor.name}/evict`, {})
  // Nor can a node block the owner's renewal by listing the address.
  await (await joined(grant)).state(victim.address)
  expect(await swept(await victim.ask())).toMatch(/^Approved/)
})

test("a new address needs the grant's ranges, and the doctor says how to allow one", async () => {
  const grant = await rig.grant({ ...SERVING, nodeIP: { cidrs: ['198.51.100.0/25'] } })
  const node = await joined(grant)
  const move = async (address) => (await node.state(address)) && node.ask([node.name, address])
  expect(await swept(await move('198.51.100.99'))).toMatch(/^Approved/)
  const outside = await move('203.0.113.50')
  expect(await swept(outside)).toBe('pending')
  expect(await advice()).toContain(`kubejoin grant edit ${grant.name} --serving-range 203.0.113.50`)
  await admin('PATCH', `/grants/${grant.name}`, { spec: { servingRanges: ['203.0.113.50/32'] } })
  expect(await swept(outside)).toMatch(/^Approved/)
  expect(await swept(await (await joined(grant, { address: '203.0.113.60' })).ask())).toBe('pending')
})

test('a node name that is an address, in any spelling, is judged as that address', async () => {
  const grant = await rig.grant({ ...SERVING, nodeIP: { cidrs: ['198.51.100.0/24'] }, nodeNamePattern: '*.*' })
  const open = await rig.grant({ ...SERVING, nodeIP: { cidrs: ['198.51.100.0/24'] } })
  const verdictFor = async (name: string) =>
    swept(await (await joined(name.includes('.') ? grant : open, { name })).ask())
  for (const name of ['203.0.113.19', '3405803796', '0xcb007115', '0313.0.113.22', '203.28951', '203.0.113.039'])
    expect(await verdictFor(name), name).toBe('pending')
  expect(await advice()).toContain('--serving-range 203.0.113.19')
  expect(await verdictFor('0xc0000201')).toMatch(/^Denied .* the API server/)
  expect(await verdictFor('198.51.100.222')).toMatch(/^Approved/)
})

test('a dotted node name is certified only if someone other than the machine has vouched for it', async () => {
  const verdictFor = async (spec, name) =>
    swept(await (await joined(await rig.grant({ ...SERVING, ...spec }), { name })).ask())
  const vault = await joined(await rig.grant(SERVING), { name: 'vault.corp.example.com' })
  expect(await swept(await vault.ask([vault.address]))).toMatch(/^Approved/)
  expect(await swept(await vault.ask())).toBe('pending')
  expect(await advice()).toContain('--serving-name vault.corp.example.com')
  expect(await verdictFor({ nodeNamePattern: 'w*' }, 'www.example.com')).toBe('pending')
  expect(await verdictFor({ nodeNamePattern: '*.*' }, 'kubernetes.default')).toMatch(/^Denied/)
  expect(await verdictFor({ nodeNamePattern: '*.example.com' }, 'a.example.com')).toMatch(/^Approved/)
  expect(await verdictFor({ servingNames: ['*.example.com'] }, 'b.example.com')).toMatch(/^Approved/)
  expect(await verdictFor({ nodeName: 'c.example.com' }, 'c.example.com')).toMatch(/^Approved/)

  const rack = await rig.grant({ ...SERVING, inventory: true })
  await api('POST', `${OURS}/joinmachines`, {
    apiVersion: 'kubejoin.internal/v1alpha1',
    kind: 'JoinMachine',
    metadata: { name: 'listed' },
    spec: { grant: rack.name, nodeName: 'd.example.com', serial: 'SN-1042' },
  })
  expect(await swept(await (await joined(rack, { name: 'd.example.com', serial: 'SN-1042' })).ask())).toMatch(
    /^Approved/,
  )
})

test.each(['old.corp.example.com', '203.0.113.29'])(
  '%s keeps renewing a certificate that it has already',
  async (name) => {
    const grant = await rig.grant(SERVING)
    const node = await joined(grant, { name })
    const [{ metadata }] = await rig.joins(grant)
    const serving = { csr: 'csr-earlier', hosts: [name, node.address] }
    await api('PATCH', `${OURS}/nodejoins/${metadata.name}`, { status: { serving } })
    for (const renewal of [1, 2]) expect(await swept(await node.ask()), `renewal ${renewal}`).toMatch(/^Approved/)
  },
)

test('renewals outlive a grant that is applied again and a key that lapses, but not a key that is retired at once', async () => {
  const { name, pass } = await rig.grant(SERVING)
  const node = await joined({ pass })
  await admin('DELETE', `/grants/${name}`)
  expect(await swept(await node.ask())).toBe('pending')
  await rig.grant(SERVING, name)
  expect(await swept(await node.ask())).toMatch(/^Approved/)

  await admin('POST', '/keys/rotate', {})
  await admin('POST', `/grants/${name}/rotate`, { overlap: '0' })
  expect((await admin('POST', '/keys/rotate', {})).retired).toHaveLength(1)
  expect(await swept(await node.ask())).toMatch(/^Approved/)

  await admin('POST', '/keys/rotate', { retireNow: true })
  expect(await swept(await node.ask())).toBe('pending')
  expect(await advice()).toContain('was retired')
  const later = await joined({ pass: await rig.passOf(name) })
  expect(await swept(await later.ask())).toMatch(/^Approved/)
})

test('nothing is approved in a freeze, after a revocation, or for a node that did not join with such a grant', async () => {
  const grant = await rig.grant(SERVING)
  const [node, plain, stranger] = [await joined(grant), await joined(await rig.grant()), await joined(grant)]
  await api(
    'DELETE',
    `/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/nodejoins?labelSelector=kubejoin.internal/node=${stranger.name}`,
  )
  expect([await swept(await plain.ask(['kubernetes'])), await swept(await stranger.ask())]).toEqual([
    'pending',
    'pending',
  ])

  await admin('POST', '/freeze', {})
  const csr = await node.ask()
  expect(await swept(csr)).toBe('pending')
  await admin('POST', '/thaw', {})
  await admin('POST', `/grants/${grant.name}/revoke`, {})
  expect(await swept(csr)).toBe('pending')
  expect(await advice()).toContain(`grant ${grant.name} is revoked`)
})
