import { beforeAll, expect, test } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { certificateRequest, NO_KUBELETS, simulatedMachine, succeeded } from '../../lab/index.ts'
import { examplesOf } from '../../manual.ts'
import { preview, previewThenAct } from '../faults/preview.ts'
import { CSRS, codeOf, unique, useRig } from '../rig.ts'

const rig = useRig(NO_KUBELETS, { allow: ['serving-certificates'] })
const NODES = '/api/v1/nodes'
const MINUTE = 60_000
let cli, classicToken
let lastAddress = 20

const api = (...call: [string, string, unknown?]) => succeeded(rig.plane.api(...call))
const admin = (...call: [string, string, unknown?]) => succeeded(rig.service.admin(...call))
const adopt = (name, grant, more = {}, service = rig.service) =>
  service.admin('POST', `/nodes/${name}/adopt`, { grant: grant.name, ...more })
const ask = async (grant, name?) => codeOf(await rig.service.machine(grant.pass, name).requestToken())
const grantOf = async (name) => (await cli.json('node list')).items.find((node) => node.name === name)?.grant
const addNode = async (name = unique('bare'), labels?) =>
  (await api('POST', NODES, { metadata: { name, labels } })) && name
const setReady = (name, status) =>
  api('PATCH', `${NODES}/${name}/status`, { status: { conditions: [{ type: 'Ready', status }] } })

beforeAll(async () => {
  cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
  classicToken = (await rig.plane.kubeadm(['token', 'create'])).trim()
})

/** A node that joined with kubeadm's own token, and of which kubejoin knows nothing. */
async function joinedByHand(name = unique('hand')) {
  const machine = simulatedMachine({ server: rig.plane.server, name } as any)
  Object.assign(machine.held, { token: classicToken, ca: rig.plane.ca })
  await machine.fileCsr()
  await machine.waitForCertificate()
  await machine.register()
  const address = `198.51.100.${++lastAddress}`
  const state = (address) =>
    api('PATCH', `${NODES}/${name}/status`, { status: { addresses: [{ type: 'InternalIP', address }] } })
  await state(address)
  return { ...machine, name, address, state }
}

async function joined(grant) {
  const machine = rig.service.machine(grant.pass)
  await machine.join()
  return machine.held.name
}

/** Files a serving request as the node's kubelet would, and gives the sweep's verdict. */
async function servingVerdict(node, address: string) {
  const { request } = await certificateRequest(node.name, { dnsNames: [node.name, address] })
  const spec = { request, signerName: 'kubernetes.io/kubelet-serving', usages: ['digital signature', 'server auth'] }
  const { name } = (await succeeded(node.asNode('POST', CSRS, { metadata: { name: unique('serving') }, spec })))
    .metadata
  await expect
    .poll(async () => (await api('GET', `${CSRS}?resourceVersion=0`)).items.map((one) => one.metadata.name))
    .toContain(name)
  expect((await rig.service.sweep()).errors).toEqual([])
  const { conditions } = (await api('GET', `${CSRS}/${name}`)).status
  await api('DELETE', `${CSRS}/${name}`)
  return conditions?.[0].type ?? 'pending'
}

test('a node that joined by hand takes a place, gets serving certificates, and is evicted with its grant', async () => {
  const grant = await rig.grant({ maxNodes: 1, servingCertificates: true })
  const node = await joinedByHand('old.rack7.example.com')
  expect(await servingVerdict(node, node.address)).toBe('pending')

  const adopted = await previewThenAct(rig, `/nodes/${node.name}/adopt`, { grant: grant.name })
  expect(adopted).toMatchObject({ addresses: [node.address], deadNodes: false })
  expect(await grantOf(node.name)).toBe(grant.name)
  expect(await admin('GET', `/joins/${node.name}`)).toMatchObject({
    state: 'joined',
    trusted: true,
    adopted: { by: expect.any(String) },
  })
  expect(await ask(grant)).toBe('403 grant_full')
  expect(await servingVerdict(node, node.address)).toBe('Approved')
  await node.state('198.51.100.250')
  await succeeded(adopt(node.name, grant))
  expect(await servingVerdict(node, '198.51.100.250')).toBe('pending')

  const { eviction } = await cli.json(`grant revoke ${grant.name} --evict-nodes --yes`)
  expect(eviction.nodes).toMatchObject([{ name: node.name }])
  expect((await node.asNode('POST', NODES, { metadata: { name: node.name } })).status).toBe(403)
})

test('a node that moves frees its old place, and only its new grant answers for it', async () => {
  const [leaked, capped, open] = [await rig.grant({ maxNodes: 1 }), await rig.grant({ maxNodes: 1 }), await rig.grant()]
  const name = await joined(leaked)
  await admin('POST', `/grants/${leaked.name}/revoke`)

  expect(await cli.out(`node adopt ${name} --grant ${capped.name} --yes`)).toMatch(
    new RegExp(`^Adopted 1 node.*${name} +${leaked.name}`, 's'),
  )
  expect(await ask(capped)).toBe('403 grant_full')
  expect(await admin('POST', `/grants/${leaked.name}/revoke-and-evict`)).toMatchObject({
    revocation: { stillTrusted: [] },
    eviction: { nodes: [], skipped: [] },
  })
  await succeeded(adopt(name, open))
  await joined(capped)
  expect((await api('GET', `${NODES}/${name}`)).metadata.labels['kubejoin.internal/grant']).toBe(open.name)
  expect((await rig.service.sweep()).errors).toEqual([])
  expect((await preview(rig, `/grants/${open.name}/revoke`)).stillTrusted).toMatchObject([
    { nodeName: name, registered: true },
  ])
})

test("the manual's example adopts two nodes", async () => {
  const grant = await rig.grant({}, 'workers')
  for (const name of ['old1', 'old2']) await addNode(name)
  for (const line of examplesOf('nodes', 'Adopting')[0].trim().split('\n')) await cli.ok(line.replace('kubejoin ', ''))
  expect(await rig.joins(grant)).toHaveLength(2)
})

test("a moved node's old pass and key no longer reach its record", async () => {
  const [from, to] = [await rig.grant({ maxNodes: 1 }), await rig.grant({ maxNodes: 1 })]
  const machine = rig.service.machine(from.pass)
  await machine.join()
  await succeeded(adopt(machine.held.name, to))
  expect([codeOf(await machine.requestToken()), codeOf(await machine.progress({ failure: 'x' }))]).toEqual(
    Array(2).fill('403 join_revoked'),
  )
  expect([(await rig.claims(from, 'place')).length, (await rig.claims(to, 'place')).length]).toEqual([0, 1])
})

test('several names are all checked before any is adopted', async () => {
  const [grant, single, pattern] = [
    await rig.grant({ maxNodes: 2 }),
    await rig.grant({ singleUse: true }),
    await rig.grant({ nodeNamePattern: 'gpu-*' }),
  ]
  const [a, b, c] = [await addNode(), await addNode(), await addNode()]
  const master = await addNode('master', { 'node-role.kubernetes.io/control-plane': '' })
  const long = await addNode(`${'a'.repeat(60)}.example.com`)
  await admin('POST', '/nodes/barred/evict')
  const refused = (names, { name } = grant) => cli.refused(`node adopt ${names} --grant ${name} --yes`)

  expect(await refused(`${a} ${master}`)).toContain('belongs to the control plane')
  expect(await refused(`${a} nosuch`)).toContain('no Node "nosuch"')
  expect(await refused(`${a} barred`)).toContain('node readmit barred')
  expect(await refused(`${a} ${long}`)).toContain('63 characters')
  expect(await refused(`${a} ${b} ${c}`)).toContain('2 free places, and these nodes need 3')
  expect(await refused(a, single)).toContain('one machine')
  expect(await refused(a, pattern)).toContain('gpu-*')
  expect((await cli.attempt(`node adopt ${a} --grant ${grant.name}`)).status).toBe(2)
  expect(await cli.out(`node adopt ${a} ${b} --grant ${grant.name} --dry-run`)).toContain('This will adopt 2 nodes')
  expect(await rig.joins(grant)).toEqual([])

  for (const _ of ['once', 'again']) await cli.ok(`node adopt ${a} ${b} ${a} --grant ${grant.name} --yes`)
  expect(await rig.claims(grant, 'place')).toHaveLength(2)
})

test('an adoption that loses the last place, or meets a revocation, leaves the node as it was', async () => {
  const home = await rig.grant({ maxNodes: 1 })
  const [bare, member] = [await addNode(), await joined(home)]
  for (const name of [bare, member])
    for (const [meanwhile, code] of [
      [joined, '403 grant_full'],
      [(grant) => admin('POST', `/grants/${grant.name}/revoke`), '403 grant_revoked'],
    ] as const) {
      const grant = await rig.grant({ maxNodes: 1 })
      const service = rig.instance()
      service.once('before', /^(POST|PUT) .*nodejoins/, () => meanwhile(grant))
      expect(codeOf(await adopt(name, grant, {}, service))).toBe(code)
      expect((await rig.joins(grant)).map(({ spec }) => spec.nodeName)).not.toContain(name)
    }
  expect((await admin('GET', `/joins/${member}`)).adopted).toBeUndefined()
  expect(await ask(home)).toBe('403 grant_full')
  await succeeded(adopt(bare, await rig.grant()))
})

test('an adoption that is cut short at any write is finished by repeating it', async () => {
  for (let failing = 1, isCut = true; isCut && failing < 20; failing++) {
    const [from, to] = [await rig.grant({ maxNodes: 1 }), await rig.grant({ maxNodes: 1 })]
    const name = await addNode()
    await succeeded(adopt(name, from))
    const service = rig.instance()
    let writes = 0
    service.between = (call, proceed) =>
      call.method !== 'GET' && !call.path.includes('reviews') && ++writes >= failing
        ? new Response('{"message":"etcd is down"}', { status: 500 })
        : proceed()
    isCut = (await adopt(name, to, {}, service)).status !== 200
    await succeeded(adopt(name, to))
    expect([(await rig.claims(from, 'place')).length, (await rig.claims(to, 'place')).length]).toEqual([0, 1])
  }
})

test('deadNodes spares an adopted node until the admin says that it applies', async () => {
  await rig.reset()
  const grant = await rig.grant({ deadNodes: { action: 'remove', after: '1m' } })
  const [name, alive] = [await addNode(), await joined(grant)]
  await succeeded(adopt(name, grant))
  await setReady(alive, 'True')
  await setReady(name, 'Unknown')
  rig.clock.ahead = 10 * MINUTE

  expect(await rig.service.sweep()).toMatchObject({ nodesRemoved: 0, nodesHeld: 0, errors: [] })
  expect(await ask(grant, name)).toBe('409 name_taken')
  await cli.ok(`node adopt ${name} --grant ${grant.name} --dead-nodes --yes`)
  expect(await rig.service.sweep()).toMatchObject({ nodesRemoved: 1 })
  expect((await rig.plane.api('GET', `${NODES}/${name}`)).status).toBe(404)
})
