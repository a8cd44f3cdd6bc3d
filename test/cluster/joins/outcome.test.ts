import { beforeAll, describe, expect, test } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { succeeded } from '../../lab/index.ts'
import { OURS, unique, useRig } from '../rig.ts'

const rig = useRig()
let cli, grant
beforeAll(async () => {
  cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
  grant = await rig.grant()
})

/** A machine whose Node has registered, and which has yet to check it. */
async function registered(under = grant) {
  const machine = rig.service.machine(under.pass, unique('w'))
  await machine.obtainCertificate()
  await succeeded(machine.progress({ step: 'any-name', check: 'pending' }))
  await machine.register()
  await machine.reach('joined')
  return { ...machine, name: machine.held.name }
}

async function checked(report = {}) {
  const machine = await registered()
  await succeeded(machine.progress({ check: 'passed', ...report }))
  return machine
}

const look = (name: string, flags = '') => cli.attempt(`join wait ${name} --timeout 0 ${flags}`)
const refusedWith = (text: string) => ({ status: 3, stdout: '', stderr: expect.stringContaining(text) })
const setReady = (name: string, condition: object) =>
  succeeded(
    rig.plane.api('PATCH', `/api/v1/nodes/${name}/status`, {
      status: { conditions: [{ type: 'Ready', ...condition }] },
    }),
  )

describe("a machine's check", () => {
  test('holds up join wait until it has passed, whatever the steps are called', async () => {
    const machine = await registered()
    await machine.progress({ step: 'verified' })
    expect(await look(machine.name)).toMatchObject(refusedWith('checking its Node'))
    await machine.progress({ step: 'verify', check: 'passed' })
    expect((await look(machine.name)).status).toBe(0)
  })

  test('that fails is a failed join, until it passes. A later failure is only a warning', async () => {
    const machine = await registered()
    await machine.progress({ step: 'post-join', failure: 'the kubelet keeps exiting' })
    expect(await look(machine.name, '--since 1h')).toMatchObject(refusedWith('the kubelet keeps exiting'))
    await machine.progress({ check: 'passed' })
    expect(await look(machine.name)).toMatchObject({ status: 0, stderr: '' })
    await machine.progress({ step: 'verify', failure: 'no licence' })
    expect(await look(machine.name)).toMatchObject({ status: 0, stderr: expect.stringContaining('no licence') })
  })

  test('cannot pass before there is a Node', async () => {
    const machine = rig.service.machine(grant.pass, 'early')
    await machine.requestToken()
    await machine.progress({ check: 'passed' })
    expect((await cli.json('join show early')).check).toBeUndefined()
  })

  test.each([
    [{ step: 'verify' }, 'pending', 3],
    [{ step: 'verify', failure: 'lacks the label' }, 'failed', 3],
    [{ step: 'verified' }, 'passed', 0],
    [{ step: 'post-join', failure: 'exit 1' }, 'passed', 0],
    [{}, undefined, 0],
  ])('is read from a record that release 0.1 left with %j', async (old, check, status) => {
    const machine = rig.service.machine(grant.pass, unique('w'))
    await machine.join()
    const { id, nodeName } = await cli.json(`join show ${machine.held.name}`)
    await succeeded(rig.plane.api('PATCH', `${OURS}/nodejoins/${id}`, { status: old }))
    expect([(await cli.json(`join show ${id}`)).check, (await look(nodeName)).status]).toEqual([check, status])
  })
})

test('every warning is in join wait, join show and status, as plain text, while the node is there', async () => {
  const warnings = ['a firewall \u001b[31mis active', 'b', 'c', 'd', 'the fifth has abcdef.0123456789abcdef']
  const [first, second] = [await checked({ warnings }), await checked({ warnings: warnings.slice(0, 1) })]
  const all = /a firewall is active[\s\S]*the fifth has abcdef\.\[redacted\]/

  expect(await look(first.name)).toMatchObject({ status: 0, stderr: expect.stringMatching(all) })
  expect(await cli.out(`join show ${first.name}`)).toMatch(all)
  expect((await cli.json('join list --warned')).items).toHaveLength(2)
  expect((await cli.attempt('status')).stdout).toMatch(/Warnings from joins:\n +w\d+, w\d+: a firewall is active\n/)

  await succeeded(rig.plane.api('DELETE', `/api/v1/nodes/${first.name}`))
  expect(JSON.parse((await cli.attempt('status -o json')).stdout).warnings).toEqual([
    { warning: 'a firewall is active', nodes: [second.name] },
  ])
})

describe('join wait looks at the Node', () => {
  test('--ready gives the cause and the warnings until it is Ready', async () => {
    const { name } = await checked({ warnings: ['cannot pull pause:3.10'] })
    await setReady(name, { status: 'False', message: 'cni plugin not initialized' })
    expect((await look(name)).status).toBe(0)
    const { status, stderr } = await look(name, '--ready')
    expect([status, stderr]).toEqual([
      3,
      expect.stringMatching(/pause:3.10\n.*not Ready within 0: cni plugin not init/),
    ])
    await setReady(name, { status: 'True' })
    expect(await look(name, '--ready')).toMatchObject({ status: 0, stdout: expect.stringContaining('and is Ready') })
  })

  test('one that was deleted, or whose kubelet has stopped reporting, has not joined', async () => {
    const { name } = await checked()
    const { id } = await cli.json(`join show ${name}`)
    await setReady(name, { status: 'Unknown', reason: 'NodeStatusUnknown', lastTransitionTime: '2030-01-01T00:00:00Z' })
    expect(await look(name)).toMatchObject(refusedWith('stopped reporting at 2030'))
    await succeeded(rig.plane.api('DELETE', `/api/v1/nodes/${name}`))
    for (const reference of [name, id]) expect(await look(reference)).toMatchObject(refusedWith('has been deleted'))
    expect(await cli.out(`join show ${name}`)).toMatch(/Node now: +its Node has been deleted/)
  })
})

test('join show leads with a re-imaged machine that waits for its name, and an id still shows the old one', async () => {
  const { name } = await checked()
  const old = await cli.json(`join show ${name}`)
  await rig.service.machine(grant.pass, name).requestToken()

  expect(await cli.out(`join show ${name}`)).toMatch(
    /State: +waiting[\s\S]*name_taken[\s\S]*Other holders of this name/,
  )
  expect((await cli.json(`join show ${old.id}`)).state).toBe('joined')
})

test('a namesake that failed or was turned away earlier does not hide a node that works', async () => {
  const { name } = await checked()
  await succeeded(rig.service.machine(grant.pass, name).progress({ step: 'install', failure: 'no disk' }))
  await setReady(name, { status: 'False' })
  expect((await look(name)).status).toBe(3)
  await setReady(name, { status: 'True' })
  expect([(await look(name, '--ready')).status, (await look(name, '--since 1h')).status]).toEqual([0, 3])

  const other = await checked()
  await rig.service.machine(grant.pass, other.name).requestToken()
  await cli.ok(`join deny ${other.name}`)
  expect([(await cli.json(`join show ${other.name}`)).state, (await look(other.name)).status]).toEqual(['joined', 0])
})

test('join wait --ready ends when its node is evicted', async () => {
  const { name } = await checked()
  await setReady(name, { status: 'False', message: 'no network' })
  const waiting = cli.attempt(`join wait ${name} --ready --timeout 20s`)
  await expect.poll(() => process.stderr.write.mock.calls.join()).toContain('no network')
  await succeeded(rig.service.admin('POST', `/nodes/${name}/evict`))
  // An eviction deletes the Node before it ends the join, and a read may fall between the two.
  const ending = expect.stringMatching(/has not joined.*(evicted|Node has been deleted)/)
  expect(await waiting).toMatchObject({ status: 3, stderr: ending })
})
