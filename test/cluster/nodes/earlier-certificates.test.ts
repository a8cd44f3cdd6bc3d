// When a name passes to a new machine, the certificates that it had before may no longer write.
import { createHash, randomBytes, X509Certificate } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { readEntries, saveEntries } from '../../../src/joins/certificates/entries.ts'
import { FORMER_SECRET, REFUSED_SECRET } from '../../../src/model/names.ts'
import { NO_KUBELETS, succeeded } from '../../lab/index.ts'
import { CSRS, inDays, OURS, useRig } from '../rig.ts'
import { credential, joined, NODE_LEASES, NODES, stranger } from './credentials.ts'

const rig = useRig(NO_KUBELETS)
const LISTS = '/api/v1/namespaces/kubejoin/secrets'
const REFUSED = `${LISTS}/kubejoin-refused-certificates`
const MINUTE = 60_000
const DAY = 24 * 60 * MINUTE

const api = (method, path, body?) => succeeded(rig.plane.api(method, path, body))
const act = (verb, name, body = {}) => succeeded(rig.service.admin('POST', `/nodes/${name}/${verb}`, body))
const hashOf = ({ cert }) => createHash('sha256').update(new X509Certificate(cert).raw).digest('hex')
const listed = async (list = REFUSED_SECRET) =>
  (await readEntries(rig.service.cluster, list)).map(({ sha256 }) => sha256)
const sweep = async () => expect((await rig.service.sweep()).errors).toEqual([])
const isRefused = (node) => expect.poll(node.write).toBe(403)
/** Kubernetes deletes an issued CSR after an hour. */
const dropCsrs = () => api('DELETE', CSRS)

/** Admission reads the lists from a cache, so a wrong refusal needs a moment to show. */
async function works(...nodes) {
  await sleep(300)
  for (const node of nodes) expect([await node.write(), await node.askToRenew()]).toEqual([201, 201])
}

async function die(name) {
  rig.clock.ahead = 11 * MINUTE
  const conditions = [{ type: 'Ready', status: 'Unknown', lastTransitionTime: inDays(0) }]
  await api('PATCH', `${NODES}/${name}/status`, { status: { conditions } })
}

/** Every kind of write that a kubelet makes, as dry runs, with the objects that they need. */
async function writesOf(name) {
  const pods = '/api/v1/namespaces/default/pods'
  const containers = [{ name: 'main', image: 'none' }]
  const pod = await api('POST', pods, { metadata: { name }, spec: { nodeName: name, containers } })
  const mirror = {
    name: `mirror-${name}`,
    annotations: { 'kubernetes.io/config.mirror': 'x' },
    ownerReferences: [
      {
        apiVersion: 'v1',
        kind: 'Node',
        name,
        uid: (await api('GET', `${NODES}/${name}`)).metadata.uid,
        controller: true,
      },
    ],
  }
  await api('POST', NODE_LEASES, { metadata: { name } })
  const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name, uid: pod.metadata.uid }
  const writes = [
    ['PATCH', `${NODES}/${name}`, { metadata: { labels: { mine: 'still' } } }],
    ['PATCH', `${NODES}/${name}/status`, { status: { phase: 'Running' } }],
    ['PATCH', `${NODE_LEASES}/${name}`, { spec: { holderIdentity: name } }],
    ['DELETE', `${NODE_LEASES}/${name}`],
    ['POST', '/api/v1/namespaces/default/events', { metadata: { name }, involvedObject: { kind: 'Node', name } }],
    ['POST', '/apis/storage.k8s.io/v1/csinodes', { metadata: { name }, spec: { drivers: [] } }],
    ['POST', pods, { metadata: mirror, spec: { nodeName: name, containers } }],
    ['PATCH', `${pods}/${name}/status`, { status: { message: 'x' } }],
    ['POST', `${pods}/${name}/eviction`, { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } }],
    ['DELETE', `${pods}/${name}`],
    ['POST', '/api/v1/namespaces/default/serviceaccounts/default/token', { spec: { boundObjectRef } }],
  ]
  /** What came of each write: `allowed`, `kubejoin` for its policies' refusals, or the message of another refusal. */
  return async (node) => {
    const outcomes = new Set()
    for (const [method, path, body] of writes) {
      const { status, body: answer } = await node.call(method, `${path}?dryRun=All`, body)
      outcomes.add(status < 300 ? 'allowed' : /Policy 'kubejoin-/.test(answer.message) ? 'kubejoin' : answer.message)
    }
    return [...outcomes]
  }
}

describe('the old certificate can neither write nor renew once a new machine has joined', () => {
  const dead = (action) => ({ deadNodes: { after: '10m', action } })
  test.each<[string, object, (name: string) => Promise<unknown>]>([
    ['after node replace', {}, (name) => act('replace', name)],
    ['after node remove', {}, (name) => act('remove', name)],
    ['after an eviction and readmit', {}, (name) => act('evict', name).then(() => act('readmit', name))],
    ['after kubectl delete node, with no sweep', {}, (name) => api('DELETE', `${NODES}/${name}`)],
    ['in place of a dead Node', dead('replace'), die],
  ])('%s', async (_, spec, makeWay) => {
    const grant = await rig.grant(spec)
    const old = await joined(rig, grant)
    await dropCsrs()
    await makeWay(old.name)
    const next = await joined(rig, grant, old.name)
    await isRefused(old)
    expect(await old.askToRenew()).toBe(403)
    await works(next)
  })

  test('in place of a machine that took a certificate and was never heard of again', async () => {
    const grant = await rig.grant(dead('replace'))
    const machine = rig.service.machine(grant.pass)
    await machine.obtainCertificate()
    rig.clock.ahead = 120 * MINUTE
    await joined(rig, grant, machine.held.name)
    await isRefused(credential(rig.plane, machine.held))
  })

  test('under another grant, months after the record of the old join was deleted', async () => {
    const grant = await rig.grant()
    const old = await joined(rig, grant)
    await act('remove', old.name)
    await dropCsrs()
    await api('DELETE', `${OURS}/nodejoins/${(await rig.joins(grant))[0].metadata.name}`)
    rig.clock.ahead = 90 * DAY
    await sweep()
    rig.clock.ahead = 0
    await joined(rig, await rig.grant(), old.name)
    await isRefused(old)
  })

  test("when the sweep, and not the new machine's own call, finds the new Node", async () => {
    const grant = await rig.grant()
    const old = await joined(rig, grant)
    await act('replace', old.name)
    const next = rig.service.machine(grant.pass, old.name)
    await next.obtainCertificate()
    await next.register()
    await sweep()
    await isRefused(old)
  })
})

test('a replaced certificate is refused every kind of write that the new one may make, and can still read', async () => {
  const grant = await rig.grant()
  const old = await joined(rig, grant)
  await act('replace', old.name)
  const next = await joined(rig, grant, old.name)
  const tryAll = await writesOf(old.name)
  await expect.poll(() => tryAll(next)).toEqual(['allowed'])
  expect(await tryAll(old)).toEqual(['kubejoin'])
  expect((await old.call('GET', `${NODES}/${old.name}`)).status).toBe(200)
})

test('an evicted node is refused every kind of write, even while a finalizer keeps its Node', async () => {
  const node = await joined(rig, await rig.grant())
  const tryAll = await writesOf(node.name)
  await expect.poll(() => tryAll(node)).toEqual(['allowed'])
  await api('PATCH', `${NODES}/${node.name}`, { metadata: { finalizers: ['example.com/hold'] } })
  await act('evict', node.name)
  expect(await tryAll(node)).toEqual(['kubejoin'])
})

describe('renewals', () => {
  test('are refused too: those that a sweep saw, and those whose CSRs are still there', async () => {
    const grant = await rig.grant()
    const first = await joined(rig, grant)
    const third = await (await first.renew()).renew()
    await sweep()
    await dropCsrs()
    const fourth = await third.renew()
    await act('replace', first.name)
    const fifth = await fourth.renew()
    const next = await joined(rig, grant, first.name)
    for (const old of [first, third, fourth, fifth]) await isRefused(old)
    await works(next)
  })

  test('are followed after the name was given up, and refused if they were signed as it changed hands', async () => {
    const grant = await rig.grant()
    const first = await joined(rig, grant)
    await act('remove', first.name)
    const second = await first.renew()
    await sweep()
    await dropCsrs()
    let third
    rig.service.once('before', /^(POST|PATCH|PUT) .*refused-certificates/, async () => {
      third = await second.renew()
    })
    const next = await joined(rig, grant, first.name)
    await isRefused(second)
    const renewed = await next.renew()
    await sweep()
    await isRefused(third)
    await works(next, renewed)
  })

  test('cannot fill the lists or the record, and replace says that some are unknown', async () => {
    const grant = await rig.grant()
    const node = await joined(rig, grant)
    await Promise.all(Array.from({ length: 70 }, () => node.renew()))
    await sweep()
    expect((await rig.joins(grant))[0].status.renewals.length).toBeLessThanOrEqual(64)
    expect((await act('replace', node.name)).warnings).toEqual([expect.stringContaining('renewed 64 times or more')])
  })

  test('go by the credential that asked, so a certificate of unknown descent is never refused', async () => {
    const grant = await rig.grant()
    const old = await joined(rig, grant)
    const namesake = await (await stranger(rig.plane, old.name)).renew()
    // Times are whole seconds, and a stranger's CSR of the same second as a join's own counts as a clash.
    await sleep(1000)
    await sweep()
    await act('replace', old.name)
    await joined(rig, grant, old.name)
    await isRefused(old)
    await works(namesake)
  })
})

describe('a working node is never shut out', () => {
  test('whose Node was deleted, and that registers again', async () => {
    const node = await joined(rig, await rig.grant())
    const renewed = await node.renew()
    await api('DELETE', `${NODES}/${node.name}`)
    await sweep()
    await succeeded(renewed.register())
    await sweep()
    await sweep()
    expect((await succeeded(rig.service.admin('GET', `/joins/${node.name}`))).trusted).toBe(true)
    await works(node, renewed)
  })

  test.each(['requestToken', 'obtainCertificate'])(
    'whose name was wanted by a join that failed after %s',
    async (step) => {
      const grant = await rig.grant()
      const node = await joined(rig, grant)
      await api('DELETE', `${NODES}/${node.name}`)
      const rival = rig.service.machine(grant.pass, node.name)
      await rival[step]()
      await succeeded(rival.progress({ failure: 'the kubelet did not start' }))
      await succeeded(node.register())
      await sweep()
      await rival.requestToken()
      await sweep()
      await works(node)
    },
  )

  test('that registers just before the join that wanted its name reports a failure, which the doctor then names', async () => {
    const grant = await rig.grant()
    const node = await joined(rig, grant)
    await api('DELETE', `${NODES}/${node.name}`)
    const rival = rig.service.machine(grant.pass, node.name)
    await rival.obtainCertificate()
    await succeeded(node.register())
    await succeeded(rival.progress({ failure: 'the kubelet did not start' }))
    await sweep()
    await works(node)
    expect(await rig.findings('earlier-certificates')).toMatchObject([
      { status: 'warning', detail: expect.stringContaining(node.name) },
    ])
  })

  test('that is restored from a backup, with an older certificate of the same join', async () => {
    const grant = await rig.grant()
    const old = await joined(rig, grant)
    await act('replace', old.name)
    const backup = await joined(rig, grant, old.name)
    const latest = await backup.renew()
    await sweep()
    const restored = await backup.renew()
    await sweep()
    await works(backup, latest, restored)
  })

  test('that tried again and has two certificates, both of which go when it is replaced', async () => {
    const grant = await rig.grant()
    const machine = rig.service.machine(grant.pass)
    await machine.obtainCertificate()
    const first = credential(rig.plane, machine.held)
    await succeeded(machine.progress({ failure: 'the kubelet did not start' }))
    rig.clock.ahead = 2 * MINUTE
    await machine.join()
    const second = credential(rig.plane, machine.held)
    await sweep()
    await works(first, second)

    await act('replace', first.name)
    await joined(rig, grant, first.name)
    for (const old of [first, second]) await isRefused(old)
  })
})

describe('a join of an earlier release, which recorded no hash', () => {
  async function joinedEarlier() {
    const grant = await rig.grant()
    const node = await joined(rig, grant)
    const [{ metadata, status }] = await rig.joins(grant)
    const certificates = status.certificates.map(({ sha256, expiresAt, ...recorded }) => recorded)
    await api('PATCH', `${OURS}/nodejoins/${metadata.name}`, { status: { certificates, tookName: null } })
    return { grant, node }
  }

  test('gets it from its CSR, while that is there', async () => {
    const { grant, node } = await joinedEarlier()
    await sweep()
    await dropCsrs()
    expect((await act('replace', node.name)).warnings).toEqual([])
    await joined(rig, grant, node.name)
    await isRefused(node)
  })

  test('is otherwise replaced with a warning that its certificate will go on working', async () => {
    const { grant, node } = await joinedEarlier()
    await dropCsrs()
    expect((await act('replace', node.name)).warnings).toEqual([
      expect.stringContaining('does not know the certificate'),
    ])
    await works(node, await joined(rig, grant, node.name))
  })
})

describe('the list of refused certificates', () => {
  beforeAll(() => rig.reset())

  test('is made again from the records if it is deleted', async () => {
    const grant = await rig.grant()
    const old = await joined(rig, grant)
    await act('replace', old.name)
    const next = await joined(rig, grant, old.name)
    await api('DELETE', REFUSED)
    await works(old, next)
    await sweep()
    await isRefused(old)
    await works(next)
  })

  test('and that of former ones have few keys for admission to copy when they are long, and lose no entry', async () => {
    const grant = await rig.grant()
    const [old, later] = [await joined(rig, grant), await joined(rig, grant)]
    await act('replace', old.name)
    const next = await joined(rig, grant, old.name)
    await act('replace', later.name)
    const entry = (days) => ({
      sha256: randomBytes(32).toString('hex'),
      nodeName: 'n'.repeat(63),
      joinId: '0'.repeat(32),
      expiresAt: inDays(days),
    })
    const lists = [REFUSED_SECRET, FORMER_SECRET]
    const before = await Promise.all(lists.map((list) => readEntries(rig.service.cluster, list)))
    const batches = Array.from({ length: 10 }, () => Array.from({ length: 390 }, () => entry(1)))
    for (const [index, list] of lists.entries()) {
      await Promise.all(batches.map((batch) => saveEntries(rig.instance().cluster, list, undefined, batch)))
      expect(Object.keys((await api('GET', `${LISTS}/${list}`)).data).length).toBeLessThan(200)
      const byHash = (entries) => new Map(entries.map((one) => [one.sha256, one]))
      expect(byHash(await readEntries(rig.service.cluster, list))).toEqual(
        byHash([...before[index], ...batches.flat()]),
      )
    }

    const latest = await joined(rig, grant, later.name)
    const longest = await stranger(rig.plane, Array(4).fill('n'.repeat(62)).join('.'))
    for (const node of [old, later]) await isRefused(node)
    await works(next, latest, longest)
    await succeeded(longest.register())
    expect(await rig.findings('earlier-certificates')).toMatchObject([{ status: 'ok' }])

    rig.clock.ahead = 2 * DAY
    await sweep()
    expect(await listed()).toEqual(expect.arrayContaining([hashOf(old), hashOf(later)]))
    const left = new Set([...(await listed()), ...(await listed(FORMER_SECRET))])
    expect(batches.flat().filter(({ sha256 }) => left.has(sha256))).toEqual([])
    for (const node of [old, later]) await isRefused(node)
  })

  test('is named, with the fix, if it has been damaged by hand, and the rest of a sweep goes on', async () => {
    const grant = await rig.grant()
    await succeeded(rig.service.machine(grant.pass).requestToken())
    await sweep()
    rig.clock.ahead = 60 * MINUTE
    for (const list of [REFUSED_SECRET, FORMER_SECRET]) {
      await api('PATCH', `${LISTS}/${list}`, { data: { _values: btoa('cut') } })
      expect((await rig.service.sweep()).errors).toEqual([expect.stringMatching(`${list} is damaged. Delete it`)])
      await api('DELETE', `${LISTS}/${list}`)
    }
    expect(await rig.secrets(grant)).toEqual([])
    await sweep()
  })

  test('holds up no join when it is full, says so, and takes the certificate once others have expired', async () => {
    const grant = await rig.grant()
    const old = await joined(rig, grant)
    await act('replace', old.name)
    await sweep()
    const entry = btoa(`gone ${'0'.repeat(32)} ${inDays(1)}`)
    const hashes = Array.from({ length: 4000 }, () => randomBytes(32).toString('hex'))
    await api('PATCH', REFUSED, { data: Object.fromEntries(hashes.map((hash) => [hash, entry])) })
    await works(await joined(rig, grant, old.name), old)
    expect((await rig.events('CertificatesNotRefused')).map(({ message }) => message).join()).toContain(
      `node ${old.name}, because the list of refused certificates is full`,
    )
    expect(await rig.findings('earlier-certificates')).toMatchObject([{ status: 'failed' }])

    rig.clock.ahead = 2 * DAY
    await sweep()
    await isRefused(old)
    expect(await listed()).toContain(hashOf(old))
    expect(await listed()).not.toContain(hashes[0])
    expect(await rig.findings('earlier-certificates')).toMatchObject([{ status: 'ok' }])
  })
})

describe('heartbeats go on', () => {
  let node, evicted
  const refusals = new Set()

  /** Restarts the API server, and notes what kubejoin's policies refuse the working node meanwhile. */
  async function restart() {
    let isUp = false
    const restarting = rig.plane.restartApiServer().finally(() => (isUp = true))
    while (!isUp) {
      const { body } = await node.call('PATCH', `${NODES}/${node.name}/status`, {}).catch(() => ({}))
      if (body?.message?.includes('kubejoin')) refusals.add(body.message)
      await sleep(20)
    }
    await restarting
  }

  test('through a restart of the API server', async () => {
    const grant = await rig.grant()
    ;[node, evicted] = [await joined(rig, grant), await joined(rig, grant)]
    await act('evict', evicted.name)
    await restart()
    expect([...refusals]).toEqual([])
    await works(node)
    await isRefused(evicted)
  })

  test('while the API server cannot load the lists, when an evicted node still cannot register or renew', async () => {
    // One Secret that cannot be decrypted keeps the API server from ever filling its cache of Secrets.
    const config = join(rig.plane.dir, 'encryption.json')
    const providers = [
      { aescbc: { keys: [{ name: 'lost', secret: randomBytes(32).toString('base64') }] } },
      { identity: {} },
    ]
    const resources = [{ resources: ['secrets'], providers }]
    writeFileSync(
      config,
      JSON.stringify({ apiVersion: 'apiserver.config.k8s.io/v1', kind: 'EncryptionConfiguration', resources }),
    )
    const withKey = () => rig.plane.restartApiServer([`--encryption-provider-config=${config}`])
    await withKey()
    await api('POST', '/api/v1/namespaces/default/secrets', { metadata: { name: 'sealed' } })
    onTestFinished(withKey)
    rig.plane.restartApiServer([]).catch(() => {})
    await expect
      .poll(async () => (await rig.plane.api('GET', '/readyz')).body, { timeout: 90_000 })
      .toContain('[-]informer-sync')

    await expect.poll(node.write, { timeout: 60_000 }).toBe(201)
    await succeeded(node.call('PATCH', `${NODES}/${node.name}/status`, {}))
    await api('POST', '/api/v1/namespaces/default/configmaps', { metadata: { name: 'anyone' } })
    expect((await evicted.register()).body.message).toContain('not yet synced')
    expect(await evicted.askToRenew()).toBeGreaterThan(400)
  })

  test("when kubejoin's namespace has been deleted, with all its lists", async () => {
    await api('DELETE', '/api/v1/namespaces/kubejoin')
    await expect.poll(async () => (await rig.list(LISTS)).length, { timeout: 120_000 }).toBe(0)
    await works(node)
    await succeeded(node.call('PATCH', `${NODES}/${node.name}/status`, {}))
    await succeeded((await stranger(rig.plane, 'pasted')).register())
  })
})
