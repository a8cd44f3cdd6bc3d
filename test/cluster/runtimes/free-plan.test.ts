// The Worker in workerd with 50 calls for each request or cron. Every request meets a new instance, with empty caches.
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest'
import { createClient, untilComplete } from '../../../src/api/client.ts'
import { ROUTES } from '../../../src/api/routes/index.ts'
import { PARTS } from '../../../src/doctor/finding.ts'
import { wholeDiagnosis } from '../../../src/doctor/whole.ts'
import { CAPABILITIES } from '../../../src/manifests/capabilities.ts'
import { simulatedMachine, succeeded, waitFor } from '../../lab/index.ts'
import { inDays, OURS, unique, useRig } from '../rig.ts'
import { byName, CRON, ON_FREE_PLAN, ROOT } from './deploy.ts'
import { bundleWorker, startWorkerd } from './workerd.ts'

const rig = useRig({ certSANs: ['localhost'] })
const alerts = []
const receiver = createServer(async (request, response) => {
  alerts.push(await json(request))
  response.end()
})
let workerd
/** The requests of this test that were refused a call. */
const overLimit = []

beforeAll(async () => {
  await rig.reinstall({}, { allow: Object.keys(CAPABILITIES) })
  await once(receiver.listen(0, '127.0.0.1'), 'listening')
  const url = `http://localhost:${(receiver.address() as any).port}/`
  const webhook = {
    metadata: { name: 'kubejoin-webhook' },
    stringData: { url, key: 'k'.repeat(32), nodeEvents: 'true' },
  }
  await succeeded(rig.plane.api('POST', '/api/v1/namespaces/kubejoin/secrets', webhook))
  workerd = await startWorkerd((await bundleWorker(ON_FREE_PLAN)).dir, {
    main: 'free-plan.js',
    variables: { KUBEJOIN_KUBECONFIG: rig.serviceKubeconfig(byName(rig.plane)) },
    trust: rig.plane.ca,
  })
})
afterEach(() => void overLimit.splice(0))
afterAll(() => Promise.all([workerd?.stop(), receiver.close()]))

async function send(method, target, body?, headers = {}) {
  const all = { 'test-cold': '1', accept: 'application/json', 'cf-connecting-ip': '192.0.2.21', ...headers }
  const answer: any = await (await fetch(workerd.url + target, { method, body, headers: all })).json()
  if (answer.calls.length > 50) overLimit.push(`${method} ${target}: ${answer.calls.length} calls`)
  return answer
}
const bearer = (token) => ({ authorization: `Bearer ${token}` })
const api = createClient(ROUTES, (method, target, body) => send(method, target, body, bearer(rig.tokens.admin)))
async function service(method, path, body?, { token }: any = {}) {
  const { status, text } = await send(method, path, body && JSON.stringify(body), bearer(token))
  return { status, body: JSON.parse(text) }
}
const cron = (turn: number) =>
  send('GET', '/', undefined, { 'test-tick': JSON.stringify({ cron: CRON, scheduledTime: turn * 300_000 }) })
const times = (count: number, make) => Promise.all(Array.from({ length: count }, make))

test("the schedule that takes turns is wrangler.toml's", () => {
  expect(readFileSync(join(ROOT, 'wrangler.toml'), 'utf8')).toContain(`crons = ["${CRON}"]`)
})

test('a machine is approved and joins under a cap, and every request of its life fits', async () => {
  const name = unique('g')
  await api.createGrant({ name, spec: { expiresAt: inDays(90), maxNodes: 3, approval: 'manual' } })
  const pass = await rig.passOf(name)
  const machine = simulatedMachine({ service, server: rig.plane.server, pass, name: 'w1' })
  expect((await send('GET', '/v1/join', undefined, bearer(pass))).status).toBe(200)
  const { body: waiting } = await machine.requestToken()
  await api.approveJoin({ join: 'w1', code: waiting.code })
  await machine.join()

  const { id } = await api.createToken({})
  const reads = ROUTES.filter(({ method, path }) => method === 'get' && /^\/v1\/clusters(?!.*diagnosis)/.test(path))
  for (const { id: operation, path } of reads)
    await api[operation]({ ...(path.includes('{name}') && { name }), ...(path.includes('{join}') && { join: 'w1' }) })
  await api.patchGrant({ name, spec: { maxNodes: 4 } })
  await api.inspect({ content: pass })
  await api.revokeToken({ id })
  await api.pauseGrant({ name })
  await api.resumeGrant({ name })
  await api.rotateGrant({ name })
  await api.evictNode({ name: 'w1' })
  await api.readmitNode({ name: 'w1' })
  await api.freeze({})
  await api.thaw({})
  await api.deleteGrant({ name })
  expect(overLimit).toEqual([])
})

test('a diagnosis that runs out of calls is not healthy, and its parts add up to the whole', async () => {
  const first = await api.getDiagnosis()
  expect(first.healthy).toBe(false)
  expect(first.findings.filter(({ status }) => status === 'failed')).toEqual([])
  overLimit.length = 0

  const summary = ({ healthy, findings }) => [healthy, findings.map(({ check, status }) => `${check} ${status}`).sort()]
  const unlimited = await succeeded(rig.instance().admin('GET', '/diagnosis'))
  expect(summary(await wholeDiagnosis(api))).toEqual(summary(unlimited))
  expect(unlimited.healthy).toBe(true)
  expect(overLimit).toEqual([expect.stringContaining('/diagnosis:')])
  expect(await rig.secrets()).toEqual([])
  // The rest is room for what other clusters have, such as a tunnel, and grants with Secrets.
  for (const part of PARTS) {
    const { calls } = await send(
      'GET',
      `/v1/clusters/default/diagnosis?part=${part}`,
      undefined,
      bearer(rig.tokens.admin),
    )
    expect(calls.length, part).toBeLessThanOrEqual(42)
  }
})

test("an hour's crons run the whole doctor, and tell of each fault once", async () => {
  const role = '/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings/kubejoin'
  await succeeded(rig.plane.api('DELETE', role))
  await succeeded(rig.service.admin('POST', '/freeze', {}))
  const failures = () => alerts.filter(({ type }) => type === 'doctor.failed').flatMap(({ data }) => data.alerts)
  for (let turn = 0; turn < 24; turn++) {
    expect((await cron(turn)).status).toBe(200)
    // After the doctor's turn, the sweep gets only the calls that are left.
    if (turn % 3 !== 2) expect(overLimit).toEqual([])
    overLimit.length = 0
    // Two turns are minutes apart, and a kind of alert is quiet for one minute after a message.
    if (turn % 3 === 2) await endQuiet()
  }
  await succeeded(rig.service.admin('POST', '/thaw', {}))
  await rig.reinstall()
  expect(failures().map(({ subject }) => subject)).toEqual(['freeze', 'rbac'])
})

async function endQuiet() {
  const path = '/apis/coordination.k8s.io/v1/namespaces/kubejoin/leases/alert-doctor.failed'
  const key = 'kubejoin.internal/alerts'
  const { quietUntil, ...memory } = JSON.parse((await succeeded(rig.plane.api('GET', path))).metadata.annotations[key])
  await succeeded(rig.plane.api('PATCH', path, { metadata: { annotations: { [key]: JSON.stringify(memory) } } }))
}

test('the cron works through a backlog that needs many times its calls', async () => {
  const grant = await rig.grant()
  await times(20, () => succeeded(rig.service.machine(grant.pass).requestToken()))
  await succeeded(rig.plane.api('DELETE', `${OURS}/joingrants/${grant.name}`))
  let runs = 0
  for (; runs < 25 && (await rig.secrets(grant)).length > 0; runs++) expect((await cron(0)).status).toBe(200)
  expect(await rig.secrets(grant)).toEqual([])
  expect(runs).toBeGreaterThan(1)
})

// The calls run out at another point with each count.
test.each([1, 6, 8, 10, 30])(
  'with %i tokens, a revocation and an eviction are complete once the client has repeated them',
  async (count) => {
    const grant = await rig.grant()
    await times(4, () => rig.service.machine(grant.pass).join())
    await times(count, () => succeeded(rig.service.machine(grant.pass).requestToken()))
    const { complete, revocation, eviction } = await untilComplete(() => api.revokeAndEvict({ name: grant.name }))
    expect([complete, revocation.failed, eviction.failed]).toEqual([true, [], []])
    expect([await rig.secrets(grant), await rig.list('/api/v1/nodes')]).toEqual([[], []])
  },
)

test('an import that needs more calls says how much is left', async () => {
  const { name } = await rig.grant({ inventory: true })
  const machines = Array.from({ length: 100 }, (_, n) => ({ nodeName: `r${n}`, serial: `SERIAL${n}` }))
  let added = 0
  await waitFor('the import', async () => {
    const answer = await api.importMachines({ name, machines })
    added += answer.added
    return answer.remaining === 0
  })
  expect(added).toBe(100)
})
