import { json } from 'node:stream/consumers'
import { getRequestListener } from '@hono/node-server'
import { expect } from 'vitest'
import { problemResponse } from '../../../src/api/answers.ts'
import { createApp } from '../../../src/api/app.ts'
import { install } from '../../../src/install/install.ts'
import { Problem } from '../../../src/lib/problems.ts'
import { loadClusters } from '../../../src/runtimes/node/load-clusters.ts'
import { type Machine, startControlPlane, succeeded } from '../../lab/index.ts'
import { serveHttps } from './servers.ts'

export const TOKEN = /^[a-z0-9]{6}\.[a-z0-9]{16}$/

export const unavailable = (response) => response.writeHead(503, { 'retry-after': '1' }).end('<html>')

/** Makes a machine new again, much faster than another boot. A pod's volumes stay mounted for a moment after it ends. */
export const leaveCluster = (machine: Machine) =>
  machine.run(`systemctl stop kubelet
    findmnt --list --noheadings --output TARGET | grep ^/var/lib/kubelet/ | sort -r | xargs -rn1 umount
    rm -rf /etc/kubernetes /var/lib/kubelet/* /var/lib/kubejoin`)

/** Runs a grant's stub, traced and strict as some provisioners do, and checks that it prints no secret. */
export async function runStubOn(machine: Machine, { sh }, prefix = '') {
  const outcome = await machine.exec(`${prefix} sh -eux 2>&1`, { input: sh })
  expect(outcome.stdout).not.toMatch(/eyJ|\b[a-z0-9]{6}\.[a-z0-9]{16}\b|[0-9a-f]{64}/)
  return outcome
}

/** A control plane, and the real service behind a listener that lets a test see requests and answer some itself. */
export async function startSite({ address = '192.0.2.1', plane: planeOptions = {} } = {}) {
  const plane = await startControlPlane(planeOptions)
  let interceptor, listener
  const server = await serveHttps(address, (request, response) => {
    const answer = interceptor?.(request.url)
    return answer ? answer(response, request) : listener(request, response)
  })
  const settings = { url: server.url, urlCA: server.ca, nodeEndpoint: '192.0.2.1:6443' }
  const clusters = (identity) => loadClusters({ kubeconfig: plane.kubeconfig, identity })
  const asAdmin = await clusters('caller')
  await install(asAdmin[0], { settings })
  let skipped = 0
  const asService = await clusters('service')
  const service = createApp({ clusters: asService, log() {}, clock: () => Date.now() + skipped })
  listener = getRequestListener((request) => service.fetch(request), { overrideGlobalObjects: false })
  const adminApp = createApp({ clusters: asAdmin, trustCaller: true, log() {} })

  async function admin(path: string, body: object) {
    const init = { method: 'POST', body: JSON.stringify(body), headers: { 'content-type': 'application/json' } }
    const response = await adminApp.fetch(new Request(`${server.url}/v1/clusters/default${path}`, init))
    if (!response.ok) throw new Error(await response.text())
    return response.json()
  }
  const joins = async ({ name }) => asAdmin[0].joins.list({ labels: `kubejoin.internal/grant=${name}` })
  let grants = 0

  async function stubs(name: string) {
    const rendered = []
    for (const format of ['pass', 'sh', 'curl', 'cloud-config'])
      rendered.push((await admin(`/grants/${name}/user-data`, { format })).userData)
    const [pass, sh, curl, cloudConfig] = rendered
    return { pass: pass.trim(), sh, curl, cloudConfig }
  }

  return {
    plane,
    url: server.url,
    ca: server.ca,
    asked: server.asked,
    admin,
    joins,
    stubs,
    userData: async ({ name }, format: string, options = {}) =>
      (await admin(`/grants/${name}/user-data`, { format, ...options })).userData,
    tokens: async (grant) => (await joins(grant)).flatMap(({ status }) => status.token ?? []),
    node: (name: string) => succeeded(plane.api('GET', `/api/v1/nodes/${name}`)),
    /** Makes the service read the cluster's settings again. */
    forgetCluster: () => asService[0].cache.clear(),
    /** Puts the service's clock forward. */
    skipMinutes: (minutes: number) => (skipped += minutes * 60_000),
    approve: (join) => admin(`/joins/${join.metadata.name}/approve`, { code: join.status.code }),
    revoke: ({ name }) => admin(`/grants/${name}/revoke`, {}),

    /** A grant whose one node has the grant's name, with its stubs. */
    async grant(fields = {}) {
      const name = `n${++grants}`
      const spec = { expiresAt: new Date(Date.now() + 86_400_000).toISOString(), nodeName: name, ...fields }
      await admin('/grants', { name, spec })
      return { name, spec, ...(await stubs(name)) }
    },

    script: async ({ pass }) => (await service.fetch(new Request(`${server.url}/v1/join/${pass}`))).text(),

    /** Given a request's path, `choose` may return a function that answers it in the service's place. */
    intercept(choose?) {
      interceptor = choose
    },

    /** Runs a grant's stub and refuses it a token. Gives the request for one, if the script got that far. */
    async runUntilToken(machine: Machine, grant, prefix = '') {
      let request
      const refuse = async (response, incoming) => {
        request = await json(incoming)
        const asked = new Request(server.url, { headers: incoming.headers })
        const refusal = problemResponse(new Problem('grant_revoked', 'The test ends here.'), asked)
        response.writeHead(refusal.status).end(await refusal.text())
      }
      interceptor = (path) => path === '/v1/joins' && refuse
      const { stdout } = await machine.exec(`${prefix} sh 2>&1`, { input: grant.sh })
      interceptor = undefined
      return { request, stdout }
    },

    async stop() {
      server.stop()
      await plane.stop()
    },
  }
}
