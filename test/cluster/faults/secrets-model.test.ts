// Machines of a grant with a Secret and a cap ask, fail, go silent and fail in their hundreds, while an admin pauses and revokes.
import * as fc from 'fast-check'
import pLimit from 'p-limit'
import { expect, test } from 'vitest'
import { succeeded } from '../../lab/index.ts'
import { codeOf, unique, useRig } from '../rig.ts'
import { expectNothingLost } from './invariants.ts'

const rig = useRig()
const MAX_NODES = 2
const MINUTE = 60_000
const HUNDREDS = 210

/** What should be so. Time moves in steps of 16 minutes: a token lasts for none, and a silent machine's place for one. */
interface Model {
  refusal?: '403 grant_paused' | '403 grant_revoked'
  /** What each machine that has a place holds it with. */
  places: Map<string, 'secret' | 'silent' | 'token'>
  /** Every machine that was ever answered with the value. */
  given: Set<string>
}

function machineOf({ grant, service }, name: string) {
  const machineKey = Buffer.from(name).toString('hex').padEnd(64, '0')
  const admit = () => service.api('POST', '/v1/admissions', { nodeName: name, machineKey }, { token: grant.pass })
  return { ...service.machine(grant.pass, name, machineKey), admit }
}

const refusalFor = ({ refusal, places }: Model, name: string) =>
  refusal ?? (!places.has(name) && places.size >= MAX_NODES ? '403 grant_full' : undefined)

function dropTokens({ places }: Model) {
  for (const [name, held] of places) if (held === 'token') places.delete(name)
}

async function stop(model: Model, { grant }, how: 'pause' | 'revoke') {
  if (model.refusal === '403 grant_revoked') return
  expect(await succeeded(rig.service.admin('POST', `/grants/${grant.name}/${how}`, {}))).toMatchObject({
    complete: true,
  })
  model.refusal = how === 'pause' ? '403 grant_paused' : '403 grant_revoked'
  dropTokens(model)
}

async function askForSecret(model: Model, real, name: string) {
  const expected = refusalFor(model, name)
  const answer = await machineOf(real, name).admit()
  if (expected) return refused(model, name, answer, expected)
  expect(answer.body.secrets).toEqual({ 'env.0.valueFrom': btoa('value') })
  model.given.add(name)
  if (model.places.get(name) !== 'token') model.places.set(name, 'secret')
}

function refused(model: Model, name: string, answer, expected: string) {
  expect(codeOf(answer)).toBe(expected)
  // A machine that a pause holds up may or may not have renewed its place, so it gives up.
  return model.places.has(name)
}

async function fail(model: Model, real, name: string) {
  await machineOf(real, name).progress({ failure: unique('fault ') })
  model.places.delete(name)
}

const thenGiveUp = (ask) => async (model: Model, real, name: string) => {
  if (await ask(model, real, name)) await fail(model, real, name)
}

const STEPS = {
  askForSecret: thenGiveUp(askForSecret),
  askForToken: thenGiveUp(async (model: Model, real, name: string) => {
    const expected = refusalFor(model, name)
    const answer = await machineOf(real, name).requestToken()
    if (expected) return refused(model, name, answer, expected)
    expect(answer.body.state).toBe('issued')
    model.places.set(name, 'token')
  }),
  fail,
  wait(model: Model) {
    rig.clock.ahead += 16 * MINUTE
    for (const [name, held] of model.places)
      held === 'secret' ? model.places.set(name, 'silent') : model.places.delete(name)
  },
  sweep: async () => expect(await rig.service.sweep()).toMatchObject({ errors: [] }),
  pause: (model: Model, real) => stop(model, real, 'pause'),
  async resume(model: Model, { grant }) {
    if (model.refusal !== '403 grant_paused') return
    await succeeded(rig.service.admin('POST', `/grants/${grant.name}/resume`, {}))
    model.refusal = undefined
  },
}

/** A revocation returns just before one of the request's calls. The value may leave only if its last check came earlier. */
async function revokeDuringRequest(model: Model, real, at: number) {
  const { service } = real
  const first = service.calls.length
  let laterReads: string[] | undefined
  service.between = async (call, proceed) => {
    if (service.calls.length === first + at) await stop(model, real, 'revoke').then(() => (laterReads = []))
    laterReads?.push(call.path)
    return proceed()
  }
  const { body } = await machineOf(real, 'last').admit()
  if (body.secrets) model.given.add('last')
  if (laterReads?.some((path) => path.includes('/joingrants/'))) expect(body.secrets).toBeUndefined()
}

async function expectAsModelled(model: Model, { grant }) {
  const joins = await rig.joins(grant)
  const named = joins.filter(({ status }) => status.secrets).map(({ spec }) => spec.nodeName)
  expect(named).toEqual(expect.arrayContaining([...model.given]))
  expect(joins.filter(({ status }) => status.state === 'failed' && !status.secrets).length).toBeLessThanOrEqual(200)
  const live = (await rig.secrets(grant)).filter(
    ({ expiration }) => Date.parse(expiration) > Date.now() + rig.clock.ahead,
  )
  expect(live).toHaveLength([...model.places.values()].filter((held) => held === 'token').length)
}

test('in any order, at most maxNodes machines have the secret, each is named, and failures cost nobody a turn', async () => {
  const secret = { metadata: { name: 'site' }, stringData: { key: 'value' } }
  await succeeded(rig.plane.api('POST', '/api/v1/namespaces/kubejoin-secrets/secrets', secret))
  const env = [{ name: 'A', valueFrom: { secretKeyRef: { name: 'site', key: 'key' } } }]
  const names = fc.constantFrom(
    'askForSecret',
    'askForSecret',
    'askForSecret',
    'askForToken',
    'resume',
    ...Object.keys(STEPS),
  )
  const steps = fc.array(fc.tuple(names, fc.constantFrom('m0', 'm1', 'm2', 'm3')), {
    minLength: 8,
    maxLength: 24,
    size: 'max',
  })
  let runs = 0
  const property = fc.asyncProperty(
    steps,
    fc.nat(7),
    fc.integer({ min: 1, max: 14 }),
    async (all, crowdAt, revokeAt) => {
      await rig.reset()
      const real = { grant: await rig.grant({ maxNodes: MAX_NODES, env }), service: rig.instance() }
      const model: Model = { places: new Map(), given: new Set() }
      const hasCrowd = runs++ % 10 === 0
      for (const [index, [step, name]] of all.entries()) {
        if (hasCrowd && index === crowdAt)
          await pLimit(16).map(Array(HUNDREDS).keys(), (n) => fail(model, real, `crowd${n}`))
        await STEPS[step](model, real, name)
        await expectAsModelled(model, real)
      }
      await revokeDuringRequest(model, real, revokeAt)
      await expectAsModelled(model, real)
      rig.clock.ahead += 32 * MINUTE
      await rig.service.sweep()
      await rig.service.sweep()
      await expectNothingLost(rig)
    },
  )
  const { MODEL_SEED = 7, MODEL_RUNS = 20 } = process.env
  await fc.assert(property, { seed: Number(MODEL_SEED), numRuns: Number(MODEL_RUNS), endOnFailure: true })
}, 3_600_000)
