// The app in process, as its own ServiceAccount, against a real API server. A test can move its clock, and can stand
// between it and the API server to watch, delay or break any call.
import { Agent, request } from 'undici'
import { afterAll, afterEach, beforeAll } from 'vitest'
import { createApp } from '../../src/api/app.ts'
import { createCluster } from '../../src/cluster/cluster.ts'
import { install } from '../../src/install/install.ts'
import { simulatedMachine, startControlPlane, succeeded } from '../lab/index.ts'

export const OURS = '/apis/kubejoin.internal/v1alpha1/namespaces/kubejoin'
export const SECRETS = '/api/v1/namespaces/kube-system/secrets'
export const CSRS = '/apis/certificates.k8s.io/v1/certificatesigningrequests'
export const CLAIMS = '/apis/coordination.k8s.io/v1/namespaces/kubejoin/leases'
const MANAGED = 'app.kubernetes.io/managed-by=kubejoin'
export const URL_SETTING = 'https://join.example.com'

export const inDays = (days: number) => new Date(Date.now() + days * 86_400_000).toISOString()
export const idOf = (token: string) => token.split('.')[0]
export const codeOf = ({ status, body }) => `${status} ${body.code}`

let counter = 0
export const unique = (prefix: string) => `${prefix}${++counter}`

/** An instance makes these calls before its first piece of work. Tests see them only with `showsConfinement`. */
const checksConfinement = ({ path, body }) =>
  path.includes('/validatingadmissionpolic') || (path.startsWith(SECRETS) && body?.metadata?.name === 'kubejoin-probe')

export async function startRig(planeOptions = {}, installOptions = {}) {
  const plane = await startControlPlane(planeOptions)
  const dispatcher = new Agent({ connect: { ca: plane.ca }, connections: 32 })
  const send = async (url, { method, headers, body, signal }) => {
    const response = await request(url, { method, headers, body, signal, dispatcher })
    const text = await response.body.text()
    return { status: response.statusCode, headers: new Headers(response.headers as any), text: async () => text }
  }
  const connect = (token: string, fetch = send) => ({
    server: plane.server,
    fetch,
    headers: () => ({ authorization: `Bearer ${token}` }),
  })
  const asAdmin = () => createCluster({ name: 'lab', connection: connect(plane.adminToken), identity: 'caller' })
  const reinstall = (settings = {}, more = {}) =>
    install(asAdmin(), { settings: { url: URL_SETTING, ...settings }, ...installOptions, ...more })
  const tokenOf = async (account: string, audiences?: string[]) => {
    const path = `/api/v1/namespaces/kubejoin/serviceaccounts/${account}/token`
    return (await succeeded(plane.api('POST', path, { spec: { audiences, expirationSeconds: 7200 } }))).status.token
  }
  await reinstall()
  const tokens = {
    service: await tokenOf('kubejoin'),
    admin: await tokenOf('kubejoin-admin', ['kubejoin']),
    viewer: await tokenOf('kubejoin-viewer', ['kubejoin']),
  }
  const clock = { ahead: 0 }

  /** The API server's clock cannot be moved with ours, and its policy refuses a token that expires days from now. */
  function withRealExpiry({ body }, init) {
    const expiration = body?.stringData?.expiration
    if (!expiration || clock.ahead <= 0 || expiration <= inDays(1)) return init
    const real = new Date(Date.parse(expiration) - clock.ahead).toISOString()
    return { ...init, body: JSON.stringify({ ...body, stringData: { ...body.stringData, expiration: real } }) }
  }

  /** One instance of the service, with caches of its own. */
  function instance({ timeoutMs = 60_000, shareReads, showsConfinement, ...options }: any = {}) {
    const self: any = { log: [], calls: [], between: undefined, source: '192.0.2.21' }
    const fetch = (url, init) => {
      const call = {
        method: init.method,
        path: url.slice(plane.server.length),
        body: init.body && JSON.parse(init.body),
        signal: init.signal,
      }
      if (!showsConfinement && checksConfinement(call)) return send(url, init)
      self.calls.push(`${call.method} ${call.path}`)
      const proceed = () => send(url, withRealExpiry(call, init))
      return self.between ? self.between(call, proceed) : proceed()
    }
    const connection = Object.defineProperty(connect(tokens.service, fetch), 'timeoutMs', {
      get: () => self.deadline?.() ?? timeoutMs,
    })
    self.cluster = createCluster({ name: 'lab', connection, shareReads })
    self.app = createApp({
      clusters: [self.cluster],
      log: (entry) => self.log.push(entry),
      clock: () => Date.now() + clock.ahead,
      ...options,
    })
    self.api = async (method, path, body?, { token, headers }: any = {}) => {
      const init = {
        method,
        headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
        body: typeof body === 'string' ? body : body && JSON.stringify(body),
      }
      const response = await self.app.fetch(new Request(URL_SETTING + path, init), { source: self.source })
      const text = await response.text()
      return {
        status: response.status,
        headers: response.headers,
        body: response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : text,
      }
    }
    self.admin = (method, path, body?) => self.api(method, `/v1/clusters/default${path}`, body, { token: tokens.admin })
    self.machine = (pass, name = unique('w'), machineKey?) =>
      simulatedMachine({ service: self.api, server: plane.server, pass, name, machineKey })
    self.sweep = async () => (await self.app.sweep())[0]
    /** Runs `act` once, just before or after the first call that matches. */
    self.once = (when: 'before' | 'after', pattern: RegExp, act) => {
      self.between = async (call, proceed) => {
        if (!pattern.test(`${call.method} ${call.path}`)) return proceed()
        self.between = undefined
        if (when === 'before') await act(call)
        const response = await proceed()
        if (when === 'after') await act(call)
        return response
      }
    }
    return self
  }

  const service = instance()
  const list = async (path, labels = '') =>
    (await succeeded(plane.api('GET', `${path}?labelSelector=${encodeURIComponent(labels)}`))).items
  const passOf = async (name) =>
    (await succeeded(service.admin('GET', `/grants/${name}/user-data?format=pass`))).userData.trim()
  const decoded = ({ data }) =>
    Object.fromEntries(Object.entries<string>(data).map(([key, value]) => [key, atob(value)]))

  return {
    plane,
    tokens,
    send,
    clock,
    service,
    instance,
    asAdmin,
    reinstall,
    tokenOf,
    list,
    passOf,
    /** For the service, with the API server under this URL. */
    serviceKubeconfig: (server: string) =>
      JSON.stringify({
        'current-context': 'lab',
        contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab' } }],
        clusters: [{ name: 'lab', cluster: { server, 'certificate-authority-data': btoa(plane.ca) } }],
        users: [{ name: 'lab', user: { token: tokens.service } }],
      }),
    async grant(spec = {}, name = unique('g')) {
      const { uid } = await succeeded(
        service.admin('POST', '/grants', { name, spec: { expiresAt: inDays(365), ...spec } }),
      )
      return { name, uid, pass: await passOf(name) }
    },
    /** The decoded data of kubejoin's token Secrets: all, or one grant's. */
    async secrets(grant?: { name: string }) {
      const all = (await list(SECRETS, MANAGED)).map(decoded)
      return all.filter(({ description }) => !grant || description.endsWith(`grant ${grant.name}`))
    },
    /** The doctor's findings for one check. */
    async findings(check: string) {
      return (await succeeded(instance().admin('GET', '/diagnosis'))).findings.filter((one) => one.check === check)
    },
    events: async (reason: string) =>
      (await list('/api/v1/namespaces/kubejoin/events')).filter((one) => one.reason === reason),
    joins: ({ uid }) => list(`${OURS}/nodejoins`, `kubejoin.internal/grant-uid=${uid}`),
    claims: ({ uid }, kind) => list(CLAIMS, `kubejoin.internal/grant-uid=${uid},kubejoin.internal/claim=${kind}`),
    /** Removes all that joins have made, and puts the clock back. */
    async reset() {
      clock.ahead = 0
      const ours = ['joingrants', 'nodejoins', 'jointokens'].map((kind) => `${OURS}/${kind}`)
      const paths = [...ours, CLAIMS, CSRS, '/api/v1/nodes', `${SECRETS}?labelSelector=${MANAGED}`]
      await Promise.all(paths.map((path) => succeeded(plane.api('DELETE', path))))
    },
    async stop() {
      await dispatcher.destroy()
      await plane.stop()
    },
  }
}

/** One rig for a test file. Its members are there once the tests run. */
export function useRig(planeOptions?, installOptions?) {
  const rig = {} as Awaited<ReturnType<typeof startRig>>
  beforeAll(async () => void Object.assign(rig, await startRig(planeOptions, installOptions)))
  afterEach(() => {
    rig.clock.ahead = 0
    rig.service.between = undefined
  })
  afterAll(() => rig.stop?.())
  return rig
}
