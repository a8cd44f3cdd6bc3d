// Which machine an entry stands for, and who may change that.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded } from '../../lab/index.ts'
import { softwareTpm } from '../../platforms/tpm.ts'
import { codeOf, OURS, unique, useRig } from '../rig.ts'

const rig = useRig()
let cli
beforeAll(() => {
  cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
})

const [UUID, OTHER_UUID] = ['4c4c4544-0058-4b10-8032-b7c04f505133', '5d5d5655-0058-4b10-8032-b7c04f505133']
const [MAC, OTHER_MAC] = ['3c:ec:ef:10:22:01', '3c:ec:ef:10:22:02']
const MANUAL_TPM = { proof: { tpm: {} }, approval: 'manual' }

const list = ({ name }, ...machines) => succeeded(rig.service.admin('POST', `/grants/${name}/machines`, { machines }))
const entriesOf = async ({ name }) => (await succeeded(rig.service.admin('GET', `/machines?grant=${name}`))).items

/** A newly imaged machine with this TPM asks for a token. */
async function askWith(tpm, { pass }, name = unique('w'), hardware = {}) {
  const machine = rig.service.machine(pass, name)
  const ask = (opening) =>
    succeeded(rig.service.api('POST', '/v1/challenges', { machineKey: machine.machineKey, opening }, { token: pass }))
  return machine.requestToken({ proof: await tpm.prove(ask), ...hardware })
}
const approve = (name: string, { body: { code } }) => rig.service.admin('POST', `/joins/${name}/approve`, { code })

async function accepted(hardware = {}) {
  const [grant, tpm, name] = [await rig.grant(MANUAL_TPM), softwareTpm(), unique('t')]
  await succeeded(approve(name, await askWith(tpm, grant, name, hardware)))
  return { grant, tpm, name }
}

describe('an entry with a serial number, a UUID and a MAC address', () => {
  async function ask(hardware, spec = {}, ...more) {
    const [grant, nodeName] = [await rig.grant({ inventory: true, ...spec }), unique('listed')]
    await list(grant, { nodeName, serial: 'S1', uuid: UUID, macs: [MAC] }, ...more)
    return { grant, nodeName, ...(await rig.service.machine(grant.pass, 'ubuntu').requestToken(hardware)) }
  }

  test.each([
    [{ serial: 'S2', uuid: OTHER_UUID, macs: [MAC] }, /MAC address 3c:ec:ef:10:22:01.*another serial number and UUID/],
    [{ serial: 'S2', macs: [MAC] }, /another serial number\b/],
    [{ serial: 'Default string', uuid: OTHER_UUID, macs: [MAC] }, /another UUID/],
    [{ serial: 'S1', uuid: OTHER_UUID, macs: [OTHER_MAC] }, /serial number S1.*another UUID/],
  ])('is not given to %j, which is told why', async (hardware, contradiction) => {
    const { grant, nodeName, body } = await ask(hardware)
    expect(body).toMatchObject({ code: 'machine_not_listed', detail: expect.stringMatching(contradiction) })
    expect(body.detail).not.toMatch(new RegExp(`${nodeName}|${UUID}`))
    expect(await rig.joins(grant)).toMatchObject([{ spec: hardware, status: { state: 'failed' } }])
  })

  test.each([
    ['a replaced network card', { serial: 's1', uuid: UUID, macs: [OTHER_MAC] }],
    ['no serial number and no UUID', { macs: [MAC] }],
    ['placeholders', { serial: 'To Be Filled By O.E.M.', uuid: '03000200-0400-0500-0006-000700080009', macs: [MAC] }],
    ['its UUID in the other byte order', { uuid: '44454c4c-5800-104b-8032-b7c04f505133', macs: [MAC] }],
    ['only a new UUID', { serial: 'S1', uuid: OTHER_UUID, macs: [MAC] }],
  ])('is given to its machine with %s', async (_, hardware) => {
    const { nodeName, body } = await ask(hardware)
    expect(body).toMatchObject({ state: 'issued', nodeName })
  })

  test('leaves a machine that has taken over its network card to its own entry, or to an admin', async () => {
    const hardware = { serial: 'S2', macs: [MAC] }
    expect((await ask(hardware, {}, { nodeName: 'own', serial: 'S2' })).body.nodeName).toBe('own')
    const { grant, status } = await ask(hardware, { approval: 'unlisted' })
    expect([status, (await rig.joins(grant))[0].spec.nodeName]).toEqual([202, 'ubuntu'])
  })
})

describe("an entry's TPM key", () => {
  test('is not overwritten by approving a newcomer under its name, until the entry is given to that machine', async () => {
    const { grant, tpm, name } = await accepted()
    const newcomer = softwareTpm()
    const waiting = await askWith(newcomer, grant, name)

    const refused = await approve(name, waiting)

    expect(codeOf(refused)).toBe('409 conflict')
    expect(await entriesOf(grant)).toMatchObject([{ tpmKey: tpm.key }])
    await cli.ok(/kubejoin (machine add \S+ --from-join \w+)/.exec(refused.body.detail)[1])
    await succeeded(approve(name, waiting))
    expect(await entriesOf(grant)).toMatchObject([{ tpmKey: newcomer.key, accepted: expect.anything() }])
  })

  test('is learnt from the machine that the entry describes, and not from its namesake', async () => {
    const [grant, tpm, name] = [await rig.grant({ ...MANUAL_TPM, inventory: true }), softwareTpm(), unique('t')]
    await list(grant, { nodeName: name, serial: 'S1', labels: { a: 'b' } })
    expect(codeOf(await approve(name, await askWith(softwareTpm(), grant, name, { serial: 'S2' })))).toBe(
      '409 conflict',
    )
    await succeeded(approve(name, await askWith(tpm, grant, 'ubuntu', { serial: 'S1' })))
    expect(await entriesOf(grant)).toMatchObject([{ tpmKey: tpm.key, labels: { a: 'b' } }])
  })

  test.each([
    ['the entry', (grant, name) => cli.ok(`machine add ${name} --grant ${grant.name} --serial S1`)],
    ['only its join', () => {}],
  ])('goes when a new serial number replaces the one that %s had', async (_, prepare) => {
    const { grant, tpm, name } = await accepted({ serial: 'S1' })
    await prepare(grant, name)
    const { stderr } = await cli.ok(`machine add ${name} --grant ${grant.name} --serial S2`)
    expect(stderr).toContain(tpm.key)
    expect((await askWith(tpm, grant, 'ubuntu')).status).toBe(202)
    expect(await entriesOf(grant)).toEqual([{ grant: grant.name, nodeName: name, serial: 'S2', state: 'waiting' }])
  })

  test('stays through a new network card or label, and through a new serial number if it is given again', async () => {
    const { grant, tpm, name } = await accepted({ serial: 'S1', macs: [MAC] })
    for (const flags of [`--serial s1 --mac ${MAC}`, `--serial S1 --mac ${OTHER_MAC} --label a=b`])
      await cli.ok(`machine add ${name} --grant ${grant.name} ${flags}`)
    await cli.ok(`machine add ${name} --grant ${grant.name} --serial S2 --tpm-key ${tpm.key}`)
    expect((await askWith(tpm, grant)).body).toMatchObject({ state: 'issued', nodeName: name })
  })
})

describe('a grant that is made like another', () => {
  test('gets its inventory, with the accepted TPM keys', async () => {
    const { grant, tpm, name } = await accepted()
    await list(grant, { nodeName: 'plain', serial: 'S1', labels: { a: 'b' } })
    const copy = { name: unique('g') }

    expect(await cli.out(`grant create ${copy.name} --like ${grant.name}`)).toContain('2 machines')

    const bare = async (one) => (await entriesOf(one)).map(({ grant, state, ...entry }) => entry)
    expect(await bare(copy)).toEqual(await bare(grant))
    const { body } = await askWith(tpm, { pass: await rig.passOf(copy.name) })
    expect(body).toMatchObject({ state: 'issued', nodeName: name })
  })

  test('gets only the machines whose names it takes, and says which it left', async () => {
    const [grant, name] = [await rig.grant({ inventory: true }), unique('g')]
    await list(grant, { nodeName: 'a1', serial: 'A1' }, { nodeName: 'b1', serial: 'B1' })
    const { stderr } = await cli.ok(`grant create ${name} --like ${grant.name} --node-name-pattern a*`)
    expect(stderr).toContain('b1')
    expect(await entriesOf({ name })).toMatchObject([{ nodeName: 'a1' }])
  })
})

test("importing the list of all machines is refused for other grants' rows, which only --like copies", async () => {
  const [ours, theirs] = [await rig.grant({ inventory: true }), await rig.grant({ inventory: true })]
  await list(theirs, { nodeName: 'theirs', serial: 'T1' })
  const path = join(rig.plane.dir, 'machines.json')
  writeFileSync(path, await cli.out(`machine list --grant ${theirs.name} -o json`))

  const { status, stderr } = await cli.attempt(`machine import --grant ${ours.name} -f ${path}`)

  expect([status, stderr]).toEqual([1, expect.stringContaining(`it is for grant "${theirs.name}"`)])
  expect(await entriesOf(ours)).toEqual([])
  expect(await cli.out(`machine import --grant ${theirs.name} -f ${path}`)).toContain('1 unchanged')
  expect(await cli.out(`machine import --grant ${ours.name} --like ${theirs.name}`)).toContain('1 added')
})

describe('someone who may write the inventory, but not approve joins', () => {
  const act = { at: '2030-01-01T00:00:00Z', by: 'someone' }
  let token: string
  beforeAll(async () => {
    const kubectl = (words: string) => rig.plane.kubectl(['-n', 'kubejoin', 'create', ...words.split(' ')])
    await kubectl('serviceaccount racker')
    await kubectl('role racker --verb=get,list,create,update,patch --resource=joinmachines.kubejoin.internal')
    await kubectl('rolebinding racker --role=racker --serviceaccount=kubejoin:racker')
    token = await rig.tokenOf('racker')
  })

  test('cannot accept a key with kubectl, or move an acceptance, but can change the rest of an entry', async () => {
    const { grant, name } = await accepted()
    const { metadata, spec, ...type } = (await rig.list(`${OURS}/joinmachines`)).find(
      (one) => one.spec.nodeName === name,
    )
    const create = (fields, as = token) =>
      rig.plane.api(
        'POST',
        `${OURS}/joinmachines`,
        {
          ...type,
          metadata: { name: unique('m') },
          spec: { grant: grant.name, nodeName: unique('m'), tpmKey: softwareTpm().key, ...fields },
        },
        { token: as },
      )
    const patch = async (spec, entry = metadata.name) =>
      (await rig.plane.api('PATCH', `${OURS}/joinmachines/${entry}`, { spec }, { token })).status

    expect((await create({ accepted: act })).body.message).toContain('nodejoins/approve')
    expect(await patch({ accepted: act }, (await succeeded(create({}))).metadata.name)).toBe(403)
    for (const moved of [{ tpmKey: softwareTpm().key }, { nodeName: 'other' }, { grant: 'other' }, { accepted: act }])
      expect(await patch(moved), JSON.stringify(moved)).toBe(403)

    expect(await patch({ labels: { a: 'b' }, serial: 'S9' })).toBe(200)
    expect(await patch({ accepted: null, tpmKey: softwareTpm().key })).toBe(200)
    await succeeded(create({ accepted: act }, await rig.tokenOf('kubejoin-admin')))
  })

  test('cannot accept a key through the API, or swap one that was accepted', async () => {
    const { grant, tpm, name } = await accepted()
    const [own, bearer] = [softwareTpm(), await rig.tokenOf('racker', ['kubejoin'])]
    const save = (machine) =>
      rig.service.api(
        'POST',
        `/v1/clusters/default/grants/${grant.name}/machines`,
        { machines: [machine] },
        { token: bearer },
      )

    expect(codeOf(await save({ nodeName: 'own', tpmKey: own.key, accepted: act }))).toBe('403 forbidden')
    await succeeded(save({ nodeName: name, tpmKey: tpm.key, labels: { a: 'b' } }))
    expect((await entriesOf(grant))[0]).toHaveProperty('accepted')
    await succeeded(save({ nodeName: name, tpmKey: own.key }))
    expect((await askWith(own, grant)).status).toBe(202)
  })
})

test('a rack with missing machines shows in status and in the exit status, also once a Node is deleted', async () => {
  const grant = await rig.grant({ inventory: true }, 'a-rack')
  const listing = () => cli.attempt('machine list --missing --grant a-rack')
  await list(grant, { nodeName: 'up', serial: 'UP' })
  await rig.service.machine(grant.pass).join({ serial: 'UP' })
  expect((await listing()).status).toBe(0)

  await list(grant, { nodeName: 'down-1', serial: 'D1' }, { nodeName: 'down-2', serial: 'D2' })
  expect(await listing()).toMatchObject({ status: 3, stderr: expect.stringContaining('2 listed machines are missing') })
  const { grants } = JSON.parse((await cli.attempt('status -o json')).stdout)
  expect(grants.find(({ name }) => name === 'a-rack')).toMatchObject({ nodes: 1, expected: 3, missing: 2 })
  await cli.ok('grant edit a-rack --ttl 1h')
  expect((await cli.attempt('status')).stdout).toMatch(/a-rack .* \d\/3\b.*Missing machines.*down-1 +a-rack +missing/s)

  await succeeded(rig.plane.api('DELETE', '/api/v1/nodes/up'))
  expect((await listing()).stdout).toMatch(/^up +a-rack +missing/m)
})

test('text that was not UTF-8 is refused, and not stored', async () => {
  const { name } = await rig.grant()
  expect(await cli.refused(`grant edit ${name} --description caf\uFFFD`)).toMatch(/description: .*not Unicode/)
  await cli.ok(`grant edit ${name} --description café`)
})
