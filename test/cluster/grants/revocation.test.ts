import pLimit from 'p-limit'
import { describe, expect, test } from 'vitest'
import { untilComplete } from '../../../src/api/client.ts'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded, waitFor } from '../../lab/index.ts'
import { preview, previewThenAct } from '../faults/preview.ts'
import { CSRS, codeOf, idOf, inDays, OURS, SECRETS, unique, useRig } from '../rig.ts'

const rig = useRig()
const revoke = (grant, service = rig.service) =>
  succeeded(service.admin('POST', `/grants/${grant.name}/revoke`, { reason: 'leaked' }))
const down = async () => new Response('{"message":"etcd is down"}', { status: 500 })

test('revoking deletes live tokens, stops a mint in flight on another instance, and lists who is still trusted', async () => {
  const grant = await rig.grant()
  const other = rig.instance()
  const machines = Array.from({ length: 6 }, () => other.machine(grant.pass))
  await Promise.all(machines.slice(0, 3).map((machine) => machine.join()))
  await machines[3].obtainCertificate()
  await machines[4].requestToken()
  let result
  other.once('before', /^POST .*kube-system\/secrets/, async () => {
    result = await revoke(grant)
  })

  expect(codeOf(await machines[5].requestToken())).toBe('403 grant_revoked')
  expect(await rig.secrets(grant)).toEqual([])
  expect(result).toMatchObject({ complete: true, failed: [], unpinned: 0 })
  expect(result.deleted).toEqual(expect.arrayContaining([3, 4].map((n) => idOf(machines[n].held.token))))
  expect(Object.fromEntries(result.stillTrusted.map(({ nodeName, registered }) => [nodeName, registered]))).toEqual(
    Object.fromEntries(machines.slice(0, 4).map(({ held }, n) => [held.name, n < 3])),
  )
  expect(codeOf(await machines[4].progress())).toBe('403 grant_revoked')
  expect((await revoke(grant)).stillTrusted).toEqual(result.stillTrusted)
  const { status } = await succeeded(rig.service.admin('GET', `/grants/${grant.name}`))
  expect(status.revoked).toMatchObject({ by: 'system:serviceaccount:kubejoin:kubejoin-admin', reason: 'leaked' })
})

test.each(['before', 'after'] as const)(
  'a revocation just %s an approval is recorded lets no certificate through',
  async (when) => {
    const grant = await rig.grant()
    const other = rig.instance()
    const machine = other.machine(grant.pass)
    await machine.requestToken()
    const csr = await machine.fileCsr()
    let result
    other.once(when, /^PUT .*nodejoins/, async () => {
      result = await revoke(grant)
    })
    await waitFor('the approval to start', async () => (await machine.progress()) && result)
    expect((await succeeded(rig.plane.api('GET', `${CSRS}/${csr}`))).status).toEqual({})
    expect(result.stillTrusted).toHaveLength(when === 'after' ? 1 : 0)
  },
)

test('a grant that kubectl deletes before the approval gives no certificate, and leaves the name free', async () => {
  const grant = await rig.grant()
  const machine = rig.service.machine(grant.pass)
  await machine.requestToken()
  const csr = await machine.fileCsr()
  await succeeded(rig.plane.api('DELETE', `${OURS}/joingrants/${grant.name}`))

  await waitFor('the refusal', async () => codeOf(await machine.progress()) === '403 grant_revoked')
  expect((await succeeded(rig.plane.api('GET', `${CSRS}/${csr}`))).status.conditions).toMatchObject([
    { type: 'Denied' },
  ])
  await rig.service.sweep()
  await rig.service.machine((await rig.grant()).pass, machine.held.name).join()
})

test('a revocation that could not delete a token says so, and can be repeated', async () => {
  const grant = await rig.grant()
  const { token, expiresAt } = await succeeded(rig.service.machine(grant.pass).requestToken())
  await rig.service.machine(grant.pass).requestToken()
  rig.service.between = (call, proceed) =>
    call.method === 'DELETE' && call.path.includes(idOf(token)) ? down() : proceed()
  const partial = await succeeded(rig.service.admin('DELETE', `/grants/${grant.name}`))
  expect(partial).toMatchObject({
    complete: false,
    failed: [{ tokenId: idOf(token), detail: expect.stringContaining('etcd is down') }],
  })
  expect(partial.tokensValidUntil >= expiresAt).toBe(true)

  rig.service.between = (call, proceed) => (call.path.includes('nodejoins') ? down() : proceed())
  expect(await revoke(grant)).toMatchObject({ complete: false })
  rig.service.between = undefined
  expect(await succeeded(rig.service.admin('DELETE', `/grants/${grant.name}`))).toMatchObject({
    complete: true,
    deleted: [idOf(token)],
  })
  expect(await rig.secrets(grant)).toEqual([])
  expect((await rig.service.admin('GET', `/grants/${grant.name}`)).status).toBe(404)
})

test('a revocation larger than one batch resumes where it stopped', async () => {
  const grant = await rig.grant()
  for (let n = 0; n < 7; n++) await rig.service.machine(grant.pass).requestToken()
  const small = rig.instance({ batchSize: 3 })
  const rounds = [await revoke(grant, small), await revoke(grant, small), await revoke(grant, small)]
  expect(rounds.map(({ complete, remaining }) => [complete, remaining])).toEqual([
    [false, 4],
    [false, 1],
    [true, 0],
  ])
  expect(await rig.secrets(grant)).toEqual([])
})

test('a revocation of a slow cluster answers in time, and resumes', async () => {
  const grant = await rig.grant()
  for (let n = 0; n < 12; n++) await rig.service.machine(grant.pass).requestToken()
  let slowness = 0
  const slow = rig.instance({ clock: () => Date.now() + slowness })
  slow.once('before', /^DELETE .*kube-system\/secrets/, () => (slowness = 21_000))
  const first = await revoke(grant, slow)
  expect(first).toMatchObject({ complete: false, failed: [] })
  expect(first.remaining).toBeGreaterThanOrEqual(4)
  expect(first.remaining).toBeLessThan(12)
  expect(await rig.secrets(grant)).toHaveLength(first.remaining)
  expect(await revoke(grant, slow)).toMatchObject({ complete: true, remaining: 0 })
  expect(await rig.secrets(grant)).toEqual([])
})

test('a revocation deals with each of several pages once', async () => {
  const grant = await rig.grant()
  const mint = async () => idOf((await succeeded(rig.service.machine(grant.pass).requestToken())).token)
  const ids = await pLimit(32).map(Array.from({ length: 520 }), mint)
  const now = Date.now()
  const { complete, deleted } = await revoke(grant, rig.instance({ clock: () => now }))
  expect(complete).toBe(true)
  expect(deleted.toSorted()).toEqual(ids.toSorted())
  expect(await rig.secrets(grant)).toEqual([])
}, 180_000)

test("deleting a join's token ends that join, even against a retry in flight", async () => {
  const grant = await rig.grant({ maxNodes: 1 })
  const other = rig.instance()
  const machine = other.machine(grant.pass)
  const { token } = await succeeded(machine.requestToken())
  other.once('before', /^POST .*kube-system\/secrets/, () =>
    succeeded(rig.service.admin('DELETE', `/tokens/${idOf(token)}`)),
  )
  expect(codeOf(await machine.requestToken())).toBe('403 join_revoked')
  expect(codeOf(await machine.requestToken())).toBe('403 join_revoked')
  expect(await rig.secrets(grant)).toEqual([])
  expect((await other.machine(grant.pass).requestToken()).status).toBe(200)
})

test('a grant applied with kubectl works, and neither applying nor making it again revives its pass', async () => {
  const name = unique('gitops')
  const manifest = JSON.stringify({
    apiVersion: 'kubejoin.internal/v1alpha1',
    kind: 'JoinGrant',
    metadata: { name, namespace: 'kubejoin' },
    spec: { expiresAt: inDays(1) },
    status: {},
  })
  const apply = (...flags) => rig.plane.kubectl(['apply', ...flags, '-f', '-'], { input: manifest })
  await apply()
  const pass = await rig.passOf(name)
  await rig.service.machine(pass).join()
  await revoke({ name })
  await apply()
  await apply('--server-side', '--force-conflicts')
  await rig.reinstall()
  expect(codeOf(await rig.service.machine(pass).requestToken())).toBe('403 grant_revoked')

  await rig.plane.api('DELETE', `${OURS}/joingrants/${name}`)
  await apply()
  expect((await rig.service.machine(await rig.passOf(name)).requestToken()).status).toBe(200)
  expect(codeOf(await rig.service.machine(pass).requestToken())).toBe('403 grant_revoked')

  await rig.plane.api('DELETE', `${OURS}/joingrants/${name}`)
  await rig.service.sweep()
  expect(await rig.secrets({ name })).toEqual([])
})

test('a grant that kubectl left invalid is refused by field, and can still be revoked', async () => {
  const grant = await rig.grant()
  await succeeded(
    rig.plane.api('PATCH', `${OURS}/joingrants/${grant.name}`, {
      spec: { labels: { 'node-role.kubernetes.io/control-plane': '' } },
    }),
  )
  const refusal = await rig.service.machine(grant.pass).requestToken()
  expect([codeOf(refusal), refusal.body.detail]).toEqual([
    '409 grant_invalid',
    expect.stringContaining('labels.node-role.kubernetes.io/control-plane'),
  ])
  expect((await rig.service.admin('GET', `/grants/${grant.name}`)).body.state).toBe('invalid')
  expect((await revoke(grant)).complete).toBe(true)
  expect((await rig.service.sweep()).errors).toEqual([])
})

test('a pass that is pasted into a reason reaches neither a viewer nor an Event', async () => {
  const grant = await rig.grant()
  await succeeded(
    rig.service.admin('POST', `/grants/${grant.name}/rotate`, { overlap: '7d', reason: `found ${grant.pass} in chat` }),
  )
  const path = `/v1/clusters/default/grants/${grant.name}`
  const { status } = await succeeded(rig.service.api('GET', path, undefined, { token: rig.tokens.viewer }))
  expect(status.rotated.reason).toBe('found [redacted] in chat')
  const events = await rig.list('/api/v1/namespaces/kubejoin/events')
  expect(events.map(({ message }) => message)).toContainEqual(expect.stringContaining('found [redacted] in chat'))
})

test.each([
  ['NodeJoin', { grant: 'g', grantUid: 'u', nodeName: 'w', passId: 'p', keyId: 'k' }],
  ['JoinToken', { created: { at: inDays(0), by: 'someone' } }],
])('a %s without its status, as a restore may send it, is not stored to break a freeze', async (kind, spec) => {
  const record = { apiVersion: 'kubejoin.internal/v1alpha1', kind, metadata: { name: 'bare' }, spec }
  const created = await rig.plane.api('POST', `${OURS}/${kind.toLowerCase()}s`, record)
  const frozen = await rig.service.admin('POST', '/freeze', {})
  await succeeded(rig.service.admin('POST', '/thaw', {}))
  expect([created.status, frozen.status]).toEqual([422, 200])
})

test('a rotation keeps the old pass for its overlap, and with none ends its tokens', async () => {
  const grant = await rig.grant()
  const rotate = (overlap) => succeeded(rig.service.admin('POST', `/grants/${grant.name}/rotate`, { overlap }))
  await rotate('7d')
  const second = await rig.passOf(grant.name)
  expect((await rig.service.machine(grant.pass).requestToken()).status).toBe(200)
  rig.clock.ahead = 8 * 86_400_000
  expect(codeOf(await rig.service.machine(grant.pass).requestToken())).toBe('401 invalid_pass')

  rig.clock.ahead = 0
  const machine = rig.service.machine(second)
  await machine.requestToken()
  expect((await rotate('0')).revocation.deleted).toHaveLength(2)
  expect(codeOf(await machine.requestToken())).toBe('401 invalid_pass')
  await rig.service.machine(await rig.passOf(grant.name), machine.held.name, machine.machineKey).join()
})

test("a classic token is signed, has kubeadm's own hash and group, and is refused after DELETE", async () => {
  const made = await succeeded(rig.service.admin('POST', '/tokens', { description: 'rack 7' }))
  const kubeadms = await rig.plane.kubeadm(['token', 'create', '--print-join-command'])
  // kubeadm prints the admin's own address, which is loopback here.
  const hash = kubeadms.slice(kubeadms.indexOf('--discovery-token-ca-cert-hash')).trim()
  expect(made.command).toBe(`kubeadm join ${rig.plane.nodeEndpoint} --token ${made.token} ${hash}`)
  const info = await succeeded(rig.plane.api('GET', '/api/v1/namespaces/kube-public/configmaps/cluster-info'))
  expect(info.data).toHaveProperty(`jws-kubeconfig-${made.id}`)
  const secret = (await rig.secrets()).find((one) => one['token-id'] === made.id)
  expect(secret['auth-extra-groups']).toBe('system:bootstrappers:kubeadm:default-node-token')

  const use = async () => (await rig.plane.api('GET', CSRS, undefined, { token: made.token })).status
  await expect.poll(use).toBe(200)
  expect(await succeeded(rig.service.admin('DELETE', `/tokens/${made.id}`))).toMatchObject({
    complete: true,
    deleted: [made.id],
  })
  await expect.poll(use).toBe(401)

  const listed = []
  for (let after = '', pages = 0; after !== undefined && pages < 50; pages++) {
    const page = await succeeded(
      rig.service.admin('GET', `/tokens?limit=1${after && `&after=${encodeURIComponent(after)}`}`),
    )
    listed.push(...page.items)
    after = page.next
  }
  expect(listed).toEqual((await succeeded(rig.service.admin('GET', '/tokens'))).items)
  expect(listed).toContainEqual(expect.objectContaining({ id: made.id, state: 'revoked', description: 'rack 7' }))
  expect(JSON.stringify(listed)).not.toContain(made.token)

  const foreign = idOf(/--token (\S+)/.exec(kubeadms)[1])
  expect((await rig.service.admin('DELETE', `/tokens/${foreign}`)).status).toBe(404)
  expect((await rig.plane.api('GET', `${SECRETS}/bootstrap-token-${foreign}`)).status).toBe(200)
})

test('a classic token waits for a slow signer, and is removed if there is none', async () => {
  const unsignedUntil = (time) => async (call, proceed) => {
    if (!call.path.endsWith('cluster-info') || Date.now() > time) return proceed()
    const { data, ...rest } = JSON.parse(await (await proceed()).text())
    return Response.json({ ...rest, data: { kubeconfig: data.kubeconfig } })
  }
  rig.service.between = unsignedUntil(Date.now() + 3000)
  expect((await rig.service.admin('POST', '/tokens', {})).status).toBe(201)
  const before = await rig.secrets()
  rig.service.between = unsignedUntil(Number.POSITIVE_INFINITY)
  expect((await rig.service.admin('POST', '/tokens', {})).body.detail).toContain('bootstrap signer')
  expect(await rig.secrets()).toEqual(before)
})

test('a grant is revoked completely while the state is lost', async () => {
  const grant = await rig.grant()
  await rig.service.machine(grant.pass).requestToken()
  const service = rig.instance()
  service.between = (call, proceed) => (call.path.endsWith('/kubejoin-state') ? down() : proceed())
  expect(await revoke(grant, service)).toMatchObject({ complete: true, deleted: [expect.any(String)] })
})

test('more Nodes without a record than one call reads delay no token, and make the answer partial', async () => {
  const grant = await rig.grant()
  const labels = { 'kubejoin.internal/grant': grant.name }
  for (let n = 0; n < 3; n++)
    await succeeded(rig.plane.api('POST', '/api/v1/nodes', { metadata: { name: unique('lost'), labels } }))
  await rig.service.machine(grant.pass).requestToken()
  const small = rig.instance({ batchSize: 2 })
  expect(await revoke(grant, small)).toMatchObject({ complete: false, deleted: [expect.any(String)] })
  expect(await revoke(grant, small)).toMatchObject({ complete: true, stillTrusted: { length: 3 } })
})

describe('a preview', () => {
  const cli = () => commandLine({ KUBECONFIG: rig.plane.kubeconfig })
  const plan = (query = '') => succeeded(rig.service.admin('GET', `/revocation-plan${query}`))
  const stateOf = async ({ name }) => (await succeeded(rig.service.admin('GET', `/grants/${name}`))).state
  async function joined({ pass }, name?: string) {
    const machine = rig.service.machine(pass, name)
    await machine.join()
    return { ...machine, name: machine.held.name }
  }

  test('of a grant that was deleted and applied again names its earlier machines', async () => {
    const first = await rig.grant()
    const { name } = await joined(first)
    await succeeded(rig.plane.api('DELETE', `${OURS}/joingrants/${first.name}`))
    await rig.grant({}, first.name)
    expect((await plan(`?grant=${first.name}`)).stillTrusted).toEqual([name])
    await previewThenAct(rig, `/grants/${first.name}/revoke`)
  })

  test('of an eviction finds a Node that came back, and one with no record, without writing', async () => {
    const grant = await rig.grant()
    const back = await joined(grant, 'back')
    await succeeded(rig.service.admin('POST', '/nodes/back/remove'))
    await succeeded(back.asNode('POST', '/api/v1/nodes', { metadata: { name: 'back' } }))
    const metadata = { name: 'restored', labels: { 'kubejoin.internal/grant': grant.name } }
    await succeeded(rig.plane.api('POST', '/api/v1/nodes', { metadata }))
    const { nodes } = await previewThenAct(rig, `/grants/${grant.name}/evict-nodes`)
    expect(nodes).toMatchObject([{ name: 'back' }, { name: 'restored' }])
  })

  test('and its revocation name a removed node, but not one that is evicted, or whose name another grant has now', async () => {
    const grant = await rig.grant()
    for (const [name, verb] of Object.entries({ removed: 'remove', barred: 'evict', reused: 'remove' })) {
      await joined(grant, name)
      await succeeded(rig.service.admin('POST', `/nodes/${name}/${verb}`))
    }
    await joined(await rig.grant(), 'reused')

    expect((await plan(`?grant=${grant.name}`)).stillTrusted).toEqual(['removed'])
    expect(await cli().out(`grant revoke ${grant.name} --dry-run`)).toMatch(
      /^This will revoke.*removed +removed, but can again/s,
    )
    expect(await stateOf(grant)).toBe('active')
    expect(await previewThenAct(rig, `/grants/${grant.name}/revoke`)).toMatchObject({
      stillTrusted: [{ nodeName: 'removed', registered: false, released: true }],
      clashes: [{ nodeName: 'reused' }],
    })
  })

  test("of a freeze names other tools' tokens, and an unused token is called a token", async () => {
    const foreign = idOf((await rig.plane.kubeadm(['token', 'create'])).trim())
    const [one, other] = [await cli().json('token create'), await cli().json('token create')]
    await expect.poll(async () => (await plan()).notStopped.items.map(({ id }) => id)).toContain(foreign)
    const revoked = await cli().out(`token revoke ${one.id}`)
    expect(revoked).toContain('1 unpinned token could take any name')
    expect(revoked).not.toMatch(/\bjoin\b/)
    expect(await cli().out('freeze --dry-run')).toMatch(
      new RegExp(`^This will freeze.*${other.id}.*NOT STOPPED.*${foreign}`, 's'),
    )
    expect((await succeeded(rig.service.admin('GET', ''))).frozen).toBeUndefined()
    expect(await cli().out('freeze --yes')).toContain('Joins are frozen')
    await cli().ok('thaw')

    const refusal = codeOf(await rig.service.admin('DELETE', `/tokens/${foreign}?any=true`))
    expect(codeOf(await rig.service.admin('GET', `/revocation-plan?token=${foreign}&any=true`))).toBe(refusal)
    expect(refusal).toContain('unsupported_cluster')
  })

  test.each([
    'grant pause NAME',
    'grant rotate NAME',
    'grant delete NAME',
    'token revoke ID',
    'keys rotate --retire-now',
  ])('of %s names the token and ends nothing, and the command takes --yes', async (line) => {
    const { name, pass } = await rig.grant()
    const machine = rig.instance().machine(pass)
    const { token } = await succeeded(machine.requestToken())
    const command = line.replace('NAME', name).replace('ID', idOf(token))
    expect(await cli().out(`${command} --dry-run`)).toMatch(new RegExp(`^This .*will delete .*${idOf(token)}`, 's'))
    expect([(await machine.requestToken()).body.token, await rig.secrets({ name })]).toEqual([
      token,
      [expect.anything()],
    ])
    await cli().ok(`${command} --yes`)
    expect(await rig.secrets({ name })).toEqual([])
  })

  test('of an edit shows its changes, and saves nothing', async () => {
    const { name } = await rig.grant()
    expect(await cli().out(`grant edit ${name} --max-nodes 7 --dry-run`)).toMatch(/would change.*maxNodes.*7/s)
    expect((await cli().json(`grant show ${name}`)).spec.maxNodes).toBeUndefined()
  })

  test('of revoking with eviction is carried out in batches, tokens first, and only by a caller with both rights', async () => {
    const grant = await rig.grant()
    const names = [await joined(grant), await joined(grant), await joined(grant)].map(({ name }) => name).sort()
    for (let n = 0; n < 3; n++) await rig.service.machine(grant.pass).requestToken()
    const path = `/grants/${grant.name}/revoke-and-evict`
    const inOurs = (line: string) => rig.plane.kubectl(['-n', 'kubejoin', 'create', ...line.split(' ')])
    await inOurs('serviceaccount revoker')
    const rules = [{ apiGroups: ['kubejoin.internal'], resources: ['joingrants/revoke'], verbs: ['create'] }]
    const roles = '/apis/rbac.authorization.k8s.io/v1/namespaces/kubejoin/roles'
    await succeeded(rig.plane.api('POST', roles, { metadata: { name: 'revoker' }, rules }))
    await inOurs('rolebinding revoker --role revoker --serviceaccount kubejoin:revoker')
    const token = await rig.tokenOf('revoker', ['kubejoin'])
    await expect
      .poll(async () => (await rig.service.api('POST', `/v1/clusters/default${path}`, {}, { token })).body.detail)
      .toContain('may not create nodes/evict')
    expect(await stateOf(grant)).toBe('active')

    const planned = await preview(rig, path)
    const small = rig.instance({ batchSize: 2 })
    const result = await untilComplete(() => succeeded(small.admin('POST', path)))
    expect(result).toMatchObject({
      complete: true,
      revocation: { stillTrusted: [] },
      eviction: { nodes: planned.eviction.nodes },
    })
    expect(result.eviction.nodes.map(({ name }) => name)).toEqual(names)
    expect(result.revocation.deleted.sort()).toEqual(planned.revocation.deleted)
    const last = (pattern) => small.calls.findLastIndex((call) => pattern.test(call))
    expect(last(/^DELETE .*bootstrap-token/)).toBeLessThan(
      small.calls.findIndex((call) => /^DELETE \/api\/v1\/nodes/.test(call)),
    )
    expect(await stateOf(grant)).toBe('revoked')
  })
})
