import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { succeeded } from '../../lab/index.ts'
import { codeOf, idOf, useRig } from '../rig.ts'
import { expectNothingLost } from './invariants.ts'
import { expectAsPreviewed, preview, previewThenAct } from './preview.ts'

const rig = useRig()
const MAX_NODES = 2
const MINUTE = 60_000

/** What should be so. Time moves in steps of 16 minutes: a token lasts for none, and an overlap for one. */
interface Model {
  revoked: boolean
  /** For each pass, the newest first: how many more steps it lasts, or -1 once it has ended. */
  passes: number[]
  /** The live token of each machine that has one, and the pass that asked for it. */
  tokens: Map<number, { token: string; pass: string }>
}

const adminActions = {
  async revoke(model: Model, { grant, isRacing }) {
    const plan = await preview(rig, `/grants/${grant.name}/revoke`)
    const result = await succeeded(rig.service.admin('POST', `/grants/${grant.name}/revoke`, {}))
    expect(result).toMatchObject({ complete: true })
    // A mint in flight may write between the two.
    if (!isRacing) expectAsPreviewed(result, plan)
    model.revoked = true
    model.tokens.clear()
  },
  rotateNow: (model: Model, real) => rotate(model, real, '0s', -1),
  rotateWithOverlap: (model: Model, real) => rotate(model, real, '20m', 1),
  async sweep() {
    expect(await rig.service.sweep()).toMatchObject({ complete: true })
  },
}

async function rotate(model: Model, { grant, passes }, overlap: string, steps: number) {
  const { status } = await rig.service.admin('POST', `/grants/${grant.name}/rotate`, { overlap })
  expect(status).toBe(model.revoked ? 403 : 200)
  if (model.revoked) return
  passes.unshift(await rig.passOf(grant.name))
  model.passes = [Number.POSITIVE_INFINITY, ...model.passes.map((left) => Math.min(left, steps))]
  if (steps < 0) model.tokens.clear()
}

function expire(model: Model) {
  rig.clock.ahead += 16 * MINUTE
  model.passes = model.passes.map((left) => Math.max(left - 1, -1))
  model.tokens.clear()
}

/** A machine asks for a token. With `during`, an admin acts on another instance just before one of the mint's calls. */
async function ask(model: Model, real, { machine, older, during }) {
  const age = Math.min(older, real.passes.length - 1)
  const pass = real.passes[age]
  const held = model.tokens.get(machine)
  const refusal = () => (model.revoked ? '403 grant_revoked' : model.passes[age] < 0 ? '401 invalid_pass' : undefined)
  const expected = refusal() ?? (!held && model.tokens.size >= MAX_NODES ? '403 grant_full' : undefined)

  let acting: Promise<unknown> | undefined
  const first = real.service.calls.length
  real.service.between = async (_call, proceed) => {
    if (during && real.service.calls.length === first + during.at) {
      acting = adminActions[during.action](model, { ...real, isRacing: true })
      await acting
    }
    return proceed()
  }
  const answer = await real.service.machine(pass, `m${machine}`, String(machine).repeat(64)).requestToken()
  await acting
  if (acting && ['revoke', 'rotateNow'].includes(during.action))
    // Either may have come first. What counts is that no token is left, which the caller checks.
    return expect([200, 401, 403, 503]).toContain(answer.status)
  if (expected) return expect(codeOf(answer)).toBe(expected)

  const { token } = await succeeded(answer)
  expect(token === held?.token).toBe(held?.pass === pass)
  model.tokens.set(machine, { token, pass })
}

const step = (name: string, run) => ({
  check: () => true,
  toString: () => name,
  async run(model: Model, real) {
    await run(model, real)
    const now = Date.now() + rig.clock.ahead
    const live = (await rig.secrets()).filter(({ expiration }) => Date.parse(expiration) > now)
    expect(live.map((secret) => secret['token-id']).sort()).toEqual(
      [...model.tokens.values()].map(({ token }) => idOf(token)).sort(),
    )
  },
})

// A revocation ends all that follows it, so it is drawn less often.
const action = fc.constantFrom('revoke', ...Array(3).fill(['rotateNow', 'rotateWithOverlap', 'sweep']).flat())
const request = fc
  .record({
    machine: fc.nat(3),
    older: fc.constantFrom(0, 0, 0, 1),
    during: fc.option(fc.record({ action, at: fc.integer({ min: 1, max: 14 }) }), { freq: 2, nil: undefined }),
  })
  .map((one) => step(`ask ${JSON.stringify(one)}`, (model, real) => ask(model, real, one)))
const steps = fc.oneof(
  { arbitrary: request, weight: 8 },
  { arbitrary: action.map((name) => step(name, adminActions[name])), weight: 2 },
  { arbitrary: fc.constant(step('expire', expire)), weight: 1 },
)

test('any interleaving of mint, retry, revoke, rotate, expiry and sweep leaves the tokens that the model has', async () => {
  const property = fc.asyncProperty(fc.commands([steps], { maxCommands: 24, size: 'max' }), async (commands) => {
    await rig.reset()
    const grant = await rig.grant({ maxNodes: MAX_NODES })
    const model: Model = { revoked: false, passes: [Number.POSITIVE_INFINITY], tokens: new Map() }
    await fc.asyncModelRun(() => ({ model, real: { grant, passes: [grant.pass], service: rig.instance() } }), commands)
    await rig.service.sweep()
    await expectNothingLost(rig)
    expect(await rig.secrets()).toHaveLength(model.tokens.size)
    expect(await rig.claims(grant, 'place')).toHaveLength(model.tokens.size)
    await previewThenAct(rig, `/grants/${grant.name}/revoke`)
  })
  const { MODEL_SEED = 7, MODEL_RUNS = 30 } = process.env
  await fc.assert(property, { seed: Number(MODEL_SEED), numRuns: Number(MODEL_RUNS), endOnFailure: true })
})
