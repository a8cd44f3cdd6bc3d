// A fresh control plane, with `kubejoin serve` in a process of its own, on TLS and with its own kubeconfig.
import { randomBytes } from 'node:crypto'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Pool } from 'undici'
import { simulatedMachine, startControlPlane, startKubejoin, succeeded } from '../lab/index.ts'
import { relayTo } from './distance.ts'
import { cpuMilliseconds, type Figure } from './measure.ts'

// The signer's limit would hide the service's own rate. Simulated Nodes post no status, and must not be looked after.
const controllerManagerFlags = ['--kube-api-qps=1000', '--kube-api-burst=1000', '--node-startup-grace-period=24h']

export const JOINS = '/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin/nodejoins'
export const SECRETS = '/api/v1/namespaces/kube-system/secrets'

let counter = 0
export const unique = (prefix: string) => `${prefix}${++counter}`

/** The cheapest caller that there is here, as the load shares the cores with what it measures. */
export function leanApi(origin: string, tls: { ca: string; cert?: string; key?: string }, defaultToken?: string) {
  const pool = new Pool(origin, { connect: tls, connections: 512 })
  const api = async (method, path, body?, { token = defaultToken }: any = {}) => {
    const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) }
    const response = await pool.request({ method, path, headers, body: body && JSON.stringify(body) })
    const text = await response.body.text()
    return { status: response.statusCode, body: text.startsWith('{') ? JSON.parse(text) : text }
  }
  return Object.assign(api, { close: () => pool.destroy() })
}

export type Stand = Awaited<ReturnType<typeof serveIn>>

async function serveIn(plane, relayed: boolean) {
  const relay = await relayTo(plane.server)
  const kubeconfig = join(plane.dir, 'kubejoin.conf')
  const serveFlags = ['--kubeconfig', kubeconfig]
  const kubejoin = await startKubejoin(plane, { serve: false, serveFlags })
  await writeFile(
    kubeconfig,
    await kubejoin.cli(['kubeconfig', '--api-server', relayed ? relay.server : plane.server]),
    { mode: 0o600 },
  )
  await kubejoin.serve()
  const service = leanApi(kubejoin.url, { ca: kubejoin.ca })
  const cluster = leanApi(plane.server, { ca: plane.ca }, plane.adminToken)
  const adminToken = await plane.kubectl(['-n', 'kubejoin', 'create', 'token', 'kubejoin-admin', '--audience=kubejoin'])
  const admin = (method, path, body?) =>
    succeeded(service(method, `/v1/clusters/default${path}`, body, { token: adminToken.trim() }))
  const processes = () => ({
    service: kubejoin.pid(),
    'API server': plane.pidOf('kube-apiserver'),
    etcd: plane.pidOf('etcd'),
    'controller manager': plane.pidOf('kube-controller-manager'),
    'load generator': process.pid,
  })

  return {
    plane,
    kubejoin,
    relay,
    service,
    cluster,
    admin,
    async grant(spec = {}) {
      const name = unique('g')
      await admin('POST', '/grants', { name, spec: { expiresAt: '2099-01-01T00:00:00Z', tokenTtl: '1h', ...spec } })
      return { name, pass: (await admin('GET', `/grants/${name}/user-data?format=pass`)).userData.trim() }
    },
    async credential({ pass }) {
      const body = { nodeName: unique('w'), machineKey: randomBytes(32).toString('hex') }
      const answer = await succeeded(service('POST', '/v1/joins', body, { token: pass }))
      if (!answer.token) throw new Error('The answer has no token')
    },
    /** A credential, a real CSR, its approval, the certificate, and a Node registered with that. */
    join: ({ pass }, name = unique('w')) => simulatedMachine({ service, server: plane.server, pass, name }).join(),
    /** By the API server's own count. The service is the only ServiceAccount outside kube-system. */
    async callsSoFar(): Promise<number> {
      const { body } = await cluster('GET', '/metrics')
      return Number(/dispatched_requests_total\{flow_schema="service-accounts".*\} (\S+)/.exec(body)[1])
    },
    /** Where the processor's time goes, for each of the `count` things that `work` does. */
    async cpuFor(what: string, count: number, work: () => Promise<unknown>): Promise<Figure[]> {
      const before = Object.entries(processes()).map(([name, pid]) => ({ name, pid, ms: cpuMilliseconds(pid) }))
      await work()
      return before.map(({ name, pid, ms }) => ({
        measure: `CPU for ${what}: ${name}`,
        value: (cpuMilliseconds(pid) - ms) / count,
        unit: 'ms',
      }))
    },
    stop: () => Promise.all([service.close(), cluster.close(), kubejoin.stop(), relay.close()]),
  }
}

/** With `relayed`, the service reaches the API server through `stand.relay`. Other options go to the control plane. */
export async function onStand<T>(work: (stand: Stand) => Promise<T>, { relayed = false, ...options } = {}): Promise<T> {
  const plane = await startControlPlane({ stock: true, controllerManagerFlags, certSANs: ['localhost'], ...options })
  let stand: Stand | undefined
  try {
    stand = await serveIn(plane, relayed)
    return await work(stand)
  } finally {
    await stand?.stop()
    await plane.stop()
  }
}

/** The cluster's signer reads every token at each change. Real ones go as nodes join, so each turn starts with none. */
export async function clearTokens({ cluster }: Stand) {
  await succeeded(cluster('DELETE', `${SECRETS}?fieldSelector=type=bootstrap.kubernetes.io/token`))
  await sleep(1000)
}

export const afresh = (stand: Stand, turn: () => Promise<number>) => () => clearTokens(stand).then(turn)
