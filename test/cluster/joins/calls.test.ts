import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { succeeded } from '../../lab/index.ts'
import { codeOf, unique, useRig } from '../rig.ts'

const rig = useRig()

/** Counts the calls of one request, and its rounds. Calls that start together are answered together. */
async function costOf(service, request) {
  const cost = { calls: 0, rounds: 0 }
  let round: { sent: Promise<unknown>[]; answered: Promise<unknown> } | undefined
  service.between = async (_call, proceed) => {
    cost.calls++
    if (!round) {
      cost.rounds++
      const sent = []
      const close = () => Promise.allSettled(sent).then(() => (round = undefined))
      round = { sent, answered: sleep(20).then(close) }
    }
    const response = proceed()
    round.sent.push(response)
    await round.answered
    return response
  }
  await succeeded(request())
  service.between = undefined
  return cost
}

describe.each([
  ['Node and Lambda', true],
  ['Workers', false],
])('on %s', (_, shareReads) => {
  test('a mint takes at most 9 rounds of calls in a new process, 5 after a pause, and 4 when warm', async () => {
    const { pass } = await rig.grant()
    const service = rig.instance({ shareReads, showsConfinement: true })
    const mint = () => costOf(service, service.machine(pass).requestToken)

    expect((await mint()).rounds).toBeLessThanOrEqual(9)
    expect(await mint()).toEqual({ calls: 9, rounds: 4 })
    service.cluster.cache.clear()
    expect(await mint()).toEqual({ calls: 20, rounds: 5 })
  })
})

test('a whole join takes at most 25 calls, and a poll that finds nothing to do one round of three reads', async () => {
  const { pass } = await rig.grant()
  await succeeded(rig.service.machine(pass).requestToken())
  const machine = rig.service.machine(pass)
  const mint = await costOf(rig.service, machine.requestToken)
  expect(await costOf(rig.service, machine.progress)).toEqual({ calls: 3, rounds: 1 })

  await machine.fileCsr()
  await expect.poll(async () => (await rig.service.cluster.csrs.list({ cached: true })).length).toBe(1)
  const approval = await costOf(rig.service, machine.progress)
  await machine.waitForCertificate()
  await machine.register()
  const finish = await costOf(rig.service, machine.progress)

  expect((await machine.progress()).body.state).toBe('joined')
  expect(mint.calls + approval.calls + finish.calls).toBeLessThanOrEqual(25)
  expect(Math.max(approval.rounds, finish.rounds)).toBeLessThanOrEqual(4)
})

test('a machine that loses its name leaves no token, although the two were written together', async () => {
  const grant = await rig.grant()
  const name = unique('w')
  await succeeded(rig.service.machine((await rig.grant()).pass, name).requestToken())
  rig.service.once('before', /^POST .*kube-system\/secrets/, () => sleep(300))

  expect(codeOf(await rig.service.machine(grant.pass, name).requestToken())).toBe('409 name_taken')
  await sleep(400)
  expect(await rig.secrets(grant)).toEqual([])
})

test("step reports count a grant's records once, and not each time", async () => {
  const { pass } = await rig.grant()
  const service = rig.instance()
  for (let count = 0; count < 5; count++) await succeeded(service.machine(pass).progress({ step: 'prepare' }))

  expect(service.calls.filter((call) => /^GET .*nodejoins\?/.test(call))).toHaveLength(1)
})

test("a node's join is found by its name without a listing", async () => {
  const machine = rig.service.machine((await rig.grant()).pass)
  const { id } = await succeeded(machine.requestToken())
  const service = rig.instance()

  expect(await succeeded(service.admin('GET', `/joins/${machine.held.name}`))).toMatchObject({ id })
  expect(service.calls.filter((call) => call.includes('nodejoins?'))).toEqual([])
})
