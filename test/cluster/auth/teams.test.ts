// Two teams share a cluster, each with a real Role on its own grant.
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { describe, expect, onTestFinished, test } from 'vitest'
import { ROUTES } from '../../../src/api/routes/index.ts'
import { commandLine } from '../../lab/command-line.ts'
import { NO_KUBELETS, succeeded } from '../../lab/index.ts'
import { joined, NODES } from '../nodes/credentials.ts'
import { codeOf, inDays, OURS, unique, useRig } from '../rig.ts'
import { account, filesOf, from, fullSpec, mayUse, rule, teamRules } from './roles.ts'

const rig = useRig(NO_KUBELETS)
const admin = (method, path, body?) => succeeded(rig.service.admin(method, path, body))
const itemsOf = async (call, field = 'name') => (await succeeded(call)).items.map((one) => one[field]).sort()
const hasNode = async (name) => (await rig.plane.api('GET', `${NODES}/${name}`)).status === 200

async function teams(spec = {}) {
  const [red, blue] = await Promise.all([rig.grant(spec), rig.grant(spec)])
  return { red, blue, team: await account(rig, teamRules(red.name)) }
}

async function waiting(grant, name?: string, fields?) {
  const machine = rig.service.machine(grant.pass, name)
  const { id, code, nodeName, state } = (await machine.requestToken(fields)).body
  expect(state).toBe('waiting')
  return { id, code, nodeName, machine }
}

/** The call is refused, and its answer has this advice. */
async function expectRefusal(call, advice: string) {
  const { status, body } = await call
  expect([status, body.detail ?? body.message]).toEqual([403, expect.stringContaining(advice)])
  expect(JSON.stringify(body)).not.toContain('kubejoin-admin')
}
const onNodes = (verb, { name }) => `${verb} on joingrants/nodes with resourceNames [${name}]`

describe("a team's Role", () => {
  test("shows its own grants, joins, nodes, machines and evictions, and no one else's", async () => {
    const { red, blue, team } = await teams()
    const [own, theirs, gone, theirsGone] = await Promise.all([red, blue, red, blue].map((one) => joined(rig, one)))
    for (const { name } of [gone, theirsGone]) await admin('POST', `/nodes/${name}/evict`, {})
    for (const { name } of [red, blue])
      await admin('POST', `/grants/${name}/machines`, { machines: [{ nodeName: `of-${name}`, serial: `S-${name}` }] })

    expect(await itemsOf(team.api('GET', '/grants'))).toEqual([red.name])
    for (const query of ['', '?order=newest', `?grant=${red.name}`])
      expect(await itemsOf(team.api('GET', `/joins${query}`), 'nodeName')).toEqual([own.name, gone.name].sort())
    expect(await itemsOf(team.api('GET', `/joins?node=${theirs.name}`))).toEqual([])
    expect(await itemsOf(team.api('GET', '/nodes'))).toEqual([own.name])
    expect(await itemsOf(team.api('GET', '/machines'), 'grant')).toEqual([red.name])
    expect(await itemsOf(team.api('GET', '/evictions'))).toEqual([gone.name])
    const { periods } = await succeeded(team.api('GET', '/join-counts'))
    expect(periods.reduce((sum, one) => sum + one.joined, 0)).toBe(2)
    expect((await succeeded(team.api('GET', `/joins/${own.name}`))).grant).toBe(red.name)
    await succeeded(team.api('GET', `/revocation-plan?grant=${red.name}`))

    for (const reference of [theirs.name, (await admin('GET', `/joins/${theirs.name}`)).id])
      await expectRefusal(team.api('GET', `/joins/${reference}`), onNodes('get', blue))
    for (const path of ['/joins', '/join-counts', '/machines', '/revocation-plan'])
      await expectRefusal(team.api('GET', `${path}?grant=${blue.name}`), onNodes('list', blue))
    await expectRefusal(team.api('GET', '/revocation-plan'), 'list on nodejoins')
  })

  test('shows only its own among the machines that fit no entry', async () => {
    const { red, blue, team } = await teams({ inventory: true })
    for (const { pass } of [red, blue]) await rig.service.machine(pass).requestToken({ serial: 'STRANGE1' })
    expect(await itemsOf(team.api('GET', '/machines?unlisted=true'), 'grant')).toEqual([red.name])
  })

  test("is refused every route on another's grant, and is told exactly what it may call", async () => {
    const { red, blue, team } = await teams()
    const { operations, grants } = await succeeded(team.api('GET', '/whoami'))
    expect([operations, grants.map(({ name }) => name)]).toEqual([[], [red.name]])
    const [own, theirs] = await Promise.all([red, blue].map((one) => joined(rig, one)))

    for (const route of ROUTES.filter(({ caller }) => typeof caller === 'object')) {
      // The body and the query are invalid, so a call that is allowed does nothing.
      async function isAllowed({ name }, node) {
        const path = route.path
          .replace('{cluster}', 'default')
          .replace(/(?<=grants\/)\{\w+\}/, name)
          .replace(/\{\w+\}/, node.name)
        const query = route.id === 'planRevocation' ? `?grant=${name}` : route.method === 'delete' ? '?unknown=1' : ''
        const { status } = await rig.service.api(
          route.method.toUpperCase(),
          path + query,
          route.body && { unknown: true },
          team,
        )
        return status !== 403
      }
      expect(await isAllowed(red, own), route.id).toBe(grants[0].operations.includes(route.id))
      if (route.params) expect(await isAllowed(blue, theirs), route.id).toBe(false)
    }
  })

  test('approves and denies its own machines, also where another waits under the same name', async () => {
    const { red, blue, team } = await teams({ approval: 'manual' })
    const theirs = await waiting(blue)
    for (const verb of ['approve', 'deny'])
      for (const reference of [theirs.id, theirs.nodeName])
        await expectRefusal(team.api('POST', `/joins/${reference}/${verb}`, {}), onNodes('create', blue))

    const [own, unwanted] = [await waiting(red, theirs.nodeName), await waiting(red)]
    const approve = (body) => team.api('POST', `/joins/${own.nodeName}/approve`, body)
    expect(codeOf(await approve({ code: theirs.code }))).toBe('409 conflict')
    expect((await succeeded(approve({}))).id).toBe(own.id)
    await succeeded(team.api('POST', `/joins/${unwanted.nodeName}/deny`, {}))

    expect((await theirs.machine.requestToken()).body.token).toBeUndefined()
    expect((await own.machine.requestToken()).body.token).toBeDefined()
    expect(codeOf(await unwanted.machine.requestToken())).toBe('403 join_revoked')
  })

  test.each(['evict', 'replace', 'remove'])('may %s the node that it has now, and no other', async (verb) => {
    const { red, blue, team } = await teams()
    const act = ({ name }) => team.api('POST', `/nodes/${name}/${verb}`, {})
    const own = await joined(rig, red)
    expect((await succeeded(act(own))).complete).toBe(true)
    expect(await hasNode(own.name)).toBe(false)

    // The team had this name before, and has a machine that asks for it again.
    const passedOn = await joined(rig, red)
    await admin('POST', `/nodes/${passedOn.name}/replace`, {})
    await joined(rig, blue, passedOn.name)
    expect(codeOf(await rig.service.machine(red.pass, passedOn.name).requestToken())).toBe('409 name_taken')
    await expectRefusal(act(passedOn), onNodes('delete', blue))

    const labelled = { name: unique('other'), labels: { 'kubejoin.internal/grant': red.name } }
    await succeeded(rig.plane.api('POST', NODES, { metadata: labelled }))
    for (const { name } of [labelled, { name: 'nobody' }])
      await expectRefusal(act({ name }), `create on nodes/${verb} with resourceNames [${name}]`)
    expect([await hasNode(passedOn.name), await hasNode(labelled.name)]).toEqual([true, true])
  })

  test('evicts all of its grant, but not the names that it gave up, and readmits none', async () => {
    const { red, blue, team } = await teams()
    const [own, passedOn] = await Promise.all([joined(rig, red), joined(rig, red)])
    await admin('POST', `/nodes/${passedOn.name}/replace`, {})
    await joined(rig, blue, passedOn.name)
    for (const route of ['evict-nodes', 'revoke-and-evict'])
      await expectRefusal(
        team.api('POST', `/grants/${red.name}/${route}`, { includeReleased: true }),
        'create on nodes/evict',
      )
    const revoker = await account(rig, [rule('joingrants/revoke', ['create'], [red.name])])
    await expectRefusal(revoker.api('POST', `/grants/${red.name}/revoke-and-evict`, {}), onNodes('delete', red))
    expect((await admin('GET', `/grants/${red.name}`)).state).toBe('active')

    await succeeded(team.api('POST', `/grants/${red.name}/revoke-and-evict`, {}))
    expect([await hasNode(own.name), await hasNode(passedOn.name)]).toEqual([false, true])
    await expectRefusal(
      team.api('POST', `/nodes/${own.name}/readmit`, {}),
      `nodes/readmit with resourceNames [${own.name}]`,
    )
  })

  test("cannot approve its machine into the place of another team's silent Node", async () => {
    const { red, blue, team } = await teams()
    async function approveInPlaceOf({ name }) {
      const status = { conditions: [{ type: 'Ready', status: 'Unknown' }] }
      await succeeded(rig.plane.api('PATCH', `${NODES}/${name}/status`, { status }))
      const { id, code } = await waiting(red, name, { expiredCertificate: {} })
      return team.api('POST', `/joins/${id}/approve`, { code })
    }
    await expectRefusal(approveInPlaceOf(await joined(rig, blue)), onNodes('create', blue))
    await succeeded(approveInPlaceOf(await joined(rig, red)))
  })

  test('adopts with rights on both grants, and a node that has none only with rights on all', async () => {
    const { red, blue, team } = await teams()
    const [own, theirs] = await Promise.all([joined(rig, red), joined(rig, blue)])
    const loose = { name: unique('loose') }
    await succeeded(rig.plane.api('POST', NODES, { metadata: loose }))
    const adopt = ({ name }, grant) => team.api('POST', `/nodes/${name}/adopt`, { grant: grant.name })
    await expectRefusal(adopt(theirs, red), onNodes('update', blue))
    await expectRefusal(adopt(own, blue), onNodes('update', blue))

    await team.give([rule('joingrants/nodes', ['update'], [blue.name])])
    expect((await succeeded(adopt(theirs, red))).from).toBe(blue.name)
    await expectRefusal(adopt(loose, red), 'belongs to no grant')
    await team.give([rule('joingrants/nodes', ['update'])])
    await succeeded(adopt(loose, red))
  })

  test("writes only its own inventory, also with kubectl and an entry that has its grant's name", async () => {
    const { red, blue } = await teams()
    const team = await account(rig, [rule('joinmachines', ['*'], [red.name])])
    const apply = ({ name: grant }) =>
      team.direct(
        'PATCH',
        `${OURS}/joinmachines/${red.name}?fieldManager=team`,
        { ...typeOf('JoinMachine'), metadata: { name: red.name }, spec: { grant, nodeName: 'm', serial: 'S1' } },
        { 'content-type': 'application/apply-patch+yaml' },
      )
    await expectRefusal(apply(blue), 'create on joinmachines')
    await succeeded(apply(red))
  })

  test('counts through a group and a ClusterRole, and ends with its binding', async () => {
    const [grant, team] = await Promise.all([rig.grant(), account(rig)])
    const subject = { kind: 'Group', name: 'system:serviceaccounts:kubejoin' }
    const takeBack = await team.give(teamRules(grant.name), { kind: 'ClusterRole', subject })
    expect(await itemsOf(team.api('GET', '/grants'))).toEqual([grant.name])
    await takeBack()
    await expectRefusal(team.api('GET', '/grants'), 'get on joingrants with resourceNames [GRANT]')
  })

  test('is the only way to learn from a refusal whether a name exists, and whose it is', async () => {
    const [node, stranger] = await Promise.all([rig.grant().then((grant) => joined(rig, grant)), account(rig)])
    for (const [method, path] of [
      ['GET', '/joins/NAME'],
      ['POST', '/nodes/NAME/evict'],
    ]) {
      const told = async (name) =>
        (await stranger.api(method, path.replace('NAME', name))).body.detail.replaceAll(name, '')
      expect(await told(node.name)).toBe(await told('nobody'))
    }
  })

  test('on 300 grants costs no more calls than a Worker may make', async () => {
    const grant = await rig.grant()
    const team = await account(rig)
    const names = [grant.name, ...Array.from({ length: 299 }, (_, index) => `pool-${index}`)]
    await team.give(teamRules(...names.slice(0, 150)))
    await team.give(teamRules(...names.slice(150)), { kind: 'ClusterRole' })
    const { name } = await joined(rig, grant)
    async function read(path: string, most: number) {
      const service = rig.instance()
      const answer = await succeeded(service.api('GET', `/v1/clusters/default${path}`, undefined, team))
      expect(service.calls.length, path).toBeLessThanOrEqual(most)
      return answer
    }
    expect((await read('/whoami', 45)).grants).toHaveLength(300)
    expect((await read('/joins', 12)).items).toMatchObject([{ nodeName: name }])
  })

  test('is enough for the command, with --server', async () => {
    const { red, blue, team } = await teams()
    const [own, theirs] = await Promise.all([joined(rig, red), joined(rig, blue)])
    const server = createServer(async (request, response) => {
      const { status, body } = await rig.service.api(
        request.method,
        request.url,
        (await text(request)) || undefined,
        team,
      )
      response.writeHead(status).end(JSON.stringify(body))
    })
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve))
    onTestFinished(() => void server.close())
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
    const cli = commandLine({ KUBEJOIN_TOKEN: team.token }, ['--server', url])

    await cli.ok(`grant edit ${red.name} --max-nodes 5 --label team=red`)
    await cli.ok(`machine add m1 --grant ${red.name} --serial RED1`)
    await cli.ok(`user-data ${red.name}`)
    for (const command of [
      'status',
      'grant list',
      `grant show ${red.name}`,
      'node list',
      'join list',
      `join show ${own.name}`,
      'machine list',
    ]) {
      const shown = await cli.out(command)
      expect(shown, command).toMatch(new RegExp(`\\b${red.name}\\b`))
      expect(shown, command).not.toMatch(new RegExp(`\\b(${blue.name}|${theirs.name})\\b`))
    }
    expect(await cli.out('status')).toMatch(/Health: +not checked/)
    expect(await cli.refused(`node evict ${theirs.name} --yes`)).toContain(onNodes('delete', blue))
    await cli.ok(`node evict ${own.name} --yes`)
    await cli.ok(`grant revoke ${red.name} --yes`)
  })
})

const typeOf = (kind: string) => ({ apiVersion: 'kubejoin.internal/v1alpha1', kind })
const TRUSTED = 'node-restriction.kubernetes.io/pci'

const WAYS = {
  'the API': (team, { name }, spec) => team.api('PATCH', `/grants/${name}`, { spec }),
  kubectl: (team, { name }, spec) => team.direct('PATCH', `${OURS}/joingrants/${name}`, { spec }),
}

describe.each(Object.entries(WAYS))('through %s', (way, patch) => {
  test('a reference to a Secret needs the right to use it, and one that is stored stays', async () => {
    const { red, team } = await teams({ files: filesOf(['given']) })
    await succeeded(patch(team, red, { maxNodes: 3, files: [{ path: '/etc/moved', contentFrom: from('given') }] }))
    for (const [field, value] of Object.entries(fullSpec(() => 'theirs')))
      await expectRefusal(patch(team, red, { [field]: value }), 'use on secrets with resourceNames [theirs]')
    await expectRefusal(patch(team, red, { env: [{ name: 'A', valueFrom: from('given', 'other') }] }), '[given]')
    expect(JSON.stringify(await admin('GET', `/grants/${red.name}`))).not.toContain('theirs')

    await mayUse(team, ['own'])
    await succeeded(patch(team, red, { files: filesOf(['given', 'own']) }))
    await succeeded(patch(team, red, { files: null }))
    await expectRefusal(patch(team, red, { files: filesOf(['given']) }), '[given]')
  })

  test('each of 32 references is checked, and each of all that a grant can hold', async () => {
    const { red, team } = await teams()
    const names = Array.from({ length: 81 }, (_, index) => `own-${index}`)
    await mayUse(team, names)
    for (const bad of [0, 27, 28, 31, 55, 56, 79, 80])
      await expectRefusal(
        patch(
          team,
          red,
          fullSpec((index) => (index === bad ? 'theirs' : names[index])),
        ),
        '[theirs]',
      )
    await expectRefusal(patch(team, red, { files: filesOf(names.slice(0, 32).with(31, 'theirs')) }), '[theirs]')

    rig.service.calls.length = 0
    await succeeded(patch(team, red, { files: filesOf(names.slice(0, 32)) }))
    expect(rig.service.calls.filter((call) => /accessreviews|rbac/.test(call)).length).toBeLessThanOrEqual(8)
    await succeeded(patch(team, red, { files: null }))
    await succeeded(
      patch(
        team,
        red,
        fullSpec((index) => names[index]),
      ),
    )
  })

  test('a new grant needs the same rights, which kubejoin-admin has', async () => {
    const creator = await account(rig, [rule('joingrants', ['create'])])
    const create = (fields) => {
      const [name, spec] = [unique('g'), { expiresAt: inDays(1), ...fields }]
      return way === 'kubectl'
        ? creator.direct('POST', `${OURS}/joingrants`, { ...typeOf('JoinGrant'), metadata: { name }, spec })
        : creator.api('POST', '/grants', { name, spec })
    }
    await succeeded(create({ labels: { a: 'b' } }))
    await expectRefusal(create({ files: filesOf(['theirs']) }), '[theirs]')
    await expectRefusal(create({ role: 'control-plane', singleUse: true, serverTokenFrom: from('theirs') }), '[theirs]')
    await expectRefusal(create({ labels: { [TRUSTED]: 'yes' } }), 'use on trustedlabels')

    const { rules } = await succeeded(
      rig.plane.api('GET', '/apis/rbac.authorization.k8s.io/v1/namespaces/kubejoin/roles/kubejoin-admin'),
    )
    await creator.give(rules)
    await succeeded(create({ ...fullSpec((index) => `any-${index}`), labels: { [TRUSTED]: 'yes' } }))
  })

  test('a trusted label in a grant needs its right, and one that is stored stays', async () => {
    const { red, team } = await teams({ labels: { [TRUSTED]: 'no' } })
    const label = (labels) => patch(team, red, { labels })
    await succeeded(label({ team: 'red', 'not-node-restriction.kubernetes.io/a': 'b' }))
    for (const labels of [{ [TRUSTED]: 'yes' }, { [`${TRUSTED}2`]: 'no' }, { [`example.com.${TRUSTED}`]: 'no' }])
      await expectRefusal(label(labels), 'use on trustedlabels')
    await succeeded(label({ [TRUSTED]: null }))
    await team.give([rule('trustedlabels', ['use'])])
    await succeeded(label({ [TRUSTED]: 'yes' }))
  })

  test('a trusted label in an inventory needs its right, also to move it to another name', async () => {
    const grant = await rig.grant()
    const racker = await account(rig, [rule('joinmachines', ['create', 'patch'])])
    const entry = { nodeName: unique('m'), serial: 'S1', labels: { [TRUSTED]: 'no' } }
    await admin('POST', `/grants/${grant.name}/machines`, { machines: [entry] })
    const { metadata } = (await rig.list(`${OURS}/joinmachines`)).find(({ spec }) => spec.grant === grant.name)
    const save = (spec) =>
      way === 'kubectl'
        ? racker.direct('PATCH', `${OURS}/joinmachines/${metadata.name}`, { spec })
        : racker.api('POST', `/grants/${grant.name}/machines`, { machines: [{ ...entry, ...spec }] })
    await succeeded(save({ address: '192.0.2.21' }))
    for (const spec of [{ labels: { [TRUSTED]: 'yes' } }, { nodeName: 'other', serial: 'S2' }])
      await expectRefusal(save(spec), 'use on trustedlabels')
    await racker.give([rule('trustedlabels', ['use'])])
    await succeeded(save({ labels: { [TRUSTED]: 'yes' } }))
  })
})

test('what looks like a reference in a free-form field is not one that the grant has', async () => {
  const { red, team } = await teams({ env: [{ name: 'A', valueFrom: from('given') }] })
  await succeeded(WAYS.kubectl(team, red, { kubeletConfig: { planted: from('theirs') } }))
  for (const patch of Object.values(WAYS))
    await expectRefusal(patch(team, red, { kubeletConfig: null, files: filesOf(['theirs']) }), '[theirs]')
  await succeeded(WAYS['the API'](team, red, { kubeletConfig: null }))
})

test('a reference that an admin takes out during a save does not come back', async () => {
  const { red, team } = await teams({ files: filesOf(['given']) })
  const { spec } = await admin('GET', `/grants/${red.name}`)
  rig.service.once('before', /^PUT .*joingrants/, () =>
    succeeded(rig.plane.api('PATCH', `${OURS}/joingrants/${red.name}`, { spec: { files: null } })),
  )
  expect(codeOf(await team.api('PUT', `/grants/${red.name}`, { spec: { ...spec, maxNodes: 2 } }))).toBe('409 conflict')
  expect((await admin('GET', `/grants/${red.name}`)).spec.files).toBeUndefined()
})
