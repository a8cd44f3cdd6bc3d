// The service's side of control-plane joins. The test plays the kubelets, and runs the real kubeadm in place of the pod.
import { createDecipheriv } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { NO_KUBELETS, startKubejoin, succeeded } from '../../lab/index.ts'
import { codeOf, idOf, inDays, OURS, SECRETS, unique, useRig } from '../rig.ts'

const rig = useRig({ ...NO_KUBELETS, nodeEndpoint: 'api.example.com:6443' })
const CONTROL_PLANE = { role: 'control-plane', singleUse: true }
const ROLE = 'node-role.kubernetes.io/control-plane'
const SYSTEM_PODS = '/api/v1/namespaces/kube-system/pods'
const OUR_PODS = '/api/v1/namespaces/kubejoin/pods'
const KEYS = `${SECRETS}/kubeadm-certs`
const api = (...call: [string, string, unknown?]) => succeeded(rig.plane.api(...call))
const create = (spec) =>
  rig.service.admin('POST', '/grants', { name: unique('g'), spec: { expiresAt: inDays(1), ...spec } })
const conditions = (values: object) => Object.entries(values).map(([type, status]) => ({ type, status }))
let beforeAllowing

async function installAs(distribution: string, settings = {}) {
  await rig.reinstall({ distribution, nodeEndpoint: '', ...settings }, { allow: ['control-plane-joins'] })
  rig.service.cluster.cache.clear()
}

beforeAll(async () => {
  beforeAllowing = await create(CONTROL_PLANE)
  await installAs('kubeadm')
})

async function setNode(name, labels: object = { [ROLE]: '' }, status: object = {}) {
  await rig.plane.api('POST', '/api/v1/nodes', { metadata: { name } })
  await api('PATCH', `/api/v1/nodes/${name}`, { metadata: { labels } })
  await api('PATCH', `/api/v1/nodes/${name}/status`, {
    status: { conditions: conditions({ Ready: 'True' }), ...status },
  })
}

async function setComponent(component, nodeName, { ready = 'True', version = 'v1.34.3', address = '192.0.2.11' } = {}) {
  const name = `${component}-${nodeName}`
  const annotations = {
    'kubernetes.io/config.mirror': name,
    'kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint': `${address}:6443`,
  }
  await rig.plane.api('DELETE', `${SYSTEM_PODS}/${name}?gracePeriodSeconds=0`)
  await api('POST', SYSTEM_PODS, {
    metadata: { name, labels: { tier: 'control-plane', component }, annotations },
    spec: { nodeName, containers: [{ name: component, image: `registry.k8s.io/${component}:${version}` }] },
  })
  await api('PATCH', `${SYSTEM_PODS}/${name}/status`, { status: { conditions: conditions({ Ready: ready }) } })
}

async function setMember(name) {
  await setNode(name)
  for (const component of ['etcd', 'kube-apiserver']) await setComponent(component, name)
}

/** Asks for a token, and does the work of the upload's pod as soon as the service has made it. */
async function tokenWithKeys(machine) {
  rig.service.once('after', /^POST .*kubejoin\/pods/, async ({ body: { metadata, spec } }) => {
    const { data } = await api('GET', `/api/v1/namespaces/kubejoin/secrets/${metadata.name}`)
    const config = join(rig.plane.dir, 'upload.yaml')
    writeFileSync(config, atob(data['kubeadm.yaml']).replace('"/etc/kubernetes/pki"', `"${rig.plane.dir}/pki"`))
    const [{ command, args }] = spec.containers
    await rig.plane.kubeadm([...command.slice(1), ...args, '--config', config, '--kubeconfig', rig.plane.kubeconfig])
    await api('PATCH', `${OUR_PODS}/${metadata.name}/status`, { status: { phase: 'Succeeded' } })
  })
  const ask = () => succeeded(machine.requestToken({ addresses: ['192.0.2.12'] }))
  await expect.poll(async () => (await ask()).state).toBe('issued')
  return ask()
}

const machineOf = async (spec = {}) =>
  rig.service.machine((await rig.grant({ ...CONTROL_PLANE, ...spec })).pass, unique('cp'))
const joinOf = async (machine) =>
  (await rig.list(`${OURS}/nodejoins`, `kubejoin.internal/node=${machine.held.name}`))[0]

describe('a control-plane grant', () => {
  beforeEach(() => setMember('first'))

  test('needs the capability, and a limit on who can use it', async () => {
    expect(beforeAllowing.body.detail).toContain('kubejoin install --allow control-plane-joins')
    expect((await create({ role: 'control-plane' })).body.detail).toMatch(/singleUse.*manual.*proof/)
    const oidc = (sub) => ({
      oidc: { issuer: 'https://a.example', jwksUrl: 'https://a.example/keys', tokenFile: '/t', claims: { sub } },
    })
    expect((await create({ role: 'control-plane', proof: oidc(['cp-*']) })).status).toBe(400)
    expect((await create({ role: 'control-plane', proof: oidc(['cp-2', 'cp-3']) })).status).toBe(201)
    expect((await create({ role: 'control-plane', approval: 'manual' })).status).toBe(201)
    expect((await create({ ...CONTROL_PLANE, onFailure: { powerOff: true } })).body.detail).toContain('quorum')
  })

  test('lasts two hours unless it says otherwise, by command, file or API, and a second apply does not extend it', async () => {
    const { cli } = await startKubejoin(rig.plane, { serve: false })
    const apply = () =>
      cli(['grant', 'apply', '-f', '-'], { input: JSON.stringify({ name: 'file', spec: CONTROL_PLANE }) })
    const hoursOf = async (name) =>
      Math.round((Date.parse((await api('GET', `${OURS}/joingrants/${name}`)).spec.expiresAt) - Date.now()) / 3_600_000)
    await cli(['grant', 'create', 'command', '--role', 'control-plane', '--single-use'])
    expect(await hoursOf('command')).toBe(2)
    await cli(['grant', 'create', 'copy', '--like', 'command'])
    await cli(['grant', 'create', 'longer', '--like', 'command', '--ttl', '5h'])
    await cli(['grant', 'create', 'workers'])
    await apply()
    await succeeded(rig.service.admin('POST', '/grants', { name: 'api', spec: CONTROL_PLANE }))
    expect(await Promise.all(['copy', 'file', 'api', 'longer', 'workers'].map(hoursOf))).toEqual([2, 2, 2, 5, 720])

    await api('PATCH', `${OURS}/joingrants/file`, { spec: { expiresAt: inDays(-1) } })
    await apply()
    expect(await hoursOf('file')).toBe(-24)
    expect((await create({ expiresAt: undefined })).body.detail).toContain('spec.expiresAt')
  })

  test("is said by inspect to lead to the cluster's keys", async () => {
    const exposedBy = async (spec) => {
      const content = (await rig.grant(spec)).pass
      return (await succeeded(rig.service.admin('POST', '/inspect', { content }))).passes[0].exposed.join()
    }
    expect(await exposedBy(CONTROL_PLANE)).toContain("the cluster's keys")
    expect(await exposedBy({})).not.toContain("the cluster's keys")
  })

  test("has its machines approved only with their code, which a worker's approval does not need", async () => {
    const machine = await machineOf({ approval: 'manual' })
    const worker = rig.service.machine((await rig.grant({ approval: 'manual' })).pass)
    const [{ code, id }] = [await succeeded(machine.requestToken()), await succeeded(worker.requestToken())]
    const approve = (name, body = {}) => rig.service.admin('POST', `/joins/${name}/approve`, body)
    for (const reference of [machine.held.name, id])
      for (const body of [{}, { code: '' }]) expect((await approve(reference, body)).body.detail).toContain('--code')
    expect(codeOf(await approve(id, { code: 'BBBB-BBBB' }))).toBe('409 conflict')
    expect((await joinOf(machine)).status.admitted).toBeUndefined()
    expect((await succeeded(approve(id, { code }))).role).toBe('control-plane')
    await succeeded(approve(worker.held.name))
  })

  test("is never made out of a worker's grant or pass", async () => {
    const grant = await rig.grant({ singleUse: true })
    const spec = { role: 'control-plane' }
    expect((await rig.service.admin('PATCH', `/grants/${grant.name}`, { spec })).body.detail).toContain(
      'role cannot be changed',
    )
    expect((await rig.plane.api('PATCH', `${OURS}/joingrants/${grant.name}`, { spec })).status).toBe(422)
    expect(codeOf(await rig.service.machine(grant.pass).requestToken(spec))).toBe('400 invalid_request')
  })
})

describe('kubeadm', () => {
  beforeEach(async () => {
    await rig.reset()
    await setMember('first')
  })

  test('gives the keys to one join at a time, for as long as it runs, and is done when the new member is healthy', async () => {
    const [one, two, worker] = [await machineOf(), await machineOf(), rig.service.machine((await rig.grant()).pass)]
    const tokensBefore = (await rig.list(SECRETS)).length
    const { certificateKey } = await tokenWithKeys(one)
    expect(await two.requestToken()).toMatchObject({
      body: { code: 'control_plane_busy', detail: expect.stringContaining(one.held.name) },
    })

    const sealed = Buffer.from((await succeeded(one.asToken('GET', KEYS))).data['ca.key'], 'base64')
    const decipher = createDecipheriv(
      'aes-256-gcm',
      Buffer.from(certificateKey, 'hex'),
      sealed.subarray(0, 12),
    ).setAuthTag(sealed.subarray(-16))
    expect(decipher.update(sealed.subarray(12, -16), undefined, 'utf8') + decipher.final('utf8')).toBe(
      readFileSync(join(rig.plane.dir, 'pki/ca.key'), 'utf8'),
    )
    expect(await succeeded(worker.requestToken())).not.toHaveProperty('certificateKey')
    await worker.fileCsr()
    const classic = await succeeded(rig.service.admin('POST', '/tokens', {}))
    await expect
      .poll(async () => (await rig.plane.api('GET', KEYS, undefined, { token: classic.token })).status)
      .toBe(403)
    expect((await worker.asToken('GET', KEYS)).status).toBe(403)

    await one.fileCsr()
    await one.reach('approved')
    await one.waitForCertificate()
    await one.register()
    await setNode(one.held.name)
    await setComponent('kube-apiserver', one.held.name)
    await setComponent('etcd', one.held.name, { ready: 'False' })
    expect((await one.progress()).body.state).toBe('approved')
    await setComponent('etcd', one.held.name)
    expect((await one.progress()).body.state).toBe('joined')

    // The worker's token and the classic one are all that is left.
    expect([
      (await rig.plane.api('GET', KEYS)).status,
      (await rig.list(SECRETS)).length,
      await rig.list(OUR_PODS),
    ]).toEqual([404, tokensBefore + 2, []])
    const stored = await Promise.all(
      [`${OURS}/nodejoins`, '/api/v1/namespaces/kubejoin/secrets', '/api/v1/namespaces/kubejoin/events'].map((path) =>
        rig.list(path),
      ),
    )
    expect(JSON.stringify([stored, rig.service.log])).not.toMatch(new RegExp(`${certificateKey}|control-plane-keys`))
    await rig.service.sweep()
    expect((await joinOf(one)).status).toMatchObject({ state: 'joined' })
    expect((await joinOf(one)).status.clash).toBeUndefined()
    expect((await rig.service.admin('POST', `/nodes/${one.held.name}/evict`, {})).body.detail).toMatch(
      /kubectl drain .* kubejoin-reset .* kubectl delete node/,
    )

    expect((await tokenWithKeys(two)).certificateKey).not.toBe(certificateKey)
    const revoked = await succeeded(rig.service.admin('POST', `/grants/${(await joinOf(two)).spec.grant}/revoke`, {}))
    expect([revoked.complete, revoked.stillTrusted[0].nodeName, (await rig.plane.api('GET', KEYS)).status]).toEqual([
      true,
      two.held.name,
      404,
    ])
  })

  test('the sweep takes the keys from a join whose grant was deleted with kubectl', async () => {
    const machine = await machineOf()
    await tokenWithKeys(machine)
    await api('DELETE', `${OURS}/joingrants/${(await joinOf(machine)).spec.grant}`)
    await rig.service.sweep()
    expect([(await rig.plane.api('GET', KEYS)).status, await rig.secrets()]).toEqual([404, []])
  })

  test('a join whose upload failed leaves the keys that an admin had uploaded before', async () => {
    const { metadata } = await api('POST', SECRETS, { metadata: { name: 'kubeadm-certs' } })
    onTestFinished(() => rig.plane.api('DELETE', KEYS))
    await expect.poll(() => Date.now() - Date.parse(metadata.creationTimestamp)).toBeGreaterThan(1000)
    const machine = await machineOf()
    rig.service.between = async (call, proceed) => {
      const response = await proceed()
      if (call.method === 'POST' && call.path.startsWith(OUR_PODS))
        await api('PATCH', `${OUR_PODS}/${call.body.metadata.name}/status`, { status: { phase: 'Failed' } })
      return response
    }
    expect((await machine.requestToken()).body.detail).toContain('failed')
    await succeeded(machine.progress({ failure: 'gave up' }))
    expect([(await rig.plane.api('GET', KEYS)).status, await rig.secrets()]).toEqual([200, []])
  })

  test('hands out nothing while the control plane is unhealthy, half upgraded or without a stable endpoint', async () => {
    const machine = await machineOf()
    const refusal = async () => (await machine.requestToken()).body.detail
    await setComponent('etcd', 'first', { ready: 'False' })
    expect(await refusal()).toContain('the etcd member on first is not healthy')
    await setMember('first')
    await setComponent('kube-apiserver', 'first', { version: 'v1.34.1' })
    expect(await refusal()).toContain('several versions (v1.34.1, v1.34.3)')
    await setComponent('kube-apiserver', 'first', { address: 'api.example.com' })
    expect(await refusal()).toContain("is one control-plane machine's own")
    await setMember('first')
    await setNode('first', undefined, { conditions: conditions({ Ready: 'Unknown' }) })
    expect(await refusal()).toContain('first has stopped reporting')
    expect([await rig.secrets(), await rig.list(OUR_PODS), (await joinOf(machine)).status.trustedAt]).toEqual([
      [],
      [],
      undefined,
    ])
  })

  test('a join that ends half way holds the next one up, and says what to run, unless its machine has cleaned up', async () => {
    const [tidy, lost, next] = [await machineOf(), await machineOf(), await machineOf()]
    await tokenWithKeys(tidy)
    await succeeded(tidy.progress({ failure: 'kubeadm join failed', leftControlPlane: true }))
    await tokenWithKeys(lost)
    rig.clock.ahead = 16 * 60_000
    await rig.service.sweep()
    expect((await rig.plane.api('GET', KEYS)).status).toBe(404)
    const steps = new RegExp(`https://192.0.2.12:2380 .* member remove ID .* kubejoin node remove ${lost.held.name}`)
    expect((await joinOf(lost)).status).toMatchObject({ state: 'expired', failure: expect.stringMatching(steps) })
    expect((await next.requestToken()).body.detail).toMatch(steps)
    rig.clock.ahead = 0
    const { findings } = await succeeded(rig.service.admin('GET', '/diagnosis'))
    expect(findings.find(({ check }) => check === 'control-plane-joins')).toMatchObject({
      status: 'failed',
      fix: expect.stringMatching(steps),
    })
    await succeeded(rig.service.admin('POST', `/nodes/${lost.held.name}/remove`, {}))
    await tokenWithKeys(next)
    await succeeded(next.progress({ failure: 'stopped', leftControlPlane: true }))
  })
})

describe('taking the capability back', () => {
  const disallow = () => rig.reinstall({}, { disallow: ['control-plane-joins'] })
  const unsetAllow = () => api('PATCH', '/api/v1/namespaces/kubejoin/configmaps/kubejoin', { data: { allow: null } })
  const freeze = () => {
    onTestFinished(() => rig.service.admin('POST', '/thaw', {}))
    return succeeded(rig.service.admin('POST', '/freeze', {}))
  }
  beforeEach(async () => {
    await rig.reset()
    await installAs('kubeadm')
    await setMember('first')
  })

  test("ends an open join and deletes the uploaded keys, and leaves a worker's join alone", async () => {
    const [machine, worker] = [await machineOf(), rig.service.machine((await rig.grant()).pass)]
    await tokenWithKeys(machine)
    const { token } = await succeeded(worker.requestToken())
    const { warnings } = await disallow()
    expect((await rig.plane.api('GET', KEYS)).status).toBe(404)
    expect((await rig.secrets()).map((secret) => secret['token-id'])).toEqual([idOf(token)])
    expect(warnings.join()).toContain(machine.held.name)
    expect((await freeze()).complete).toBe(true)
  })

  test('by the setting alone has the sweep end an open join', async () => {
    await tokenWithKeys(await machineOf())
    await unsetAllow()
    expect((await rig.service.sweep()).errors).toEqual([])
    expect([(await rig.plane.api('GET', KEYS)).status, await rig.secrets()]).toEqual([404, []])
  })

  test('by deleting its roles lets a freeze complete, and the doctor names what the service could not delete', async () => {
    const machine = await machineOf()
    await tokenWithKeys(machine)
    await unsetAllow()
    const roles = ['kubejoin-control-plane-joins', 'kubejoin:control-plane']
    for (const namespace of ['kubejoin', 'kube-system'])
      await rig.plane.kubectl(['-n', namespace, 'delete', 'role', '--ignore-not-found', ...roles])
    await expect.poll(async () => (await machine.asToken('GET', KEYS)).status).toBe(403)
    expect([(await freeze()).complete, await rig.secrets()]).toEqual([true, []])

    const local = rig.instance({ clusters: [rig.asAdmin()], trustCaller: true })
    const leftovers = async () =>
      (await succeeded(local.admin('GET', '/diagnosis'))).findings.filter(({ fix }) => fix?.includes('kubeadm-certs'))
    const [{ fix }] = await leftovers()
    for (const [, command] of fix.matchAll(/kubectl ([^;]+)/g)) await rig.plane.kubectl(command.split(' '))
    expect([(await rig.plane.api('GET', KEYS)).status, await leftovers()]).toEqual([404, []])
  })

  test.each([
    ['has returned', (act) => act()],
    ['comes while a request is answered', (act) => rig.service.once('before', /^GET \S*kubejoin-secrets/, act)],
  ])("stops k3s's server token once it %s", async (_when, arrange) => {
    await installAs('k3s', { nodeEndpoint: 'api.example.com:6443' })
    const name = unique('server')
    await api('POST', '/api/v1/namespaces/kubejoin-secrets/secrets', {
      metadata: { name },
      stringData: { token: 'hunter2' },
    })
    const machine = await machineOf({ serverTokenFrom: { secretKeyRef: { name, key: 'token' } } })
    await arrange(disallow)
    const { body } = await machine.requestToken()
    expect(JSON.stringify(body)).not.toContain('hunter2')
    expect(body.detail).toContain('--allow control-plane-joins')
  })
})

describe('other distributions', () => {
  beforeEach(() => rig.reset())

  test('Talos is refused with the reason', async () => {
    await installAs('talos')
    expect((await create(CONTROL_PLANE)).body.detail).toContain('must run Talos')
  })

  test('k0s gets a token for its join API alone, and a controller without a Node joins by its Lease', async () => {
    await installAs('k0s')
    const config = (api) => ({ k0sController: { config: JSON.stringify({ kind: 'ClusterConfig', spec: { api } }) } })
    expect((await create(CONTROL_PLANE)).body.detail).toContain('--k0s-config')
    expect((await create({ ...CONTROL_PLANE, ...config({}) })).body.detail).toContain(
      'no stable control-plane endpoint',
    )
    const machine = await machineOf(config({ externalAddress: 'api.example.com' }))
    const { clusters, users } = parse(
      gunzipSync(Buffer.from((await succeeded(machine.requestToken())).token, 'base64')).toString(),
    )
    expect([clusters[0].cluster.server, users[0].name]).toEqual([
      'https://api.example.com:9443',
      'controller-bootstrap',
    ])
    const [secret] = await rig.secrets()
    expect([secret['token-id'], Object.keys(secret).filter((key) => /usage|groups/.test(key))]).toEqual([
      idOf(users[0].user.token),
      ['usage-bootstrap-controller-join', 'usage-controller-join'],
    ])
    expect((await machine.progress()).body.state).toBe('issued')
    await api('POST', '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases', {
      metadata: { name: `k0s-ctrl-${machine.held.name}` },
      spec: {
        holderIdentity: 'run',
        leaseDurationSeconds: 600,
        renewTime: new Date().toISOString().replace('Z', '000Z'),
      },
    })
    expect([(await machine.progress()).body.state, await rig.secrets()]).toEqual(['joined', []])
  })

  test.each(['k3s', 'rke2'])(
    '%s gets its server token only with its turn, and is done when its member votes',
    async (name) => {
      await installAs(name)
      const serverTokenFrom = { secretKeyRef: { name, key: 'token' } }
      expect((await create(CONTROL_PLANE)).body.detail).toContain('--server-token-from')
      expect((await create({ ...CONTROL_PLANE, serverTokenFrom })).body.detail).toContain(
        'no stable control-plane endpoint',
      )
      expect((await create({ serverTokenFrom })).status).toBe(400)
      await installAs(name, { nodeEndpoint: 'api.example.com:6443' })
      const labels = { [ROLE]: 'true', 'node-role.kubernetes.io/etcd': 'true' }
      await setNode('first', labels)
      const [one, two] = [await machineOf({ serverTokenFrom }), await machineOf({ serverTokenFrom })]
      expect((await one.requestToken()).body).toMatchObject({
        state: 'waiting',
        detail: expect.stringContaining('does not exist'),
      })
      await api('POST', '/api/v1/namespaces/kubejoin-secrets/secrets', {
        metadata: { name },
        stringData: { token: 'K10abc::server:hunter2\n' },
      })
      expect((await one.requestToken()).body.token).toMatch(/^K10[0-9a-f]{64}::server:hunter2$/)
      expect(codeOf(await two.requestToken())).toBe('409 control_plane_busy')
      const pass = await rig.passOf((await joinOf(two)).spec.grant)
      const early = await rig.service.api(
        'POST',
        '/v1/admissions',
        { nodeName: two.held.name, machineKey: two.machineKey },
        { token: pass },
      )
      expect(JSON.stringify(early.body)).not.toMatch(/hunter2|SzEwYWJj/)

      await setNode(one.held.name, labels)
      expect((await one.progress()).body.state).toBe('issued')
      await setNode(one.held.name, labels, { conditions: conditions({ Ready: 'True', EtcdIsVoter: 'True' }) })
      expect((await one.progress()).body.state).toBe('joined')
      expect(JSON.stringify([await joinOf(one), rig.service.log])).not.toContain('hunter2')
    },
  )

  test('without the capability, admission refuses the service a controller token and the deletion of the keys', async () => {
    await rig.reinstall({ distribution: 'kubeadm' }, { disallow: ['control-plane-joins'] })
    await api('POST', SECRETS, { metadata: { name: 'kubeadm-certs' } })
    const asService = (method, path, body?) =>
      rig.plane.api(method, `${path}?dryRun=All`, body, { token: rig.tokens.service })
    const token = (more) => ({
      type: 'bootstrap.kubernetes.io/token',
      metadata: { name: 'bootstrap-token-abcdef', labels: { 'app.kubernetes.io/managed-by': 'kubejoin' } },
      stringData: { expiration: inDays(0.5), ...more },
    })
    await expect.poll(async () => (await asService('DELETE', KEYS)).status).toBe(403)
    expect((await asService('POST', SECRETS, token({ 'usage-controller-join': 'true' }))).status).toBe(403)
    expect([(await asService('POST', SECRETS, token({}))).status, (await asService('GET', KEYS)).status]).toEqual([
      201, 403,
    ])
  })
})
