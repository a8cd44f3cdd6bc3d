// Fails a deployment's calls one at a time. It runs in the test's own process, as each case takes three commands.
import { cpSync, mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { decodeJwt } from 'jose'
import { expect, vi } from 'vitest'
import { parse } from 'yaml'
import { boundSecretOf, createCluster } from '../../src/cluster/cluster.ts'
import { aws } from '../../src/deploy/aws/index.ts'
import { cloudflare } from '../../src/deploy/cloudflare/index.ts'
import { deploy } from '../../src/deploy/deploy.ts'
import { planRemoval } from '../../src/deploy/destroy.ts'
import { install, storedSettings } from '../../src/install/install.ts'
import { connect } from '../../src/runtimes/node/connect.ts'
import { isolated } from '../cluster/runtimes/deploy.ts'
import { DIST } from '../lab/index.ts'
import { tracesIn } from './command.ts'
import { createOutage } from './outage.ts'

const progress = { step() {}, warn() {} }
const EARLIER = { url: 'https://earlier.example.test' }
const NAMESPACE = '/api/v1/namespaces/kubejoin-cloudflared'

/** Does at once what the namespace controller would do after five seconds. */
async function finishDeletion(plane) {
  const { body } = await plane.api('GET', NAMESPACE)
  if (!body.metadata?.deletionTimestamp) return
  for (const path of [
    `${NAMESPACE}/secrets`,
    `${NAMESPACE}/configmaps`,
    `${NAMESPACE.replace('api', 'apis/apps')}/deployments`,
    `${NAMESPACE.replace('api', 'apis/networking.k8s.io')}/networkpolicies`,
  ])
    await plane.api('DELETE', path)
  await plane.api('PUT', `${NAMESPACE}/finalize`, { ...body, spec: { finalizers: [] } })
}

export async function openTrials(plane, cloud) {
  for (const [name, value] of Object.entries({ ...isolated(), ...cloud.env })) vi.stubEnv(name, value)
  const direct = connect({
    context: 'a',
    server: plane.server,
    ca: plane.ca,
    authorization: `Bearer ${plane.adminToken}`,
    actAs: {},
  })
  const inCluster = createOutage()
  async function send(url, init) {
    const response = await direct.fetch(url, init)
    if (init.method === 'DELETE' && url.endsWith(NAMESPACE)) await finishDeletion(plane)
    return response
  }
  const fetch = (url, init) =>
    inCluster.through(
      `${init.method} ${new URL(url).pathname}`,
      () => send(url, init),
      () => new Response('{}', { status: 500 }),
    )
  const cluster = createCluster({ name: 'a', identity: 'caller', connection: { ...direct, fetch } })
  await install(cluster, { settings: EARLIER })

  // Other tests run the bundles. Here they are stubs, and the service counts as ready if it has the new token.
  const dist = mkdtempSync(join(tmpdir(), 'dist-'))
  for (const folder of ['cloudflare', 'lambda']) cpSync(join(DIST, folder), join(dist, folder), { recursive: true })
  for (const bundle of ['cloudflare/worker.js', 'lambda/index.mjs']) writeFileSync(join(dist, bundle), '// bundle')
  const storedToken = async () => parse((await cloud.service()).kubeconfig).users[0].user.token
  cloud.edge.instead = async (_, target) =>
    Response.json({ status: target.endsWith(boundSecretOf(decodeJwt(await storedToken())).uid) ? 'ok' : 'stale' })

  const common = { name: 'kubejoin', dist, progress }
  const entry = { server: plane.server, 'certificate-authority-data': btoa(plane.ca) }
  const open = () =>
    cloud.name === 'aws'
      ? aws({ ...common, apiServer: plane.server }, async () => entry)
      : cloudflare({ ...common, domain: 'join.example.test' })

  // `install` has tests of its own, and would take most of the time here. Only its effect on the address is kept.
  async function setAddress(url) {
    const settings = { url, urlCA: cloud.edge.ca }
    await cluster.configMaps().patch('kubejoin', { data: settings })
    return { settings, warnings: [] }
  }
  const steps = {
    deploy: (platform) =>
      deploy(cluster, platform, { checkInstall: async () => {}, install: setAddress, readyWithin: 0, progress }),
    destroy: async (platform) => (await planRemoval(cluster, platform, { progress }))?.run(),
  }
  const run = (step) => {
    const platform = open()
    return steps[step](platform).catch(platform.explain)
  }
  const everything = async () => [
    await cloud.inventory(),
    await tracesIn(plane, { ofInstall: false }),
    await storedSettings(cluster),
  ]
  const clean = await everything()
  async function shape() {
    const [inCloud, traces] = await everything()
    return [inCloud, traces.map((line) => line.replace(/credential-.*/, '')), (await cloud.service()).rest]
  }

  const outages = { cloud: cloud.outage, cluster: inCluster }
  const calls = {}
  let deployed
  for (const step of ['deploy', 'destroy']) {
    for (const outage of Object.values(outages)) outage.end()
    await run(step)
    calls[step] = { cloud: cloud.outage.calls, cluster: inCluster.calls }
    for (const outage of Object.values(outages)) outage.end()
    deployed ??= await shape()
  }
  expect(await everything()).toEqual(clean)

  async function failing(step, where, at, after) {
    outages[where].begin(at, after)
    const error = await run(step).then(
      () => undefined,
      (thrown) => thrown,
    )
    outages[where].end()
    // Polling takes fewer calls on some runs, so the last few may never be reached.
    if (error) expect(error, error.stack).toMatchObject({ name: 'Problem', message: expect.stringMatching(/again/) })
    return Boolean(error)
  }

  /**
   * Fails each chosen call of `step` before it takes effect, and each write also after it has. Then it runs `next`, and
   * checks the outcome. Gives how many runs failed.
   */
  return async function failEach({ step, where, next }): Promise<number> {
    let failed = 0
    for (const [at, call] of calls[step][where].entries()) {
      const isWrite = where === 'cloud' ? cloud.isWrite(call) : !call.startsWith('GET')
      // A failed read leaves what the write before it left, so one way of going on from there is enough.
      if (!isWrite && step !== next) continue
      for (const after of [false, ...(isWrite ? [true] : [])]) {
        const label = `${step}: ${after ? 'the answer to' : 'the call'} ${call} is lost`
        if (step === 'destroy') await run('deploy')
        if (await failing(step, where, at, after)) failed++
        if (next === 'deploy') {
          await run('deploy')
          expect(await shape(), label).toEqual(deployed)
        }
        await run('destroy')
        expect(await everything(), label).toEqual(clean)
      }
    }
    return failed
  }
}
