import { describe, expect, test } from 'vitest'
import { applyObject, deleteObject } from '../../../src/install/objects.ts'
import { evictionPolicies } from '../../../src/manifests/eviction.ts'
import { certificateRequest, succeeded } from '../../lab/index.ts'
import { CSRS, codeOf, SECRETS, unique, useRig } from '../rig.ts'

const rig = useRig()
const NODES = '/api/v1/nodes'
const MINUTE = 60_000

const act = (verb, name, body = {}) => rig.service.admin('POST', `/nodes/${name}/${verb}`, body)
const exists = async (name) => (await rig.plane.api('GET', `${NODES}/${name}`)).status === 200
const register = (machine) => machine.asNode('POST', NODES, { metadata: { name: machine.held.name } })
const evicted = async () => (await succeeded(rig.service.admin('GET', '/evictions'))).items
const namesOf = (items) => items.map(({ name }) => name)

async function joined(grant, name?) {
  const machine = rig.service.machine(grant.pass, name)
  await machine.join()
  return { ...machine, name: machine.held.name }
}

async function renew(machine) {
  const { request } = await certificateRequest(machine.held.name)
  const spec = {
    request,
    usages: ['digital signature', 'client auth'],
    signerName: 'kubernetes.io/kube-apiserver-client-kubelet',
  }
  return machine.asNode('POST', CSRS, { metadata: { generateName: 'csr-' }, spec })
}

const setReady = (name, status, since = Date.now()) =>
  succeeded(
    rig.plane.api('PATCH', `${NODES}/${name}/status`, {
      status: { conditions: [{ type: 'Ready', status, lastTransitionTime: new Date(since).toISOString() }] },
    }),
  )

describe('evict', () => {
  test('with no list of evicted names, nodes register and renew', async () => {
    expect((await rig.plane.api('GET', '/api/v1/namespaces/kubejoin/secrets/kubejoin-evicted')).status).toBe(404)
    expect((await renew(await joined(await rig.grant()))).status).toBe(201)
  })

  test('another instance, which has just read the names, sees an eviction and a readmission at once', async () => {
    const { pass } = await rig.grant()
    const other = rig.instance()
    await succeeded(other.machine(pass).requestToken())
    await succeeded(act('evict', 'elsewhere'))
    expect(codeOf(await other.machine(pass, 'elsewhere').requestToken())).toBe('403 node_evicted')
    await succeeded(act('readmit', 'elsewhere'))
    await succeeded(other.machine(pass, 'elsewhere').requestToken())
  })

  test('an eviction that was cut off after it had listed the name reaches that instance when it is repeated', async () => {
    const { pass } = await rig.grant()
    const other = rig.instance()
    await succeeded(other.machine(pass).requestToken())
    rig.service.once('before', /^PUT .*kubejoin-state/, () => Promise.reject(new Error('cut off')))
    expect(codeOf(await act('evict', 'cut-off'))).toBe('503 cluster_unavailable')
    await succeeded(act('evict', 'cut-off'))
    expect(codeOf(await other.machine(pass, 'cut-off').requestToken())).toBe('403 node_evicted')
    await succeeded(act('readmit', 'cut-off'))
  })

  test('a name that is added with kubectl gets no token once the cached names have expired', async () => {
    const { pass } = await rig.grant()
    const other = rig.instance()
    await succeeded(other.machine(pass).requestToken())
    const data = { 'by-hand': '' }
    await succeeded(rig.plane.api('PATCH', '/api/v1/namespaces/kubejoin/secrets/kubejoin-evicted', { data }))
    const machine = other.machine(pass, 'by-hand')
    await expect
      .poll(async () => codeOf(await machine.requestToken()), { interval: 1000, timeout: 35_000 })
      .toBe('403 node_evicted')
    await succeeded(act('readmit', 'by-hand'))
  })

  test('a node can be evicted while the state is damaged', async () => {
    const { name } = await joined(await rig.grant())
    const path = '/api/v1/namespaces/kubejoin/secrets/kubejoin-state'
    const { data } = await succeeded(rig.plane.api('GET', path))
    await succeeded(rig.plane.api('PATCH', path, { data: { state: btoa('damaged') } }))
    const { body } = await act('evict', name)
    await succeeded(rig.plane.api('PATCH', path, { data }))
    expect([body.complete, await exists(name)]).toEqual([true, false])
    await succeeded(act('readmit', name))
  })

  test('keeps one node from registering, renewing and joining, until it is readmitted', async () => {
    const grant = await rig.grant({ maxNodes: 2 })
    const [bad, good] = [await joined(grant), await joined(grant)]
    expect((await act('evict', bad.name, { dryRun: true })).body).toMatchObject({
      dryRun: true,
      nodes: [{ name: bad.name, joins: [{ grant: grant.name }] }],
    })
    expect([await exists(bad.name), await evicted()]).toEqual([true, []])

    // As the Node is about to go, its certificate must be refused already.
    let atDeletion
    rig.service.once('before', /^DELETE \/api\/v1\/nodes/, async () => {
      atDeletion = await renew(bad)
    })
    expect((await act('evict', bad.name, { reason: 'stolen' })).body).toMatchObject({ complete: true, dryRun: false })
    expect([atDeletion.status, await exists(bad.name)]).toEqual([403, false])
    expect((await register(bad)).body.message).toContain('this node was evicted')
    expect(codeOf(await rig.service.machine(grant.pass, bad.name).requestToken())).toBe('403 node_evicted')
    expect((await renew(good)).status).toBe(201)
    await joined(grant)

    await succeeded(act('evict', bad.name, { reason: 'again' }))
    await rig.reinstall()
    expect(await evicted()).toEqual([
      {
        name: bad.name,
        evicted: { at: expect.any(String), by: 'system:serviceaccount:kubejoin:kubejoin-admin', reason: 'stolen' },
      },
    ])

    expect((await act('readmit', bad.name)).body).toMatchObject({ nodes: [{ name: bad.name }], warnings: [] })
    expect((await register(bad)).status).toBe(201)
    expect(namesOf((await act('readmit', bad.name)).body.skipped)).toEqual([bad.name])
  })

  test('the old certificate can do what the notes say: list Services, but write no Event', async () => {
    const old = await joined(await rig.grant())
    await succeeded(act('evict', old.name))
    expect((await old.asNode('GET', '/api/v1/services')).status).toBe(200)
    const event = { metadata: { name: 'still-here' }, involvedObject: { kind: 'Node', name: old.name } }
    expect((await old.asNode('POST', '/api/v1/namespaces/default/events', event)).status).toBe(403)
    expect((await old.asNode('GET', SECRETS)).status).toBe(403)
  })

  test('ends a join that is under way', async () => {
    const grant = await rig.grant()
    const machine = rig.service.machine(grant.pass)
    await succeeded(machine.requestToken())
    await succeeded(act('evict', machine.held.name))
    expect(await rig.secrets(grant)).toEqual([])
    expect(await rig.claims(grant, 'name')).toEqual([])
  })

  test('takes a name that nothing has, with a warning, and a Node with a name too long for a join', async () => {
    expect((await act('evict', 'constructor')).body.warnings[0]).toContain('Check the spelling')
    const long = `${'a'.repeat(60)}.${'b'.repeat(60)}`
    await succeeded(rig.plane.api('POST', NODES, { metadata: { name: long } }))
    expect((await act('evict', long)).body).toMatchObject({ complete: true, warnings: [] })
    expect(await exists(long)).toBe(false)
    expect(codeOf(await act('evict', 'a,b'))).toBe('400 invalid_request')
  })

  test('is not complete while a finalizer holds the Node, and the machine stays listed as trusted', async () => {
    const { name } = await joined(await rig.grant())
    await succeeded(rig.plane.api('PATCH', `${NODES}/${name}`, { metadata: { finalizers: ['example.com/hold'] } }))
    expect((await act('evict', name)).body).toMatchObject({
      complete: false,
      nodes: [],
      failed: [{ name, detail: expect.stringContaining('finalizer') }],
    })
    expect((await rig.service.admin('GET', `/joins/${name}`)).body.trusted).toBe(true)
    await succeeded(rig.plane.api('PATCH', `${NODES}/${name}`, { metadata: { finalizers: null } }))
    expect((await act('evict', name)).body.complete).toBe(true)
  })

  test.each(['evict', 'replace', 'remove'])(
    '%s leaves a control-plane Node alone, and is not for a viewer',
    async (verb) => {
      const name = unique('cp')
      await succeeded(
        rig.plane.api('POST', NODES, { metadata: { name, labels: { 'node-role.kubernetes.io/control-plane': '' } } }),
      )
      expect(codeOf(await act(verb, name))).toBe('409 conflict')
      expect([await exists(name), namesOf(await evicted()).includes(name)]).toEqual([true, false])
      expect(
        codeOf(await rig.service.api('POST', `/v1/clusters/default/nodes/w/${verb}`, {}, { token: rig.tokens.viewer })),
      ).toBe('403 forbidden')
    },
  )
})

describe("evicting a grant's nodes", () => {
  const evictNodes = (grant, body = {}, service = rig.service) =>
    succeeded(service.admin('POST', `/grants/${grant.name}/evict-nodes`, body))

  test('takes machines that have a certificate, registered or not, narrowed by source, pass and time', async () => {
    const grant = await rig.grant()
    const honest = await joined(grant, 'honest')
    const thief = Object.assign(rig.instance(), { source: '203.0.113.9' })
    rig.clock.ahead = 120 * MINUTE
    await thief.machine(grant.pass, 'loud').join()
    const quiet = thief.machine(grant.pass, 'quiet')
    await quiet.obtainCertificate()
    await succeeded(thief.machine(grant.pass, 'tokenonly').requestToken())

    const plan = async (filter) => namesOf((await evictNodes(grant, { ...filter, dryRun: true })).nodes)
    expect(await plan({})).toEqual(['honest', 'loud', 'quiet'])
    expect(await plan({ since: '1h' })).toEqual(['loud', 'quiet'])
    expect(await plan({ pass: '0123456789abcdef' })).toEqual([])
    expect(await exists('loud')).toBe(true)

    await succeeded(rig.service.admin('POST', `/grants/${grant.name}/revoke`))
    const small = rig.instance({ batchSize: 1 })
    expect(await evictNodes(grant, { source: '203.0.113.0/24' }, small)).toMatchObject({
      complete: false,
      remaining: 1,
      nodes: [{ name: 'loud' }],
    })
    expect(await evictNodes(grant, { source: '203.0.113.0/24' }, small)).toMatchObject({
      complete: true,
      nodes: [{ name: 'quiet' }],
      skipped: [],
    })
    expect([await exists('loud'), (await register(quiet)).status, (await renew(honest)).status]).toEqual([
      false,
      403,
      201,
    ])
  })

  test("names the machines that gave up their names, takes them when asked, and never takes a name's next holder", async () => {
    const grant = await rig.grant()
    const [gone, reused, promoted] = [
      await joined(grant, 'gone'),
      await joined(grant, 'reused'),
      await joined(grant, 'promoted'),
    ]
    for (const { name } of [gone, reused]) await succeeded(act('remove', name))
    await joined(await rig.grant(), reused.name)
    await succeeded(
      rig.plane.api('PATCH', `${NODES}/${promoted.name}`, {
        metadata: { labels: { 'node-role.kubernetes.io/control-plane': '' } },
      }),
    )
    await succeeded(rig.service.admin('DELETE', `/grants/${grant.name}`))

    expect(namesOf((await evictNodes(grant)).skipped)).toEqual(['gone', 'promoted', 'reused'])
    const outcome = await evictNodes(grant, { includeReleased: true })
    expect([namesOf(outcome.nodes), namesOf(outcome.skipped)]).toEqual([['gone'], ['promoted', 'reused']])
    expect([(await register(gone)).status, await exists('reused'), await exists('promoted')]).toEqual([403, true, true])
    expect(codeOf(await rig.service.admin('POST', '/grants/nosuch/evict-nodes'))).toBe('404 not_found')
  })
})

describe('replace and remove', () => {
  test('a re-imaged machine that waits for its name gets it, and its predecessor stays in the history', async () => {
    const grant = await rig.grant({ maxNodes: 1 })
    const { name } = await joined(grant)
    const reimaged = rig.service.machine(grant.pass, name)
    expect(codeOf(await reimaged.requestToken())).toBe('409 name_taken')
    const [{ uid }] = (await succeeded(act('replace', name, { reason: 'new disk' }))).nodes
    await succeeded(reimaged.requestToken())
    expect(codeOf(await act('replace', name, { uid }))).toBe('409 conflict')
    await reimaged.join()

    expect(codeOf(await act('replace', name, { uid }))).toBe('409 conflict')
    const history = async () =>
      (await succeeded(rig.service.admin('GET', `/joins?node=${name}`))).items
        .map((join) => join.released?.reason ?? 'holds it')
        .sort()
    expect(await history()).toEqual(['Node replaced: new disk', 'holds it'])
    rig.clock.ahead = 29 * 24 * 60 * MINUTE
    await rig.service.sweep()
    expect(await history()).toHaveLength(2)
    rig.clock.ahead = 31 * 24 * 60 * MINUTE
    await rig.service.sweep()
    expect(await history()).toEqual(['holds it'])
  })

  test('remove frees the name and place of a machine that never registered', async () => {
    const grant = await rig.grant({ maxNodes: 1 })
    const lost = rig.service.machine(grant.pass)
    await lost.obtainCertificate()
    const next = rig.service.machine(grant.pass)
    expect(codeOf(await next.requestToken())).toBe('403 grant_full')
    await succeeded(act('remove', lost.held.name))
    await next.join()
    expect(codeOf(await lost.requestToken())).toBe('403 join_revoked')
    expect(codeOf(await act('remove', 'misspelt'))).toBe('404 not_found')
  })

  test('replace says what else would keep the new machine out', async () => {
    const { name } = await joined(await rig.grant({ singleUse: true }))
    await setReady(name, 'True')
    expect((await act('replace', name, { dryRun: true })).body.warnings).toEqual([
      expect.stringContaining('is Ready'),
      expect.stringContaining('is spent'),
    ])
    await succeeded(act('evict', name))
    expect((await act('replace', name)).body.detail).toContain(`kubejoin node readmit ${name}`)
  })

  test("on k3s the node password goes with the Node, and one without a Node needs an admin's kubeconfig", async () => {
    const grant = await rig.grant()
    const { name } = await joined(grant)
    const { uid } = (await succeeded(rig.plane.api('GET', `${NODES}/${name}`))).metadata
    const password = (node, ownerReferences?) =>
      succeeded(rig.plane.api('POST', SECRETS, { metadata: { name: `${node}.node-password.k3s`, ownerReferences } }))
    const hasPassword = async (node) =>
      (await rig.plane.api('GET', `${SECRETS}/${node}.node-password.k3s`)).status === 200
    await password(name, [{ apiVersion: 'v1', kind: 'Node', name, uid }])
    await password('orphan')
    await rig.reinstall({ distribution: 'k3s' })
    try {
      const service = rig.instance()
      expect(codeOf(await service.machine(grant.pass, name).requestToken())).toBe('409 name_taken')
      expect(await hasPassword(name)).toBe(true)
      await expect.poll(async () => (await service.admin('POST', `/nodes/${name}/replace`)).body.complete).toBe(true)
      expect([await exists(name), await hasPassword(name)]).toEqual([false, false])

      const { failed } = await succeeded(service.admin('POST', '/nodes/orphan/replace'))
      expect(failed[0].detail).toContain('kubectl -n kube-system delete secret orphan.node-password.k3s')
      const local = rig.instance({ clusters: [rig.asAdmin()], trustCaller: true })
      expect((await local.admin('POST', '/nodes/orphan/replace')).body.complete).toBe(true)
      expect(await hasPassword('orphan')).toBe(false)
    } finally {
      await rig.reinstall({ distribution: '' })
    }
  })
})

describe('dead nodes', () => {
  const deadNodes = (action) => ({ after: '10m', action })
  function die(name) {
    rig.clock.ahead = 11 * MINUTE
    return setReady(name, 'Unknown')
  }

  test("a namesake replaces only its own grant's Node, only once that is dead, and only if the grant asks", async () => {
    const [pool, other, plain] = [
      await rig.grant({ deadNodes: deadNodes('replace') }),
      await rig.grant({ deadNodes: deadNodes('replace') }),
      await rig.grant(),
    ]
    const [ours, kept] = [await joined(pool), await joined(plain)]
    const refusal = async (grant, name) => codeOf(await rig.service.machine(grant.pass, name).requestToken())
    await setReady(ours.name, 'False', Date.now() - 5 * MINUTE)
    expect(await refusal(pool, ours.name)).toBe('409 name_taken')
    await Promise.all([die(ours.name), die(kept.name)])
    expect([await refusal(other, ours.name), await refusal(plain, kept.name), await refusal(pool, kept.name)]).toEqual(
      Array(3).fill('409 name_taken'),
    )
    await rig.service.sweep()
    expect(await exists(ours.name)).toBe(true)
    await joined(pool, ours.name)
  })

  test('the sweep removes the dead Nodes of a grant that asks, and frees their places', async () => {
    const pool = await rig.grant({ maxNodes: 2, deadNodes: deadNodes('remove') })
    const [dead, alive] = [await joined(pool), await joined(pool)]
    await Promise.all([die(dead.name), setReady(alive.name, 'True', Date.now() - 60 * MINUTE)])
    expect((await rig.service.sweep()).nodesRemoved).toBe(1)
    expect([await exists(dead.name), await exists(alive.name)]).toEqual([false, true])
    await joined(pool)
  })

  test('200 replacements over 10 names fit in 10 places, with no admin and no sweep', async () => {
    const pool = await rig.grant({ maxNodes: 10, deadNodes: deadNodes('replace') })
    const names = Array.from({ length: 10 }, (_, number) => `asg-${number}`)
    await Promise.all(
      names.map(async (name) => {
        await joined(pool, name)
        for (let round = 0; round < 20; round++) {
          await die(name)
          await joined(pool, name)
        }
      }),
    )
    const joins = await rig.joins(pool)
    expect([joins.length, joins.filter(({ status }) => !status.released).length]).toEqual([210, 10])
    expect([
      (await rig.claims(pool, 'place')).length,
      (await rig.claims(pool, 'name')).length,
      await rig.secrets(pool),
    ]).toEqual([10, 10, []])
    expect(codeOf(await rig.service.machine(pool.pass).requestToken())).toBe('403 grant_full')
  })
})

test('without its policy an eviction deletes nothing; once the policy is back it works, and others still register', async () => {
  const grant = await rig.grant()
  const machine = await joined(grant)
  const probe = await joined(grant)
  await succeeded(act('evict', probe.name))
  for (const manifest of evictionPolicies()) await deleteObject(rig.asAdmin(), manifest)
  await expect.poll(async () => (await renew(probe)).status).toBe(201)
  expect(codeOf(await act('evict', machine.name))).toBe('424 service_misconfigured')
  expect(await exists(machine.name)).toBe(true)

  for (const manifest of evictionPolicies()) await applyObject(rig.asAdmin(), manifest)
  await expect.poll(async () => (await renew(probe)).status).toBe(403)
  const late = await joined(grant)
  expect((await act('evict', late.name)).body).toMatchObject({ complete: true })
})
