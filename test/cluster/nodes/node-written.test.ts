// A joined machine writes its own Node. Nothing that it writes there may protect it, or mislead kubejoin.
import { afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { MOST_KEYS } from '../../../src/cluster/lists.ts'
import { microk8sTokens } from '../../../src/distributions/microk8s/tokens.ts'
import { detectDistribution } from '../../../src/distributions/target.ts'
import { checkNodeRestriction } from '../../../src/doctor/checks/node-restriction.ts'
import { applyObject, deleteObject } from '../../../src/install/objects.ts'
import { addWorkers } from '../../../src/joins/worker-list.ts'
import { confine } from '../../../src/manifests/builders.ts'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded, waitFor } from '../../lab/index.ts'
import { CSRS, codeOf, inDays, useRig } from '../rig.ts'
import { joined, NODES, stranger } from './credentials.ts'

const MICROK8S = { 'node.kubernetes.io/microk8s-controlplane': 'x', 'microk8s.io/cluster': 'true' }

// As on MicroK8s, no NodeRestriction plugin limits what a kubelet writes on its Node.
const rig = useRig({ apiServerFlags: ['--disable-admission-plugins=NodeRestriction'] })
let cli: ReturnType<typeof commandLine>
beforeAll(() => {
  cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
})
afterEach(() => rig.reset())

const nodeNames = async () => (await rig.list(NODES)).map(({ metadata }) => metadata.name)
const readyAt = (address) => ({
  conditions: [{ type: 'Ready', status: 'True' }],
  addresses: [{ type: 'InternalIP', address }],
})

/** A worker that registers with MicroK8s's control-plane label. */
async function impostor(name, spec = {}) {
  const grant = await rig.grant(spec)
  const machine = rig.service.machine(grant.pass, name)
  await machine.obtainCertificate()
  const node = { metadata: { name, labels: MICROK8S }, status: readyAt('192.0.2.66') }
  await succeeded(machine.asNode('POST', NODES, node))
  await machine.reach('joined')
  return { grant, machine, node }
}

test("a worker with MicroK8s's control-plane label is labelled and evicted like any other", async () => {
  const labels = { 'node-role.kubernetes.io/worker': '' }
  const { grant, machine, node } = await impostor('sly', { labels })
  expect((await rig.list(NODES))[0].metadata.labels).toMatchObject(labels)
  const { eviction } = await cli.json(`grant revoke ${grant.name} --evict-nodes --yes`)
  expect(eviction).toMatchObject({ nodes: [{ name: 'sly' }], skipped: [] })
  expect([await nodeNames(), (await machine.asNode('POST', NODES, node)).status]).toEqual([[], 403])

  const controlPlane = { name: 'cp', labels: { 'node-role.kubernetes.io/control-plane': '' } }
  for (const metadata of [controlPlane, { ...node.metadata, name: 'pasted' }])
    await succeeded(rig.plane.api('POST', NODES, { metadata }))
  await succeeded(rig.instance().admin('POST', '/nodes/pasted/evict'))
  expect(await nodeNames()).toEqual(['cp'])
})

test('a worker cannot make its cluster pass for MicroK8s, even as its only Node', async () => {
  await impostor('first')
  expect((await detectDistribution(rig.instance().cluster)).name).toBe('kubeadm')
})

test('a kubelet can add neither a finalizer nor a control-plane role, and may keep those that it has', async () => {
  const machine = rig.service.machine((await rig.grant()).pass, 'clingy')
  await machine.obtainCertificate()
  const additions = [{ finalizers: ['example.com/hold'] }, { labels: { 'node-role.kubernetes.io/etcd': '' } }]
  const refused = { status: 403, body: { message: expect.stringContaining('kubejoin-kubelets') } }
  for (const metadata of additions)
    expect(await machine.asNode('POST', NODES, { metadata: { name: 'clingy', ...metadata } })).toMatchObject(refused)
  await succeeded(machine.asNode('POST', NODES, { metadata: { name: 'clingy' } }))
  for (const metadata of additions)
    for (const path of [`${NODES}/clingy`, `${NODES}/clingy/status`])
      expect(await machine.asNode('PATCH', path, { metadata })).toMatchObject(refused)

  await succeeded(rig.plane.api('PATCH', `${NODES}/clingy`, { metadata: Object.assign({}, ...additions) }))
  await succeeded(machine.asNode('PATCH', `${NODES}/clingy/status`, { status: readyAt('192.0.2.21') }))
  await succeeded(rig.plane.api('PATCH', `${NODES}/clingy`, { metadata: { finalizers: null } }))
})

describe('a node that kubejoin did not join', () => {
  // Canonical Kubernetes patches the kubelet and NodeRestriction, so that a kubelet may register with this label.
  const OWN_MARKS = { labels: { 'node-role.kubernetes.io/control-plane': '' }, finalizers: ['example.com/hold'] }
  const WORKERS = '/api/v1/namespaces/kubejoin/secrets/kubejoin-workers'
  const tryMarks = async ({ name, call }) =>
    (await call('POST', `${NODES}?dryRun=All`, { metadata: { name, ...OWN_MARKS } })).status

  test('registers, reports and renews as it likes, beside one that kubejoin did join', async () => {
    const [ours, other] = [await joined(rig, await rig.grant()), await stranger(rig.plane, 'canonical')]
    expect([await tryMarks(other), await tryMarks(ours)]).toEqual([201, 403])
    await succeeded(other.register())
    await succeeded(other.call('PATCH', `${NODES}/canonical/status?dryRun=All`, { metadata: OWN_MARKS }))
    const labelled = { labels: { a: 'b' }, annotations: { c: 'd' } }
    expect([await other.askToRenew(labelled, 50_000), await ours.askToRenew(labelled)]).toEqual([201, 403])
    // A request for an ML-DSA-87 key takes about 13,500 characters in base64.
    expect([await ours.askToRenew({}, 9700), await ours.askToRenew({}, 50_000)]).toEqual([201, 403])
  })

  test('is still told from a worker once the list is long, and admission copies few keys of it', async () => {
    const ours = await joined(rig, await rig.grant(), 'rack-10')
    const add = (from, count, length = 0) =>
      addWorkers(
        rig.service.cluster,
        Array.from({ length: count }, (_, index) => `n${from + index}`.padEnd(length, 'x')),
      )
    const keys = async () => Object.keys((await succeeded(rig.plane.api('GET', WORKERS))).data ?? {})
    for (let from = 0; from < 1000; from += 50) await add(from, 50)
    expect((await keys()).length).toBeLessThanOrEqual(MOST_KEYS)
    expect(await keys()).not.toContain(ours.name)
    await expect.poll(async () => tryMarks(await stranger(rig.plane, 'n999'))).toBe(403)
    const others = await Promise.all(['rack-1', 'ack-10'].map((name) => stranger(rig.plane, name)))
    expect(await Promise.all([ours, ...others].map(tryMarks))).toEqual([403, 201, 201])

    // These are more than an annotation holds.
    await add(1000, 5000, 63)
    const late = await joined(rig, await rig.grant())
    const last = await stranger(rig.plane, 'n5999'.padEnd(63, 'x'))
    await expect.poll(() => Promise.all([ours, late, last, ...others].map(tryMarks))).toEqual([403, 403, 403, 201, 201])
    await rig.service.sweep()
    await expect.poll(() => Promise.all([ours, late, last].map(tryMarks))).toEqual([403, 403, 201])
  })

  test('is not mistaken for a worker that joins while a sweep drops its name', async () => {
    await addWorkers(rig.service.cluster, ['returning'])
    const grant = await rig.grant()
    const sweeper = rig.instance()
    let worker
    sweeper.once('before', /^PATCH .*kubejoin-workers/, async () => {
      worker = await joined(rig, grant, 'returning')
    })
    await sweeper.sweep()
    await addWorkers(rig.service.cluster, ['afterwards'])
    await expect.poll(async () => tryMarks(await stranger(rig.plane, 'afterwards'))).toBe(403)
    expect(await tryMarks(worker)).toBe(403)
  })

  test('may take a name that a failed join wanted', async () => {
    const machine = rig.service.machine((await rig.grant()).pass, 'wanted')
    await succeeded(machine.requestToken())
    await succeeded(machine.progress({ failure: 'no kubelet' }))
    expect(await tryMarks(await stranger(rig.plane, 'wanted'))).toBe(201)
  })

  test.each([
    ['node remove', (name) => succeeded(rig.service.admin('POST', `/nodes/${name}/remove`))],
    [
      'kubectl and a sweep',
      (name) => rig.plane.api('DELETE', `${NODES}/${name}`).then(rig.service.sweep).then(rig.service.sweep),
    ],
  ])('may take the name of a worker that went by %s, whose own certificates stay limited', async (_, remove) => {
    const worker = await joined(rig, await rig.grant())
    const renewed = await worker.renew()
    await remove(worker.name)
    const other = await stranger(rig.plane, worker.name)
    await expect.poll(() => tryMarks(other)).toBe(201)
    expect([await tryMarks(worker), await tryMarks(renewed)]).toEqual([403, 403])
  })

  test.each([
    ['install', () => rig.reinstall()],
    ['a sweep', () => rig.service.sweep()],
  ])('is told from the workers of an earlier release, which %s puts on the list', async (_, update) => {
    const worker = await joined(rig, await rig.grant())
    for (const path of [WORKERS, CSRS]) await succeeded(rig.plane.api('DELETE', path))
    const mark = async () =>
      (await worker.call('PATCH', `${NODES}/${worker.name}?dryRun=All`, { metadata: OWN_MARKS })).status
    await expect.poll(mark).toBe(200)
    await update()
    await expect.poll(mark).toBe(403)
  })
})

test("a certificate that a worker gets for another name is not refused along with the worker's own", async () => {
  const grant = await rig.grant()
  const old = await joined(rig, grant)
  const other = await old.renew('other')
  await succeeded(rig.service.admin('POST', `/nodes/${old.name}/replace`))
  await joined(rig, grant, old.name)
  await expect.poll(old.write).toBe(403)
  expect(await other.write()).toBe(201)
})

test('the doctor fails without NodeRestriction, names the fix, and leaves no Node', async () => {
  const { status, stdout } = await cli.attempt('doctor -o json')
  expect(status).not.toBe(0)
  expect(JSON.parse(stdout).findings.filter(({ check }) => check === 'node-restriction')).toMatchObject([
    { status: 'failed', fix: expect.stringContaining('--enable-admission-plugins') },
  ])
  expect(await nodeNames()).toEqual([])
  expect(await rig.findings('node-restriction')).toMatchObject([{ status: 'unchecked' }])
})

test('the doctor says that it cannot tell when something else refuses its test of NodeRestriction', async () => {
  const validations = [{ expression: 'false', message: 'no new nodes' }]
  const theirs = confine(
    { name: 'all', expression: 'true' },
    { name: 'theirs', resources: ['nodes'], operations: ['CREATE'], validations },
  )
  const probe = async () => (await rig.plane.api('POST', `${NODES}?dryRun=All`, { metadata: { name: 'probe' } })).status
  for (const manifest of theirs) await applyObject(rig.asAdmin(), manifest)
  onTestFinished(async () => {
    for (const manifest of theirs) await deleteObject(rig.asAdmin(), manifest)
    await waitFor('the policy to go', async () => (await probe()) === 201)
  })
  await expect.poll(probe).toBe(403)
  expect(await checkNodeRestriction({ cluster: rig.asAdmin() } as any)).toMatchObject({
    status: 'unchecked',
    detail: expect.stringContaining('no new nodes'),
  })
})

test('the doctor says that it cannot tell when a proxy drops the headers that make it a node', async () => {
  const admin = rig.asAdmin()
  const cluster = { ...admin, call: (call) => admin.call({ ...call, headers: undefined }) }
  expect(await checkNodeRestriction({ cluster } as any)).toMatchObject({
    status: 'unchecked',
    detail: expect.stringContaining('did not take this caller for a node'),
  })
})

test('a node cannot free its place early by saying that it died long ago', async () => {
  const grant = await rig.grant({ maxNodes: 1, deadNodes: { action: 'remove', after: '15m' } })
  const machine = rig.service.machine(grant.pass, 'possum')
  await machine.join()
  const conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: inDays(-1) }]
  await succeeded(machine.asNode('PATCH', `${NODES}/possum/status`, { status: { conditions } }))
  expect((await rig.service.sweep()).nodesRemoved).toBe(0)
  expect(codeOf(await rig.service.machine(grant.pass).requestToken())).toBe('403 grant_full')
})

describe('on MicroK8s', () => {
  /** Joins impostors while the lab can still mint for them, and then sets the distribution. */
  async function becomeMicrok8s(...names) {
    for (const name of names) await impostor(name)
    onTestFinished(() => rig.reinstall({ distribution: '' }))
    await rig.reinstall({ distribution: 'microk8s' })
    return rig.instance()
  }

  test('the impostor is never handed a token and can be evicted, and a real control-plane Node cannot', async () => {
    const service = await becomeMicrok8s('a-sly')
    const real = { metadata: { name: 'real', labels: MICROK8S }, status: readyAt('192.0.2.10') }
    await succeeded(rig.plane.api('POST', NODES, real))

    const token = { id: 'aaaaaa', secret: 'b'.repeat(26), expiresAt: inDays(0.01), groups: [] }
    const cutShort = new Error('the pod was asked for')
    let pod
    service.once('before', /^POST .*\/pods/, ({ body }) => {
      pod = body
      throw cutShort
    })
    await expect
      .poll(() => microk8sTokens.put(service.cluster, token as any).catch(() => pod?.spec.nodeName))
      .toBe('real')

    expect(codeOf(await service.admin('POST', '/nodes/real/evict'))).toBe('409 conflict')
    expect(await succeeded(service.admin('POST', '/nodes/a-sly/evict'))).toMatchObject({ complete: true })
    expect(await nodeNames()).toEqual(['real'])
    expect((await cli.attempt('doctor')).stdout).toMatch(/FAILED +node-restriction.*\/var\/snap\/microk8s/s)
  })

  test("the API server's own host stays protected, even if a pass once had its name", async () => {
    const [lease] = await rig.list(
      '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases',
      'apiserver.kubernetes.io/identity=kube-apiserver',
    )
    const host = lease.metadata.labels['kubernetes.io/hostname'].toLowerCase()
    await becomeMicrok8s(host)
    const asService = (method, path) => rig.plane.api(method, path, undefined, { token: rig.tokens.service })
    await expect
      .poll(async () => (await asService('DELETE', `${NODES}/${host}?dryRun=All`)).body.message)
      .toContain('kubejoin-microk8s-nodes')
    expect(codeOf(await rig.instance().admin('POST', `/nodes/${host}/evict`))).toBe('409 conflict')
    expect(await cli.refused(`node evict ${host} --yes`)).toContain('belongs to the control plane')
  })
})
