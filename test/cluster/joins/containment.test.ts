// What a machine can do with a pass, a token or a certificate, when it does not behave as the script would.
import { X509Certificate } from 'node:crypto'
import pLimit from 'p-limit'
import { describe, expect, test } from 'vitest'
import { untilComplete } from '../../../src/api/client.ts'
import { certificateRequest, simulatedMachine, succeeded, waitFor } from '../../lab/index.ts'
import { CSRS, codeOf, idOf, OURS, unique, useRig } from '../rig.ts'

const rig = useRig()
const NODES = '/api/v1/nodes'
const MINUTE = 60_000
const DAY = 24 * 60 * MINUTE
const CONTROL_PLANE = { 'node-role.kubernetes.io/control-plane': '' }
const KUBELET = {
  usages: ['digital signature', 'client auth'],
  signerName: 'kubernetes.io/kube-apiserver-client-kubelet',
}

const admin = (method, path, body?) => succeeded(rig.service.admin(method, path, body))
const show = (machine) => admin('GET', `/joins/${machine.held.name}`)
const revoke = (grant) => admin('POST', `/grants/${grant.name}/revoke`)
const evict = (grant, body = {}) => admin('POST', `/grants/${grant.name}/evict-nodes`, body)
const namesOf = (items) => items.map(({ name }) => name)
const verdict = async (name) => (await rig.plane.api('GET', `${CSRS}/${name}`)).body.status.conditions?.[0].type
const decided = (machine, name) => waitFor('a verdict', async () => (await machine.progress()) && verdict(name))
const csrsOf = async ({ held }) => (await rig.list(CSRS)).filter(({ spec }) => spec.username.endsWith(idOf(held.token)))
const register = (machine, labels?) => machine.asNode('POST', NODES, { metadata: { name: machine.held.name, labels } })
const addNode = (name, labels?) => succeeded(rig.plane.api('POST', NODES, { metadata: { name, labels } }))
const dropNode = (name) => succeeded(rig.plane.api('DELETE', `${NODES}/${name}`))
const ask = async (grant, name?) => codeOf(await rig.service.machine(grant.pass, name).requestToken())
const labelsOf = async (name) => (await succeeded(rig.plane.api('GET', `${NODES}/${name}`))).metadata.labels ?? {}

async function joined(grant, name?) {
  const machine = rig.service.machine(grant.pass, name)
  await machine.join()
  return machine
}

async function certified(grant, name?) {
  const machine = rig.service.machine(grant.pass, name)
  await machine.obtainCertificate()
  return machine
}

describe('one approval certifies one key', () => {
  test('of five keys from one token, one gets a certificate, and that one joins', async () => {
    const machine = await certified(await rig.grant({ singleUse: true }))
    const first = { ...machine.held }
    const others = []
    for (let count = 0; count < 4; count++) others.push(await machine.fileCsr())
    for (const name of others) expect(await decided(machine, name)).toBe('Denied')
    Object.assign(machine.held, first)
    await machine.register()
    await machine.reach('joined')
    expect((await show(machine)).certificates).toMatchObject([{ csr: first.csr }])
  })

  test('two keys that are polled for at once, on two instances, get one certificate', async () => {
    const { pass } = await rig.grant()
    const twins = [rig.service, rig.instance()].map((one) => one.machine(pass, 'twin', 'd'.repeat(64)))
    for (const twin of twins) await succeeded(twin.requestToken())
    const verdicts = await Promise.all(twins.map(async (twin) => decided(twin, await twin.fileCsr())))
    expect(verdicts.sort()).toEqual(['Approved', 'Denied'])
  })

  test('a machine that lost its key finishes after a new approval, and both certificates are recorded', async () => {
    const machine = rig.service.machine((await rig.grant({ singleUse: true, approval: 'manual' })).pass)
    const approve = async () => {
      const { status, body } = await machine.requestToken()
      expect(status).toBe(202)
      await admin('POST', `/joins/${body.id}/approve`, { code: body.code })
      return body.code
    }
    const firstCode = await approve()
    const lost = await machine.obtainCertificate()
    expect(await decided(machine, await machine.fileCsr())).toBe('Denied')
    expect((await machine.progress()).body.state).toBe('approved')
    rig.clock.ahead = 2 * MINUTE
    expect((await machine.progress()).body.state).toBe('expired')
    expect(await approve()).not.toBe(firstCode)
    await machine.join()
    const serials = [lost, machine.held.cert].map((pem) => new X509Certificate(pem).serialNumber.toLowerCase())
    expect((await show(machine)).certificates.map(({ serial }) => serial)).toEqual(serials)
  })

  test('reporting a failure does not get a single use a second key while the first may register', async () => {
    const machine = await certified(await rig.grant({ singleUse: true }))
    await machine.progress({ failure: 'give me another' })
    expect((await machine.requestToken()).status).toBe(202)
    rig.clock.ahead = 2 * MINUTE
    await machine.join()
  })
})

describe("a token's CSRs", () => {
  const huge = 'x'.repeat(200_000)
  const fields = { 'f:metadata': { 'f:annotations': { [`f:${huge}`]: {} } } }
  const entry = {
    manager: 'm',
    operation: 'Update',
    apiVersion: 'certificates.k8s.io/v1',
    fieldsType: 'FieldsV1',
    fieldsV1: fields,
  }

  test('are refused unless they are as small as a kubelet makes them, and for its signer', async () => {
    const machine = rig.service.machine((await rig.grant()).pass)
    await machine.obtainCertificate()
    const { request } = await certificateRequest(machine.held.name)
    const file = async (as, metadata, spec?) =>
      (
        await as('POST', CSRS, {
          metadata: { generateName: 'c-', ...metadata },
          spec: { request, ...KUBELET, ...spec },
        })
      ).status
    for (const as of [machine.asToken, machine.asNode]) {
      const statuses = [
        await file(as, { annotations: { a: huge } }),
        await file(as, { labels: { 'kubejoin.internal/decision': 'approved' } }),
        await file(as, { finalizers: ['example.com/stay'] }),
        await file(as, { name: huge.slice(0, 2000) }),
        await file(as, { managedFields: [entry] }),
        await file(as, {}, { request: btoa(`${huge}\n${atob(request)}`) }),
      ]
      expect([statuses, await file(as, {})]).toEqual([Array(6).fill(403), 201])
    }
    expect(await file(machine.asToken, {}, { signerName: 'kubernetes.io/kube-apiserver-client' })).toBe(403)
  })

  test("a flood is stopped by another machine's poll, and cleared away by the sweep", async () => {
    const flooder = rig.service.machine((await rig.grant()).pass)
    await flooder.requestToken()
    await flooder.fileCsr()
    const { request } = await certificateRequest(flooder.held.name)
    await pLimit(8).map(Array(59).keys(), () =>
      succeeded(flooder.asToken('POST', CSRS, { metadata: { generateName: 'f-' }, spec: { request, ...KUBELET } })),
    )
    const service = rig.instance()
    await service.machine((await rig.grant()).pass).join()
    expect(await show(flooder)).toMatchObject({
      state: 'failed',
      trusted: false,
      token: { deletedAt: expect.any(String) },
    })
    expect(service.calls.filter((call) => call.includes(`${CSRS}/f-`))).toEqual([])

    await rig.service.sweep()
    const left = await csrsOf(flooder)
    expect(left.map(({ status }) => status.conditions[0].type)).toEqual(Array(8).fill('Denied'))
  })

  test("those of a join's earlier token are denied, and the service can delete nobody else's", async () => {
    const machine = rig.service.machine((await rig.grant()).pass)
    await machine.requestToken()
    const earlier = await machine.fileCsr()
    await machine.progress({ failure: 'start again' })
    await machine.join()
    await rig.service.sweep()
    expect(await verdict(earlier)).toBe('Denied')
    const { request } = await certificateRequest(machine.held.name)
    const renewal = await succeeded(
      machine.asNode('POST', CSRS, { metadata: { generateName: 'r-' }, spec: { request, ...KUBELET } }),
    )
    const { status } = await rig.plane.api('DELETE', `${CSRS}/${renewal.metadata.name}`, undefined, {
      token: rig.tokens.service,
    })
    expect(status).toBe(403)
  })
})

describe('names', () => {
  test('a pattern that the admin reserves is refused, for good', async () => {
    await rig.reinstall({ reservedNames: 'etcd-?,master-*' })
    const grant = await rig.grant()
    const service = rig.instance()
    expect((await service.machine(grant.pass, 'master-7').requestToken()).body).toMatchObject({
      code: 'name_taken',
      final: true,
      detail: expect.stringContaining('master-*'),
    })
    expect((await service.machine(grant.pass, 'etcd-12').requestToken()).status).toBe(200)
    await expect(rig.reinstall({ reservedNames: 'CP_*' })).rejects.toThrow('as in cp-*')
    await rig.reinstall({ reservedNames: '' })
  })

  test("a control-plane Node's name stays reserved for 30 days after it is deleted, or until an admin frees it", async () => {
    const grant = await rig.grant()
    for (const [name, notice] of [
      ['cp-a', () => rig.service.sweep()],
      ['cp-b', () => rig.reinstall()],
      ['cp-c', () => ask(grant, 'cp-c')],
    ] as const) {
      await addNode(name, CONTROL_PLANE)
      await notice()
      await dropNode(name)
      expect(await ask(grant, name)).toBe('409 name_taken')
    }
    await admin('POST', '/nodes/cp-a/remove')
    await joined(grant, 'cp-a')
    rig.clock.ahead = 31 * DAY
    await joined(grant, 'cp-b')
  })

  test('a control-plane Node that appears under a certified name is not adopted, and the admin is told three ways', async () => {
    const grant = await rig.grant({ labels: { 'node-role.kubernetes.io/worker': '' } })
    const squatter = await certified(grant, 'cp-2')
    await addNode('cp-2', CONTROL_PLANE)
    await rig.service.sweep()
    expect((await squatter.progress()).body.state).toBe('failed')
    expect(await labelsOf('cp-2')).toEqual(CONTROL_PLANE)
    expect((await rig.events('NameClash')).map(({ message }) => message)).toEqual([expect.stringContaining('"cp-2"')])
    expect(await rig.findings('name-clashes')).toMatchObject([
      { status: 'failed', detail: expect.stringContaining('"cp-2"') },
    ])
    expect((await revoke(grant)).clashes).toMatchObject([{ nodeName: 'cp-2' }])
    expect(await evict(grant)).toMatchObject({ nodes: [], skipped: [{ name: 'cp-2' }] })

    await dropNode('cp-2')
    await rig.service.sweep()
    expect(await rig.findings('name-clashes')).toMatchObject([{ status: 'ok' }])
    expect(namesOf((await evict(grant)).nodes)).toEqual(['cp-2'])
  })

  test("a worker that came by other means does not get the grant's labels, and is not evicted unasked", async () => {
    const grant = await rig.grant({ labels: { 'node-role.kubernetes.io/worker': '' } })
    const squatter = await certified(grant)
    const { name } = squatter.held
    const classic = simulatedMachine({ server: rig.plane.server, name } as any)
    Object.assign(classic.held, { token: (await admin('POST', '/tokens', {})).token, ca: rig.plane.ca })
    await classic.fileCsr()
    await classic.waitForCertificate()
    await classic.register()
    expect((await squatter.progress()).body).toMatchObject({
      state: 'failed',
      detail: expect.stringContaining('system:bootstrap:'),
    })
    expect(await labelsOf(name)).toEqual({ 'kubernetes.io/hostname': name })
    expect(namesOf((await evict(grant)).skipped)).toEqual([name])
    await admin('POST', `/nodes/${name}/evict`)
  })

  test('a Node that appears long after its join ended is adopted only if its machine calls', async () => {
    const grant = await rig.grant({ labels: { 'node-role.kubernetes.io/worker': '' } })
    const machine = await certified(grant)
    await machine.progress({ failure: 'power cut' })
    const status = { token: { deletedAt: new Date(Date.now() - DAY).toISOString() } }
    await succeeded(rig.plane.api('PATCH', `${OURS}/nodejoins/${(await show(machine)).id}`, { status }))
    await machine.register()
    await rig.service.sweep()
    expect(await show(machine)).toMatchObject({ state: 'failed', clash: { doubtful: true } })
    expect(namesOf((await evict(grant, { dryRun: true })).nodes)).toEqual([machine.held.name])
    await machine.reach('joined')
    expect(await labelsOf(machine.held.name)).toHaveProperty(['node-role.kubernetes.io/worker'])
  })
})

describe('every trusted machine is found', () => {
  test('after it registers again: it counts against maxNodes, keeps its record, and is evicted', async () => {
    const grant = await rig.grant({ maxNodes: 2 })
    const [back, other] = [await joined(grant), await joined(grant)]
    await dropNode(back.held.name)
    await rig.service.sweep()
    const third = await joined(grant)
    await succeeded(register(back))
    rig.clock.ahead = 40 * DAY
    await rig.service.sweep()
    expect(await show(back)).toMatchObject({ state: 'joined', trusted: true })
    await dropNode(other.held.name)
    expect(await ask(grant)).toBe('403 grant_full')
    await dropNode(third.held.name)
    await joined(grant)
    expect(await ask(grant)).toBe('403 grant_full')
    expect(namesOf((await evict(grant)).nodes)).toContain(back.held.name)
  })

  test('with no sweep in between, by the revocation and by the eviction', async () => {
    for (const find of [
      async (grant) => (await revoke(grant)).stillTrusted.map(({ nodeName }) => nodeName),
      async (grant) => namesOf((await evict(grant)).nodes),
    ]) {
      const grant = await rig.grant()
      const machine = await joined(grant)
      await admin('POST', `/nodes/${machine.held.name}/remove`)
      await succeeded(register(machine))
      expect(await find(grant)).toEqual([machine.held.name])
    }
  })

  test('after its grant is deleted and applied again', async () => {
    const first = await rig.grant({ maxNodes: 2 })
    const old = await joined(first)
    await succeeded(rig.plane.api('DELETE', `${OURS}/joingrants/${first.name}`))
    const grant = await rig.grant({ maxNodes: 2 }, first.name)
    const fresh = await joined(grant)
    expect(await ask(grant)).toBe('403 grant_full')
    await rig.service.sweep()
    expect(await ask(grant)).toBe('403 grant_full')
    const names = [old.held.name, fresh.held.name].sort()
    expect((await revoke(grant)).stillTrusted.map(({ nodeName }) => nodeName)).toEqual(names)
    expect(namesOf((await evict(grant)).nodes)).toEqual(names)
  })

  test("after etcd is restored from before its join, by its Node's label, which cannot hide a recorded machine", async () => {
    const [grant, decoy] = [await rig.grant({ maxNodes: 2 }), await rig.grant()]
    const [lost, liar] = [await joined(grant), await joined(grant)]
    await succeeded(rig.plane.api('DELETE', `${OURS}/nodejoins/${(await show(lost)).id}`))
    await dropNode(lost.held.name)
    await succeeded(register(lost, { 'kubejoin.internal/grant': grant.name }))
    await succeeded(
      liar.asNode('PATCH', `${NODES}/${liar.held.name}`, {
        metadata: { labels: { 'kubejoin.internal/grant': decoy.name } },
      }),
    )
    await rig.service.sweep()
    expect(await ask(grant)).toBe('403 grant_full')
    expect((await evict(decoy)).nodes).toEqual([])
    expect(namesOf((await evict(grant)).nodes)).toEqual([lost.held.name, liar.held.name].sort())
  })
})

describe('a machine that took a certificate and vanished', () => {
  test('is evicted under deadNodes remove, which frees its place', async () => {
    const grant = await rig.grant({ maxNodes: 1, deadNodes: { action: 'remove', after: '30m' } })
    const machine = await certified(grant)
    rig.clock.ahead = 20 * MINUTE
    await rig.service.sweep()
    expect(await ask(grant)).toBe('403 grant_full')
    rig.clock.ahead = 31 * MINUTE
    expect(await rig.service.sweep()).toMatchObject({ nodesRemoved: 1, errors: [] })
    await joined(grant)
    expect((await register(machine)).status).toBe(403)
  })

  test('makes way for a namesake under deadNodes replace', async () => {
    const grant = await rig.grant({ maxNodes: 1, deadNodes: { action: 'replace', after: '30m' } })
    const { held } = await certified(grant)
    expect(await ask(grant, held.name)).toBe('409 name_taken')
    rig.clock.ahead = 31 * MINUTE
    await joined(grant, held.name)
  })

  test('leaves a record, and 200 in an hour stop both tokens and admissions', async () => {
    const grant = await rig.grant()
    const last = await certified(grant)
    const [{ metadata, spec, status }] = await rig.joins(grant)
    const stalled = { 'kubejoin.internal/standing': 'trusted', 'kubejoin.internal/state': 'failed' }
    await pLimit(8).map(Array(204).keys(), (number) =>
      succeeded(
        rig.plane.api('POST', `${OURS}/nodejoins`, {
          apiVersion: 'kubejoin.internal/v1alpha1',
          kind: 'NodeJoin',
          metadata: {
            name: unique('copy'),
            labels: { ...metadata.labels, ...stalled, 'kubejoin.internal/node': `spot-${number}` },
          },
          spec: { ...spec, nodeName: `spot-${number}` },
          status: { ...status, state: 'failed', token: undefined },
        }),
      ),
    )
    await last.progress({ failure: 'gone' })
    expect((await rig.service.machine(grant.pass).requestToken()).body.detail).toContain('never registered')
    const asked = { nodeName: unique('w'), machineKey: 'a'.repeat(64) }
    const early = await rig.service.api('POST', '/v1/admissions', asked, { token: grant.pass })
    expect(early.body.detail).toContain('never registered')
    rig.clock.ahead = 61 * MINUTE
    await joined(grant)

    await admin('PATCH', `/grants/${grant.name}`, { spec: { deadNodes: { action: 'remove', after: '1m' } } })
    for (let sweeps = 0; sweeps < 3; sweeps++) await rig.service.sweep()
    expect((await rig.joins(grant)).filter(({ status }) => status.trustedAt && !status.nodeUid)).toHaveLength(200)
    await joined(grant)
  })
})

test.each([
  [
    'its own poll',
    (machine) => waitFor('the poll to see it', async () => (await machine.progress()).body.state === 'failed'),
  ],
  ['the sweep', () => rig.service.sweep()],
  ['the eviction', () => {}],
])(
  "another approver's certificate for another name is noticed by %s, and that name is evicted",
  async (_by, notice) => {
    const [grant, strict] = [await rig.grant(), await rig.grant({ requirePinned: true })]
    const machine = rig.service.machine(grant.pass)
    expect((await machine.requestToken()).body.pinned).toBe(true)
    const [own, other] = [machine.held.name, unique('other')]
    await rig.plane.kubectl(['certificate', 'approve', await machine.fileCsr({ commonName: `system:node:${other}` })])
    await machine.waitForCertificate()
    const registerOther = () => machine.asNode('POST', NODES, { metadata: { name: other } })
    await succeeded(registerOther())
    await notice(machine)

    expect(namesOf((await evict(grant)).nodes)).toEqual([other, own])
    expect((await registerOther()).status).toBe(403)
    expect((await revoke(grant)).clashes).toMatchObject([{ nodeName: other }])
    expect(await ask(strict)).toBe('409 pinning_unavailable')
    expect(await rig.findings('other-approver')).toMatchObject([
      { status: 'failed', detail: expect.stringContaining(other) },
    ])
    await admin('POST', '/thaw')
    expect((await rig.service.machine(strict.pass).requestToken()).body.pinned).toBe(true)
  },
)

test("a finalizer that its controller takes off within moments does not fail a Node's removal", async () => {
  const grant = await rig.grant({ deadNodes: { action: 'remove', after: '1m' } })
  for (const remove of [
    async (name) => (await admin('POST', `/nodes/${name}/remove`)).complete,
    async (name) => (await rig.service.sweep()) && !(await admin('GET', `/joins/${name}`)).trusted,
  ]) {
    const { name } = (await joined(grant)).held
    const setFinalizers = (finalizers) => rig.plane.api('PATCH', `${NODES}/${name}`, { metadata: { finalizers } })
    await setFinalizers(['wrangler.cattle.io/node'])
    rig.clock.ahead = 2 * MINUTE
    rig.service.once('after', new RegExp(`^DELETE ${NODES}/${name}`), () =>
      rig.service.once('after', new RegExp(`^GET ${NODES}/${name}`), () => setFinalizers(null)),
    )
    expect(await remove(name)).toBe(true)
  }
})

describe('an eviction of a grant', () => {
  test('goes by when a machine got its certificate, and not by when its token was withdrawn', async () => {
    const grant = await rig.grant({ tokenTtl: '1h' })
    for (let count = 0; count < 3; count++) await certified(grant)
    rig.clock.ahead = 30 * MINUTE
    const recent = await certified(grant)
    const small = rig.instance({ batchSize: 2 })
    const call = (dryRun?) =>
      succeeded(small.admin('POST', `/grants/${grant.name}/revoke-and-evict`, { since: '10m', dryRun }))

    expect(namesOf((await call(true)).eviction.nodes)).toEqual([recent.held.name])
    expect(namesOf((await untilComplete(call)).eviction.nodes)).toEqual([recent.held.name])
  })

  test('finds a removed or readmitted machine until its certificate expires or another machine has its name', async () => {
    const grant = await rig.grant()
    const [gone, evicted, replaced] = [await joined(grant), await joined(grant), await joined(grant)]
    for (const { held } of [gone, replaced]) await admin('POST', `/nodes/${held.name}/remove`)
    await admin('POST', `/nodes/${evicted.held.name}/evict`)
    await joined(await rig.grant(), replaced.held.name)
    const keptAfter = async (days: number) => {
      rig.clock.ahead = days * DAY
      await rig.service.sweep()
      return (await rig.joins(grant)).map(({ spec }) => spec.nodeName).sort()
    }
    const names = [gone.held.name, evicted.held.name].sort()

    expect(await keptAfter(300)).toEqual(names)
    await admin('POST', `/nodes/${evicted.held.name}/readmit`)
    expect((await revoke(grant)).stillTrusted).toMatchObject(names.map((nodeName) => ({ nodeName, released: true })))
    expect(namesOf((await evict(grant, { includeReleased: true, dryRun: true })).nodes)).toEqual(names)
    expect(await keptAfter(370)).toEqual([])
  })
})

test('a reason that was not Unicode is refused in a query, as in a body', async () => {
  const { name } = await rig.grant()
  const reason = encodeURIComponent('fuite d\uFFFDtect\uFFFDe')
  expect(codeOf(await rig.service.admin('DELETE', `/grants/${name}?reason=${reason}`))).toBe('400 invalid_request')
  await admin('DELETE', `/grants/${name}?reason=${encodeURIComponent('fuite détectée')}`)
})
