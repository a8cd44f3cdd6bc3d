import { beforeAll, describe, expect, test } from 'vitest'
import { NO_KUBELETS, startKubejoin, succeeded } from '../../lab/index.ts'
import { codeOf, unique, useRig } from '../rig.ts'

const rig = useRig(NO_KUBELETS)
const NODES = '/api/v1/nodes'
const PODS = '/api/v1/namespaces/default/pods'
const BUDGETS = '/apis/policy/v1/namespaces/default/poddisruptionbudgets'
let kubejoin
beforeAll(async () => {
  kubejoin = await startKubejoin(rig.plane, { serve: false })
})

const api = (...call: [string, string, unknown?]) => succeeded(rig.plane.api(...call))
const retire = (name, ...flags) => kubejoin.attempt(['node', 'retire', name, ...flags])
const nodeOf = (name) => rig.plane.api('GET', `${NODES}/${name}`)
const ready = (status: string) => ({ conditions: [{ type: 'Ready', status }] })
const READY = ready('True')
/** Only a kubelet's word ends such a pod. */
const STATEFUL = { owner: 'StatefulSet', terminationGracePeriodSeconds: 1 }

async function joined(grant, status: object = READY) {
  const machine = rig.service.machine(grant.pass)
  await machine.join()
  await api('PATCH', `${NODES}/${machine.held.name}/status`, { status })
  return { ...machine, name: machine.held.name }
}

/** A running pod. With no grace period, an eviction ends it without a kubelet's help. */
async function pod(nodeName, { owner = 'ReplicaSet', ...more } = {}) {
  const name = unique('pod')
  // An owner of an unknown API version is one that the garbage collector leaves alone.
  const ownerReferences = owner
    ? [{ apiVersion: 'example.com/v1', kind: owner, name, uid: name, controller: true }]
    : []
  const spec = { nodeName, terminationGracePeriodSeconds: 0, containers: [{ name: 'main', image: 'none' }], ...more }
  await api('POST', PODS, { metadata: { name, labels: { app: name }, ownerReferences }, spec })
  await api('PATCH', `${PODS}/${name}/status`, { status: { phase: 'Running', ...READY } })
  return name
}
const podNames = async (node) =>
  (await api('GET', `${PODS}?fieldSelector=spec.nodeName=${node}`)).items.map(({ metadata }) => metadata.name)

describe('node retire', () => {
  test('of several names checks them all first, and of a grant stops at a held node and goes on when repeated', async () => {
    const [grant, other] = [await rig.grant(), await rig.grant()]
    const names = [await joined(grant), await joined(grant), await joined(grant)].map(({ name }) => name).sort()
    const [first, second, third] = names
    const bystander = (await joined(other)).name
    const states = () =>
      Promise.all(
        [...names, bystander].map(async (name) => {
          const { status, body } = await nodeOf(name)
          return status === 404 ? 'gone' : body.spec.unschedulable ? 'cordoned' : 'open'
        }),
      )
    await pod(first)
    const slow = await pod(second, STATEFUL)

    expect((await retire(first, 'nosuch', '--yes')).stderr).toContain('"nosuch"')
    expect((await retire(first, '--grant', grant.name, '--yes')).status).toBe(2)
    expect(await states()).toEqual(['open', 'open', 'open', 'open'])

    const held = await retire('--grant', grant.name, '--yes', '--timeout', '2s', '-o', 'json')
    expect([held.status, held.stderr]).toEqual([3, expect.stringContaining(`not retired yet: ${third}`)])
    expect(JSON.parse(held.stdout)).toMatchObject({
      complete: false,
      nodes: [
        { name: first, complete: true },
        { name: second, complete: false, pods: [{ pod: `default/${slow}` }] },
      ],
    })
    expect(await states()).toEqual(['gone', 'cordoned', 'cordoned', 'open'])

    await api('DELETE', `${PODS}/${slow}?gracePeriodSeconds=0`)
    expect((await retire(...names, '--yes')).status).toBe(0)
    expect(await states()).toEqual(['gone', 'gone', 'gone', 'open'])
    expect(await retire('--grant', grant.name)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('no node to retire'),
    })
  })

  test('waits for a disruption budget, goes on when repeated, and leaves the node out and its place free', async () => {
    const grant = await rig.grant({ maxNodes: 1 })
    const node = await joined(grant)
    const [free, held, daemon] = [
      await pod(node.name),
      await pod(node.name),
      await pod(node.name, { owner: 'DaemonSet' }),
    ]
    await api('POST', BUDGETS, {
      metadata: { name: 'web' },
      spec: { minAvailable: 1, selector: { matchLabels: { app: held } } },
    })
    const allow = (disruptionsAllowed) =>
      api('PATCH', `${BUDGETS}/web/status`, {
        status: {
          observedGeneration: 1,
          disruptionsAllowed,
          currentHealthy: 1 + disruptionsAllowed,
          desiredHealthy: 1,
          expectedPods: 2,
        },
      })
    await allow(0)

    const plan = await retire(node.name, '--dry-run', '-o', 'json')
    expect(JSON.parse(plan.stdout).pods).toHaveLength(2)
    expect(JSON.parse(plan.stdout).pods).toEqual(
      expect.arrayContaining([
        { pod: `default/${free}` },
        { pod: `default/${held}`, heldBy: expect.stringContaining('budget web') },
      ]),
    )
    expect([
      plan.status,
      (await nodeOf(node.name)).body.spec.unschedulable,
      (await podNames(node.name)).length,
    ]).toEqual([0, undefined, 3])

    const late = await retire(node.name, '--timeout', '1s', '--yes')
    expect([late.status, late.stdout]).toEqual([3, expect.stringMatching(`${held}: The disruption budget web`)])
    expect(late.stderr).toContain(`default/${free} has left`)
    expect((await nodeOf(node.name)).body.spec.unschedulable).toBe(true)
    expect((await podNames(node.name)).sort()).toEqual([held, daemon].sort())
    expect(codeOf(await rig.service.machine(grant.pass).requestToken())).toBe('403 grant_full')

    await allow(1)
    expect(await retire(node.name, '--yes')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('Retired node'),
    })
    expect([(await nodeOf(node.name)).status, await podNames(node.name)]).toEqual([404, [daemon]])
    expect((await node.asNode('POST', NODES, { metadata: { name: node.name } })).status).toBe(403)
    expect((await retire(node.name, '--yes')).status).toBe(0)
    await joined(grant)
  })

  test('changes nothing while pods would lose work', async () => {
    const node = await joined(await rig.grant())
    const bare = await pod(node.name, { owner: '' })
    const scratch = await pod(node.name, { volumes: [{ name: 'scratch', emptyDir: {} }] } as any)
    const refused = await retire(node.name, '--yes')
    expect(refused.status).toBe(3)
    expect(refused.stdout).toMatch(new RegExp(`${bare}: .*--force`))
    expect(refused.stdout).toMatch(new RegExp(`${scratch}: .*--delete-emptydir-data`))
    expect([(await nodeOf(node.name)).body.spec.unschedulable, (await podNames(node.name)).length]).toEqual([
      undefined,
      2,
    ])
    expect((await retire(node.name, '--yes', '--force', '--delete-emptydir-data')).status).toBe(0)
  })

  test('refuses a misspelt name and a control-plane node, and the service itself cannot drain', async () => {
    expect(await retire('nobody', '--yes')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('No Node and no join'),
    })
    await api('POST', NODES, { metadata: { name: 'cp', labels: { 'node-role.kubernetes.io/control-plane': '' } } })
    expect(await retire('cp', '--yes')).toMatchObject({ status: 1, stderr: expect.stringContaining('control plane') })
    expect((await nodeOf('cp')).body.spec.unschedulable).toBeUndefined()
    const name = await pod('cp')
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } }
    expect(
      (await rig.plane.api('POST', `${PODS}/${name}/eviction`, eviction, { token: rig.tokens.service })).status,
    ).toBe(403)
  })
})

describe('a pod that may still run', () => {
  const isStopping = async (name) => Boolean((await api('GET', `${PODS}/${name}`)).metadata.deletionTimestamp)

  test('keeps an unreachable node from being retired, until the admin says that its machine is off', async () => {
    const { name } = await joined(await rig.grant(), ready('Unknown'))
    const db = await pod(name, STATEFUL)
    for (const flag of ['--dry-run', '--yes'])
      expect(await retire(name, flag)).toMatchObject({
        status: 3,
        stdout: expect.stringContaining(`default/${db}: it may still be running`),
        stderr: expect.stringContaining('--machine-is-off'),
      })
    expect([(await nodeOf(name)).body.spec.unschedulable, await isStopping(db)]).toEqual([undefined, false])
    expect(await retire(name, '--yes', '--machine-is-off')).toMatchObject({
      status: 0,
      stderr: expect.not.stringContaining('has left'),
    })
    expect((await nodeOf(name)).status).toBe(404)
  })

  test('stops the drain of a node that becomes unreachable meanwhile', async () => {
    const { name } = await joined(await rig.grant())
    const db = await pod(name, STATEFUL)
    const retiring = retire(name, '--yes')
    await expect.poll(() => isStopping(db)).toBe(true)
    await api('PATCH', `${NODES}/${name}/status`, { status: ready('Unknown') })
    const { status, stderr } = await retiring
    expect([status, stderr, (await nodeOf(name)).status]).toEqual([3, expect.stringContaining('--machine-is-off'), 200])
    expect(stderr).not.toContain('has left')
  })

  test('is waited for on a node that is only NotReady, whatever the admin says of the machine', async () => {
    const { name } = await joined(await rig.grant(), ready('False'))
    const db = await pod(name, STATEFUL)
    expect(await retire(name, '--yes', '--timeout', '3s', '--machine-is-off')).toMatchObject({
      status: 3,
      stdout: expect.stringContaining(`${db}: it is stopping`),
    })
    await api('DELETE', `${PODS}/${db}?gracePeriodSeconds=0`)
    expect((await retire(name, '--yes')).status).toBe(0)
  })

  test("is neither a DaemonSet's nor one that has finished", async () => {
    const { name } = await joined(await rig.grant(), ready('Unknown'))
    await pod(name, { owner: 'DaemonSet' })
    await api('PATCH', `${PODS}/${await pod(name, STATEFUL)}/status`, { status: { phase: 'Succeeded' } })
    expect((await retire(name, '--yes')).status).toBe(0)
  })

  test("stops node remove if it is a StatefulSet's, and node replace too while the old kubelet runs", async () => {
    const grant = await rig.grant()
    const run = (verb, name, ...flags) => kubejoin.attempt(['node', verb, name, '--yes', ...flags])
    const [cutOff, reimaged, plain] = await Promise.all([0, 1, 2].map(() => joined(grant, ready('Unknown'))))
    const running = await joined(grant)
    for (const { name } of [cutOff, reimaged, running]) await pod(name, STATEFUL)
    await pod(plain.name)
    for (const [verb, { name }, advice] of [
      ['remove', cutOff, '--machine-is-off'],
      ['replace', running, 'node retire'],
    ] as const) {
      expect(await run(verb, name)).toMatchObject({ status: 1, stderr: expect.stringContaining(advice) })
      expect((await nodeOf(name)).status).toBe(200)
    }
    expect((await run('remove', cutOff.name, '--machine-is-off')).status).toBe(0)
    expect([(await run('replace', reimaged.name)).status, (await run('remove', plain.name)).status]).toEqual([0, 0])
  })
})

test('node list gives each node its grant, version and standing, and the doctor warns of skew', async () => {
  await rig.reset()
  const at = (kubeletVersion) => ({ ...READY, nodeInfo: { kubeletVersion } })
  const [active, revoked] = [await rig.grant(), await rig.grant()]
  const [fine, oldest, back] = [
    await joined(active, at('v1.32.1')),
    await joined(revoked, at('v1.31.4')),
    await joined(active),
  ]
  await succeeded(rig.service.admin('POST', `/grants/${revoked.name}/revoke`, {}))
  await succeeded(rig.service.admin('POST', `/nodes/${back.name}/remove`, {}))
  await back.register()
  const labels = { 'node-role.kubernetes.io/control-plane': '' }
  await api('POST', NODES, { metadata: { name: 'cp', labels }, status: at('v1.33.0') })
  await api('POST', NODES, { metadata: { name: 'ancient' }, status: at('v1.30.9') })
  await api('POST', NODES, { metadata: { name: 'early' }, status: at('v1.35.0') })

  const table = await kubejoin.cli(['node', 'list'])
  expect(table).toMatch(new RegExp(`${fine.name} .* v1.32.1 +${active.name} +joined`))
  expect(table).toMatch(new RegExp(`${oldest.name} .* v1.31.4 +${revoked.name} +grant-revoked`))
  expect(table).toMatch(new RegExp(`${back.name} .* ${active.name} +returned`))
  expect(table).toMatch(/cp .* control-plane +v1.33.0 +- +unmanaged/)

  const { findings } = await succeeded(rig.service.admin('GET', '/diagnosis'))
  expect(findings.filter(({ check }) => check === 'skew').map(({ status, detail }) => `${status} ${detail}`)).toEqual([
    expect.stringMatching(/^warning Newer .*: early \(1.35\).$/),
    expect.stringMatching(/^warning Too old .*: ancient \(1.30\).$/),
    `warning An upgrade of the cluster to 1.35 would leave these too old: cp (1.33), ${oldest.name} (1.31).`,
  ])
})
