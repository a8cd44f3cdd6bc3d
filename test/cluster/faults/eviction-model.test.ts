// Machines misbehave in any order while an admin and the cluster do their part. Then the grant is revoked with its nodes.
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { commandLine } from '../../lab/command-line.ts'
import { certificateRequest, succeeded, waitFor } from '../../lab/index.ts'
import { CSRS, OURS, unique, useRig } from '../rig.ts'
import { expectAsPreviewed, preview, previewThenAct } from './preview.ts'

const rig = useRig()
const NODES = '/api/v1/nodes'
const KUBELET = {
  usages: ['digital signature', 'client auth'],
  signerName: 'kubernetes.io/kube-apiserver-client-kubelet',
}
const DISGUISES = [
  { 'node.kubernetes.io/microk8s-controlplane': 'microk8s-controlplane' },
  { 'node-role.kubernetes.io/control-plane': '' },
  { 'kubejoin.internal/grant': 'another' },
]

interface World {
  grant: { name: string; pass: string }
  names: string[]
  /** By position in `names`: the machine that last asked for a token. */
  machines: any[]
  /** Every CSR that a token filed, with its private key. */
  filed: { name: string; csr: string; key: string }[]
}

const csrOf = async (name: string) => (await rig.plane.api('GET', `${CSRS}/${name}`)).body
const isApproved = (csr) => csr.status?.conditions?.some(({ type }) => type === 'Approved')

/** All certificates that the grant's machines have, as the cluster shows them and whatever kubejoin has recorded. */
async function certificates({ filed }: World) {
  const held = []
  for (const { name, csr, key } of filed) {
    if (!isApproved(await csrOf(csr))) continue
    const cert = atob(await waitFor('a signature', async () => (await csrOf(csr)).status.certificate, { interval: 20 }))
    held.push({ name, call: (method, path, body) => rig.plane.api(method, path, body, { token: null, cert, key }) })
  }
  return held
}

async function fileCsr(world: World, at: number, name = world.names[at]) {
  const machine = world.machines[at]
  if (!machine?.held.token || (await machine.requestToken()).body.token !== machine.held.token) return undefined
  const csr = await machine.fileCsr({ commonName: `system:node:${name}` })
  world.filed.push({ name, csr, key: machine.held.key })
  return csr
}

async function asNode(world: World, at: number, act) {
  for (const { name, call } of await certificates(world)) if (name.startsWith(world.names[at])) await act(call, name)
}

const register = (world: World, at: number) =>
  asNode(world, at, (call, name) => call('POST', NODES, { metadata: { name } }))

async function certify(world: World, at: number) {
  world.machines[at] = rig.service.machine(world.grant.pass, world.names[at])
  await world.machines[at].requestToken()
  const csr = await fileCsr(world, at)
  if (csr)
    await waitFor(
      'a verdict',
      async () => (await world.machines[at].progress()) && (await csrOf(csr)).status.conditions,
      { interval: 20 },
    )
}

async function remove({ names }: World, at: number) {
  const path = `/nodes/${names[at]}/remove`
  if ((await rig.service.admin('POST', path, { dryRun: true })).status === 200) await previewThenAct(rig, path)
}

const STEPS: Record<string, (world: World, at: number) => Promise<unknown>> = {
  certify,
  register,
  async join(world, at) {
    await certify(world, at)
    await register(world, at)
    await world.machines[at].progress()
  },
  poll: async ({ machines }, at) => machines[at]?.progress(),
  reportFailure: async ({ machines }, at) => machines[at]?.progress({ failure: 'oops' }),
  fileExtraCsr: fileCsr,
  async findAnotherApprover(world, at) {
    const csr = await fileCsr(world, at, `${world.names[at]}-alias`)
    if (!csr) return
    const status = { conditions: [{ type: 'Approved', status: 'True' }] }
    await succeeded(rig.plane.api('PUT', `${CSRS}/${csr}/approval`, { ...(await csrOf(csr)), status }))
  },
  relabel: (world, at) =>
    asNode(world, at, async (call, name) => {
      for (const labels of DISGUISES) await call('PATCH', `${NODES}/${name}`, { metadata: { labels } })
      await call('PATCH', `${NODES}/${name}`, { metadata: { finalizers: ['example.com/stay'] } })
    }),
  deleteNode: ({ names }, at) => rig.plane.api('DELETE', `${NODES}/${names[at]}`),
  async removeAndReturn(world, at) {
    await remove(world, at)
    await register(world, at)
  },
  sweep: () => rig.service.sweep(),
  async applyGrantAgain(world) {
    await succeeded(rig.plane.api('DELETE', `${OURS}/joingrants/${world.grant.name}`))
    world.grant = await rig.grant({ maxNodes: 2 }, world.grant.name)
  },
}

test('after revoke --evict-nodes exits 0, no certificate from that grant can register or renew', async () => {
  const cli = commandLine({ KUBECONFIG: rig.plane.kubeconfig })
  const seen = { allClear: 0, certificates: 0 }
  const step = fc.tuple(fc.constantFrom('join', 'certify', ...Object.keys(STEPS)), fc.nat(2))
  const property = fc.asyncProperty(
    fc.array(step, { minLength: 4, maxLength: 14, size: 'max' }),
    fc.boolean(),
    async (steps, includeReleased) => {
      await rig.reset()
      const names = [0, 1, 2].map(() => `${unique('m')}x`)
      const world: World = { grant: await rig.grant({ maxNodes: 2 }), names, machines: [], filed: [] }
      for (const [name, at] of steps) await STEPS[name](world, at)

      const plan = await preview(rig, `/grants/${world.grant.name}/revoke-and-evict`, { includeReleased })
      const { status, stdout, stderr } = await cli.attempt(
        `grant revoke ${world.grant.name} --evict-nodes --yes -o json ${includeReleased ? '--include-released' : ''}`,
      )
      expectAsPreviewed(JSON.parse(stdout), plan)
      const leftIn = JSON.parse(stdout).eviction.skipped.map(({ name }) => name)
      expect(status, stderr).toBe(leftIn.length > 0 ? 3 : 0)
      if (status === 0) seen.allClear++
      for (const { name, call } of await certificates(world)) {
        if (leftIn.includes(name)) continue
        seen.certificates++
        const { request } = await certificateRequest(name)
        const statuses = [
          (await rig.plane.api('GET', `${NODES}/${name}`)).status,
          (await call('POST', NODES, { metadata: { name } })).status,
          (await call('POST', CSRS, { metadata: { generateName: 'renew-' }, spec: { request, ...KUBELET } })).status,
        ]
        expect(statuses, name).toEqual([404, 403, 403])
      }
      await succeeded(rig.service.admin('POST', '/thaw'))
    },
  )
  const { MODEL_SEED = 7, MODEL_RUNS = 15 } = process.env
  await fc.assert(property, { seed: Number(MODEL_SEED), numRuns: Number(MODEL_RUNS), endOnFailure: true })
  expect(Math.min(seen.allClear, seen.certificates)).toBeGreaterThan(Number(MODEL_RUNS) / 3)
}, 3_600_000)

test('whatever came before, a freeze, a revocation and an eviction by grant each do what their previews say', async () => {
  const step = fc.tuple(fc.constantFrom('join', 'certify', 'remove', ...Object.keys(STEPS)), fc.nat(2))
  const order = fc.shuffledSubarray(['/freeze', '/grants/G/revoke', '/grants/G/evict-nodes'], { minLength: 3 })
  const property = fc.asyncProperty(
    fc.array(step, { minLength: 4, maxLength: 10, size: 'max' }),
    order,
    async (steps, paths) => {
      await rig.reset()
      const names = [0, 1, 2].map(() => `${unique('m')}x`)
      const world: World = { grant: await rig.grant(), names, machines: [], filed: [] }
      for (const [name, at] of steps) await { ...STEPS, remove }[name](world, at)

      for (const path of paths) await previewThenAct(rig, path.replace('G', world.grant.name))
      await succeeded(rig.service.admin('POST', '/thaw'))
    },
  )
  const { MODEL_SEED = 7, MODEL_RUNS = 8 } = process.env
  await fc.assert(property, { seed: Number(MODEL_SEED), numRuns: Number(MODEL_RUNS), endOnFailure: true })
}, 3_600_000)
