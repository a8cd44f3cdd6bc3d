// Drift, and the service's part in an update. test/machine and test/real have the machine's part.
import { randomBytes } from 'node:crypto'
import { describe, expect, test } from 'vitest'
import { GrantSpec } from '../../../src/distributions/grant-spec.ts'
import { digestsOf } from '../../../src/distributions/setup-fields.ts'
import { certificateRequest } from '../../../src/lab/simulated-machine.ts'
import { sha256Hex } from '../../../src/lib/certificates.ts'
import { MINUTE } from '../../../src/lib/time.ts'
import { proofName } from '../../../src/updates/identify.ts'
import { commandLine } from '../../lab/command-line.ts'
import { NO_KUBELETS, succeeded } from '../../lab/index.ts'
import { CSRS, codeOf, inDays, OURS, unique, useRig } from '../rig.ts'

const rig = useRig(NO_KUBELETS)
const SECRETS = '/api/v1/namespaces/kubejoin-secrets/secrets'
const NO_EXECUTE = { key: 'reserved', effect: 'NoExecute' }
const START_UP = { key: 'starting', effect: 'NoSchedule' }

const api = (...call: [string, string, unknown?]) => succeeded(rig.plane.api(...call))
const cli = () => commandLine({ KUBECONFIG: rig.plane.kubeconfig })
const newKey = () => randomBytes(32).toString('hex')
const nodeOf = ({ name }) => api('GET', `/api/v1/nodes/${name}`)
const patchNode = ({ name }, patch: object, part = '') => api('PATCH', `/api/v1/nodes/${name}${part}`, patch)
const edit = ({ name }, spec: object) => api('PATCH', `${OURS}/joingrants/${name}`, { spec })
const fieldsOf = async ({ name }) => digestsOf(GrantSpec.parse((await api('GET', `${OURS}/joingrants/${name}`)).spec))
const taintsOf = async (node) => ((await nodeOf(node)).spec.taints ?? []).filter(({ key }) => !key.includes('/'))
const driftOf = async ({ name }) =>
  (await succeeded(rig.service.admin('GET', '/nodes'))).items.find((node) => node.name === name).drift

async function grantWithSecret(spec = {}) {
  const secret = unique('s')
  await api('POST', SECRETS, { metadata: { name: secret }, stringData: { password: 'Zq7-first', token: 'Zq7-env' } })
  const from = (key) => ({ secretKeyRef: { name: secret, key } })
  const registries = [{ host: 'registry.example.com', username: 'robot', passwordFrom: from('password') }]
  const grant = await rig.grant({ registries, env: [{ name: 'TOKEN', valueFrom: from('token') }], ...spec })
  return {
    ...grant,
    secret,
    rotate: () => api('PATCH', `${SECRETS}/${secret}`, { stringData: { password: 'Zq7-second' } }),
  }
}

/** A node that joins as the script does. */
async function joined(grant, name = unique('w'), fields = undefined) {
  const machine = rig.service.machine(grant.pass, name)
  const updateKey = newKey()
  const asked = { nodeName: name, machineKey: machine.machineKey }
  await succeeded(rig.service.api('POST', '/v1/admissions', asked, { token: grant.pass }))
  await machine.join({ setup: { fields: fields ?? (await fieldsOf(grant)), key: sha256Hex(updateKey) } })
  await patchNode({ name }, { status: { conditions: [{ type: 'Ready', status: 'True' }] } }, '/status')
  return { ...machine, name, updateKey }
}

/** One run of the update's script. `fileAs` files its CSR. */
async function run(node, grant, fileAs = node.asNode) {
  const caller = { machineKey: newKey(), updateKey: node.updateKey }
  const { request } = await certificateRequest('any')
  const spec = { request, signerName: 'kubejoin.internal/update', usages: ['digital signature'] }
  if (fileAs) await succeeded(fileAs('POST', CSRS, { metadata: { name: proofName(caller.machineKey) }, spec }))
  const post = (path, body) => rig.service.api('POST', path, { ...caller, ...body }, { token: grant.pass })
  return {
    begin: async (more = {}) => post('/v1/updates', { fields: await fieldsOf(grant), ...more }),
    end: (more = {}) => succeeded(post('/v1/updates/progress', { step: 'done', ...more })),
  }
}

async function update(node, grant, more = {}) {
  const { begin, end } = await run(node, grant)
  const plan = await succeeded(begin(more))
  await end()
  return plan
}

describe('drift', () => {
  test('names each field and Secret that has changed, and none that only a join uses', async () => {
    const grant = await grantWithSecret({ kubeletArgs: { a: '1', b: '2' } })
    const node = await joined(grant)
    await edit(grant, {
      expiresAt: inDays(9),
      maxNodes: 5,
      preJoin: ['true'],
      waitFor: '1m',
      packages: [],
      keepSwap: false,
    })
    expect(await driftOf(node)).toEqual([])

    const said = await cli().out(`grant edit ${grant.name} --label pool=blue --kubelet-arg a=2 --runtime crio`)
    await grant.rotate()

    expect(said).toContain(`This leaves 1 node behind. Apply it with: kubejoin node update --grant ${grant.name}`)
    expect(await driftOf(node)).toEqual(['labels', 'kubeletArgs', 'runtime', `secret/${grant.secret}`])
    expect(await cli().out(`node list --grant ${grant.name}`)).toContain('labels,kubeletArgs,runtime,secret/')
    expect((await cli().attempt('status')).stdout).toMatch(
      new RegExp(`Behind their grant.*${node.name} +${grant.name} +labels`, 's'),
    )
    expect(JSON.stringify(await rig.joins(grant))).not.toMatch(new RegExp(`Zq7|${btoa('Zq7-first')}`))
  })

  test('is of the script that ran, if the grant was edited before the token', async () => {
    const grant = await rig.grant()
    const fields = await fieldsOf(grant)
    await edit(grant, { packages: ['nfs-common'], labels: { pool: 'blue' } })

    expect(await driftOf(await joined(grant, undefined, fields))).toEqual(['labels', 'packages'])
  })

  test("has the version only while the kubelet's own is older than the cluster's", async () => {
    const node = await joined(await rig.grant())
    for (const [kubeletVersion, drift] of [
      ['v1.33.99', ['version']],
      ['v1.34.0+k0s', ['version']],
      ['v1.34.99', []],
    ]) {
      await patchNode(node, { status: { nodeInfo: { kubeletVersion } } }, '/status')
      expect(await driftOf(node)).toEqual(drift)
    }
  })

  test("is unknown for an earlier release's node until its first update, which brings no lifted taint back", async () => {
    const grant = await rig.grant({ taints: [START_UP] })
    const node = await joined(grant)
    const [join] = await rig.joins(grant)
    await api('PATCH', `${OURS}/nodejoins/${join.metadata.name}`, { status: { setup: null, secretVersions: null } })
    await edit(grant, { taints: [START_UP, NO_EXECUTE] })
    expect(await driftOf(node)).toEqual(['unknown'])

    await update(node, grant, { registered: ['starting:NoSchedule'] })

    expect([await driftOf(node), await taintsOf(node)]).toEqual([[], [NO_EXECUTE]])
  })

  test('stays after a failure, and while an update that may have changed the machine has not reported', async () => {
    const grant = await rig.grant()
    const node = await joined(grant)
    await edit(grant, { packages: ['nfs-common'] })
    const { begin, end } = await run(node, grant)
    await succeeded(begin())
    await edit(grant, { packages: null })
    expect(await driftOf(node)).toEqual(['packages'])

    await end({ failure: 'step packages failed' })

    expect(await driftOf(node)).toEqual([])
    expect((await rig.events('UpdateFailed')).at(-1).message).toBe(`${node.name}: step packages failed`)
  })
})

describe("a Secret's value", () => {
  test('goes to the node, also under a grant that is full and has expired, but not one that only commands use', async () => {
    const grant = await grantWithSecret({ maxNodes: 1 })
    const node = await joined(grant)
    expect(await update(node, grant)).toMatchObject({ state: 'current', secrets: {} })
    await grant.rotate()
    await edit(grant, { expiresAt: inDays(-1), approval: 'manual' })

    const { fields, secrets } = await update(node, grant)

    expect([fields, secrets]).toEqual([['registries'], { 'registries.0.passwordFrom': btoa('Zq7-second') }])
    expect(await driftOf(node)).toEqual([])
  })

  test("goes to no pass alone, no other user, no other grant's node, and no holder of just the certificate", async () => {
    const grant = await grantWithSecret()
    const [node, stranger] = [await joined(grant), await joined(await rig.grant())]
    await grant.rotate()
    const runs = [
      await run(node, grant, null),
      await run(node, grant, rig.plane.api),
      await run(stranger, grant),
      await run({ ...node, updateKey: newKey() }, grant),
    ]

    for (const { begin } of runs) expect(codeOf(await begin())).toBe('401 invalid_proof')
  })

  test("does not go to a name's earlier machine", async () => {
    const grant = await grantWithSecret()
    const earlier = await joined(grant)
    const { begin } = await run(earlier, grant)
    await succeeded(rig.service.admin('POST', `/nodes/${earlier.name}/replace`, {}))
    await joined(grant, earlier.name)
    await grant.rotate()

    expect(codeOf(await begin())).toBe('401 invalid_proof')
  })

  test.each([
    ['node_evicted', (_, node) => `/nodes/${node.name}/evict`],
    ['grant_revoked', (grant) => `/grants/${grant.name}/revoke`],
    ['grant_paused', (grant) => `/grants/${grant.name}/pause`],
    ['cluster_frozen', () => '/freeze'],
  ])('is stopped by %s, even if that comes while the request is handled', async (code, pathOf) => {
    const grant = await grantWithSecret()
    const node = await joined(grant)
    await grant.rotate()
    const { begin } = await run(node, grant)
    rig.service.once('after', /^PUT .*nodejoins/, () =>
      succeeded(rig.instance().admin('POST', pathOf(grant, node), {})),
    )

    const [answers, byCommand] = [[await begin(), await begin()], await cli().attempt(`node update ${node.name}`)]
    await rig.service.admin('POST', '/thaw', {})

    expect(answers.map(codeOf)).toEqual([`403 ${code}`, `403 ${code}`])
    expect([byCommand.status, byCommand.stdout]).toEqual([1, ''])
  })
})

test('a script from before the last edit is refused, and a field that needs a new join stays as drift', async () => {
  const grant = await rig.grant()
  const node = await joined(grant)
  const fields = await fieldsOf(grant)
  await edit(grant, { runtime: 'crio', packages: ['nfs-common'] })
  expect(codeOf(await (await run(node, grant)).begin({ fields }))).toBe('409 conflict')

  expect((await update(node, grant)).fields).toEqual(['packages'])

  expect(await driftOf(node)).toEqual(['runtime'])
  expect((await cli().ok(`node update ${node.name}`)).stderr).toContain('Only a new join changes runtime')
})

describe('node update', () => {
  test("changes labels and taints with no pod, and leaves a person's own", async () => {
    const labels = { kept: '1', changed: '1', dropped: '1', taken: '1', removed: '1' }
    const grant = await rig.grant({ labels, taints: [START_UP] })
    const node = await joined(grant)
    await patchNode(node, { metadata: { labels: { ...labels, taken: 'mine', removed: null, own: '1' } } })
    await patchNode(node, { spec: { taints: [{ key: 'own', effect: 'NoSchedule' }] } })
    const added = { key: 'added', value: 'x', effect: 'PreferNoSchedule' }
    await edit(grant, { labels: { changed: '2', dropped: null, taken: null }, taints: [START_UP, added] })
    const before = await nodeOf(node)
    expect(await cli().out(`node update --grant ${grant.name} --dry-run`)).toMatch(
      /set label changed=2\n +remove label dropped\n +set taint added=x:Pref/,
    )
    expect((await nodeOf(node)).metadata.labels).toEqual(before.metadata.labels)

    await cli().ok(`node update --grant ${grant.name}`)

    const own = Object.entries((await nodeOf(node)).metadata.labels).filter(([key]) => !key.includes('/'))
    expect(Object.fromEntries(own)).toEqual({ kept: '1', changed: '2', taken: 'mine', own: '1' })
    expect((await taintsOf(node)).map(({ key }) => key)).toEqual(['own', 'added'])
    expect(await driftOf(node)).toEqual([])
    expect((await rig.plane.api('GET', '/api/v1/namespaces/kubejoin-updates')).status).toBe(404)
  })

  test("drains before a NoExecute taint, loses no work unasked, and leaves a person's cordon", async () => {
    const grant = await rig.grant()
    const [node, cordoned] = [await joined(grant), await joined(grant)]
    await patchNode(cordoned, { spec: { unschedulable: true } })
    const spec = {
      nodeName: node.name,
      terminationGracePeriodSeconds: 0,
      containers: [{ name: 'main', image: 'none' }],
    }
    await api('POST', '/api/v1/namespaces/default/pods', { metadata: { name: 'bare' }, spec })
    await edit(grant, { taints: [NO_EXECUTE] })
    const refused = await cli().attempt(`node update ${node.name}`)
    expect([refused.status, refused.stdout]).toEqual([3, expect.stringMatching(/default\/bare: .*--force/)])
    expect(await taintsOf(node)).toEqual([])

    await cli().ok(`node update --grant ${grant.name} --force --max-unavailable 2`)

    expect((await api('GET', '/api/v1/namespaces/default/pods')).items).toEqual([])
    expect(await taintsOf(node)).toEqual([NO_EXECUTE])
    expect([(await nodeOf(node)).spec.unschedulable, (await nodeOf(cordoned)).spec.unschedulable]).toEqual([
      undefined,
      true,
    ])
  })

  test('drains only for the kubelet settings that decide which pods may run', async () => {
    const grant = await rig.grant()
    const node = await joined(grant)
    const drains = async (kubeletArgs) => {
      await edit(grant, { kubeletArgs })
      return (await cli().json(`node update ${node.name} --dry-run`)).nodes[0].drains
    }

    expect([await drains({ v: '2' }), await drains({ 'max-pods': '20' })]).toEqual([false, true])
  })

  test('leaves out a node whose kubelet does not report, and says so', async () => {
    const grant = await rig.grant()
    const node = await joined(grant)
    await patchNode(node, { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } }, '/status')
    await edit(grant, { packages: ['nfs-common'] })

    const preview = await cli().out(`node update --grant ${grant.name} --dry-run`)
    const { status, stdout } = await cli().attempt(`node update --grant ${grant.name}`)

    expect([status, stdout]).toEqual([3, `Left out, as no kubelet reports: ${node.name}\n`])
    expect(preview).toBe(`This will update 0 of 1 node.\n${stdout}`)
  })

  test('says how to update a node that has no image, or whose grant has ended', async () => {
    const grant = await rig.grant()
    const { name } = await joined(grant)
    await edit(grant, { packages: ['nfs-common'] })
    expect((await cli().attempt(`node update ${name}`)).stdout).toContain(
      `kubejoin script ${grant.name} --action update | ssh root@${name} sh`,
    )

    await cli().ok(`grant revoke ${grant.name} --yes`)
    for (const nodes of [name, `--grant ${grant.name}`])
      expect(await cli().refused(`node update ${nodes}`)).toContain('kubejoin node adopt')
    await cli().ok(`grant delete ${grant.name} --yes`)
    expect(await cli().refused(`node update ${name}`)).toContain('kubejoin node adopt')
  })

  test('does not put an old node among those that are evicted for having joined since a leak', async () => {
    const grant = await rig.grant()
    const honest = await joined(grant)
    rig.clock.ahead = 120 * MINUTE
    await edit(grant, { packages: ['nfs-common'] })
    await update(honest, grant)
    const stranger = await joined(grant)

    const { nodes } = await succeeded(
      rig.service.admin('POST', `/grants/${grant.name}/evict-nodes`, { since: '1h', dryRun: true }),
    )

    expect(nodes.map(({ name }) => name)).toEqual([stranger.name])
  })

  test('upgrades no worker while a control-plane node is behind, and never a control-plane node', async () => {
    const grant = await rig.grant()
    const [worker, member] = [await joined(grant), await joined(grant)]
    await patchNode(member, { metadata: { labels: { 'node-role.kubernetes.io/control-plane': '' } } })
    for (const node of [worker, member])
      await patchNode(node, { status: { nodeInfo: { kubeletVersion: 'v1.33.1' } } }, '/status')

    expect(await cli().refused(`node update ${worker.name} --upgrade`)).toContain('Finish upgrading the control plane')
    expect(await cli().refused(`node update ${member.name} --upgrade`)).toContain('Use kubeadm upgrade')
    await api('DELETE', `/api/v1/nodes/${member.name}`)
  })

  test.each([
    ['', 'Give either'],
    ['w1 --grant g', 'Give either'],
    ['missing', 'There is no Node "missing"'],
    ['--grant missing', 'There is no grant "missing"'],
    ['w1 --max-unavailable 0', 'whole number'],
  ])('refuses: node update %s', async (words, cause) => {
    const { status, stderr } = await cli().attempt(`node update ${words}`)
    expect([status > 0, stderr]).toEqual([true, expect.stringContaining(cause)])
  })
})
