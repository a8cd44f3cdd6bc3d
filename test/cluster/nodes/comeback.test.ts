// A node whose certificate has expired asks for its name back.
import { createPublicKey, sign } from 'node:crypto'
import { beforeEach, expect, test } from 'vitest'
import { certificateRequest, NO_KUBELETS, succeeded } from '../../lab/index.ts'
import { codeOf, inDays, useRig } from '../rig.ts'
import { joined, NODE_LEASES, NODES } from './credentials.ts'

const rig = useRig(NO_KUBELETS)
beforeEach(() => rig.reset())

const api = (...call: [string, string, unknown?]) => succeeded(rig.plane.api(...call))
const report = ({ name }, status: string) =>
  api('PATCH', `${NODES}/${name}/status`, { status: { conditions: [{ type: 'Ready', status }] } })
const uidOf = async ({ name }) => (await api('GET', `${NODES}/${name}`)).metadata.uid

const proofOf = (key: string, machineKey: string) => ({
  publicKey: createPublicKey(key).export({ type: 'spki', format: 'der' }).toString('base64'),
  signature: sign('sha256', Buffer.from(`kubejoin comeback ${machineKey}`), key).toString('base64'),
})

function comingBack(grant, { name, key }: { name: string; key?: string }) {
  const machine = rig.service.machine(grant.pass, name)
  const fields = { expiredCertificate: key ? proofOf(key, machine.machineKey) : {} }
  return { machine, fields, ask: () => machine.requestToken(fields) }
}

async function silentNode(spec = {}) {
  const grant = await rig.grant(spec)
  const node = await joined(rig, grant)
  await report(node, 'Unknown')
  return { grant, node }
}

test('the holder of the newest key gets its name and its place back, but not while its Node reports', async () => {
  const { grant, node } = await silentNode({ maxNodes: 1 })
  const { machine, fields, ask } = comingBack(grant, await node.renew())
  for (const status of ['True', 'False']) {
    await report(node, status)
    expect(codeOf(await ask())).toBe('409 name_taken')
  }

  await report(node, 'Unknown')
  await machine.join(fields)

  expect((await rig.joins(grant)).map(({ status }) => Boolean(status.released)).sort()).toEqual([false, true])
})

test('a pass alone, a discarded disk and a copied signature take no name, and wait for an admin', async () => {
  const { grant, node } = await silentNode()
  const renewed = await node.renew()
  await rig.service.sweep()
  await api('DELETE', '/apis/certificates.k8s.io/v1/certificatesigningrequests')
  const before = await uidOf(node)
  const honest = comingBack(grant, renewed)

  const answers = [
    await comingBack(grant, { name: node.name }).ask(),
    await comingBack(grant, { name: node.name, key: (await certificateRequest(node.name)).key }).ask(),
    await comingBack(grant, node).ask(),
    await rig.service.machine(grant.pass, node.name).requestToken(honest.fields),
    await rig.service.machine(grant.pass, node.name).requestToken({ expiredCertificate: { publicKey: 'AAAA' } }),
  ]

  for (const { body } of answers) expect(body).toMatchObject({ state: 'waiting', code: expect.any(String) })
  expect(await uidOf(node)).toBe(before)
  expect((await honest.ask()).body.token).toBeDefined()
})

test('a node that reported after its last recorded certificate expired had a newer key, so an admin decides', async () => {
  const { grant, node } = await silentNode()
  const renewTime = inDays(400).replace('Z', '000Z')
  await api('POST', NODE_LEASES, { metadata: { name: node.name }, spec: { renewTime } })
  const { machine, fields, ask } = comingBack(grant, node)
  const { id, code, detail } = (await ask()).body
  expect(detail).toContain(`kubejoin join approve ${node.name} --code ${code}`)

  const blind = await rig.service.admin('POST', `/joins/${id}/approve`, {})
  expect(blind.body.detail).toContain(`take the place of Node "${node.name}"`)
  await succeeded(rig.service.admin('POST', `/joins/${id}/approve`, { code }))

  await machine.join(fields)
  expect((await machine.progress()).body.state).toBe('joined')
})

test("a newcomer's approval does not let it take a silent Node's name afterwards", async () => {
  const { node } = await silentNode()
  const { machine, ask } = comingBack(await rig.grant({ approval: 'manual' }), { name: node.name })
  const before = await uidOf(node)
  await succeeded(rig.service.admin('POST', `/joins/${(await machine.requestToken()).body.id}/approve`, {}))

  expect([codeOf(await ask()), codeOf(await ask())]).toEqual(['409 name_taken', '409 name_taken'])
  expect(await uidOf(node)).toBe(before)
})
