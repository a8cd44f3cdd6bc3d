// A strict stand-in for the part of Cloudflare's API that kubejoin and wrangler call. It refuses unknown paths and fields,
// ids that name nothing, and the deletion of whatever is in use. cloudflare-contract.test.ts checks it against the SDK's
// types and against wrangler.
import { randomUUID, X509Certificate } from 'node:crypto'
import { createServer } from 'node:http'
import { getRequestListener } from '@hono/node-server'
import { Hono } from 'hono'
import * as z from 'zod'
import { listen } from './edge.ts'
import { createOutage } from './outage.ts'

export const ACCOUNT = '0123456789abcdef0123456789abcdef'
export const API_TOKEN = 'cloudflare-token-of-the-tests-0123456789'

const { strictObject: only, string, literal } = z
const network = only({ tunnel_id: z.uuid() })
const binding = (type, fields = {}) => only({ type: literal(type), name: string().regex(/^\w+$/), ...fields })
const text = string().max(5120)
const Bindings = z.array(
  z.discriminatedUnion('type', [
    binding('inherit'),
    binding('plain_text', { text }),
    binding('secret_text', { text }),
    binding('kv_namespace', { namespace_id: string() }),
    binding('vpc_service', { service_id: z.uuid() }),
    binding('ratelimit', { namespace_id: string(), simple: only({ limit: z.int(), period: literal([10, 60]) }) }),
  ]),
)
const Upload = z.object({
  main_module: string(),
  compatibility_date: z.iso.date(),
  compatibility_flags: z.array(string()),
  observability: z.looseObject({ enabled: z.boolean() }),
  bindings: Bindings,
})
const Service = only({
  name: string().min(1),
  type: literal('http'),
  https_port: z.int().min(1).max(65535),
  host: z.union([
    only({ ipv4: z.ipv4(), network }),
    only({ ipv6: z.ipv6(), network }),
    only({ hostname: z.hostname(), resolver_network: network }),
  ]),
  tls_settings: only({
    cert_verification_mode: z.enum(['verify_full', 'verify_ca', 'disabled']),
    certificate_authority: z.uuid().optional(),
  }).optional(),
})

const PERMISSIONS = {
  workers: 'Workers Scripts',
  storage: 'Workers KV Storage',
  cfd_tunnel: 'Cloudflare Tunnel',
  mtls_certificates: 'SSL and Certificates',
  connectivity: 'Connectivity Directory',
}

class Refusal extends Error {
  constructor(status, code, message) {
    super(message)
    Object.assign(this, { status, code })
  }
}
function demand(condition, status, code, message) {
  if (!condition) throw new Refusal(status, code, message)
  return condition
}
function checked(schema, value) {
  const { data, error } = schema.safeParse(value)
  return demand(data, 400, 1001, error && z.prettifyError(error))
}

const hexId = () => randomUUID().replaceAll('-', '')
const now = () => new Date().toISOString()
const envelope = (result, more = {}) => Response.json({ success: true, errors: [], messages: [], result, ...more })
const failure = ({ status, code, message }, headers = {}) =>
  Response.json({ success: false, errors: [{ code, message }], messages: [], result: null }, { status, headers })

// Pages are small, so that a client that reads only the first is found out.
function paged(c, items) {
  const page = Number(c.req.query('page') ?? 1)
  const result = items.slice(2 * page - 2, 2 * page)
  return envelope(result, { result_info: { page, per_page: 2, count: result.length, total_count: items.length } })
}

export const tunnelOf = ({ host }) => (host.network ?? host.resolver_network).tunnel_id

function routes(state) {
  const { tunnels, certificates, services, namespaces, workers, domains } = state
  const all = (things) => [...things.values()]
  const found = (things, id, code = 1003) => demand(things.get(id), 404, code, 'Not found')
  const worker = (c) => found(workers, c.req.param('name'), 10007)
  const body = async (c, schema) => checked(schema, await c.req.json())
  const add = (things, id, thing) => envelope(things.set(id, thing).get(id))
  const unique = (things, field, value, code) =>
    demand(!all(things).some((one) => one[field] === value && !one.deleted_at), 400, code, `${value} exists already`)
  const isBound = (id) => all(workers).some(({ bindings }) => bindings.some((one) => Object.values(one).includes(id)))
  function remove(things, c, isUsed) {
    const thing = found(things, c.req.param('id'))
    demand(!isUsed(c.req.param('id')), 400, 1022, 'It is in use')
    things.delete(c.req.param('id'))
    return envelope(things === certificates ? thing : null)
  }
  const asAdmin = () => demand(state.workersRole === 'Admin', 403, 10000, 'Authentication error')
  const shownTunnel = ({ token, isConnected, ...tunnel }) => tunnel

  async function saveService(c, service_id) {
    const service = await body(c, Service)
    demand(tunnels.get(tunnelOf(service)) && !tunnels.get(tunnelOf(service)).deleted_at, 400, 5101, 'No such tunnel')
    const ca = service.tls_settings?.certificate_authority
    demand(!ca || certificates.get(ca)?.ca, 400, 5101, 'No such CA')
    if (!services.has(service_id)) unique(services, 'name', service.name, 5101)
    return add(services, service_id, { ...service, service_id, created_at: now(), updated_at: now() })
  }

  function resolved(bindings, before = []) {
    demand(
      new Set(bindings.map(({ name }) => name)).size === bindings.length,
      400,
      10053,
      'Binding name already in use',
    )
    return bindings.map((one) => {
      if (one.type === 'kv_namespace') demand(namespaces.has(one.namespace_id), 400, 10041, 'KV namespace not found')
      if (one.type === 'vpc_service') demand(services.has(one.service_id), 400, 10180, 'VPC service not found')
      if (one.type !== 'inherit') return one
      return demand(
        before.find(({ name }) => name === one.name),
        400,
        10057,
        `Cannot inherit ${one.name}`,
      )
    })
  }

  return (
    new Hono()
      .get('/cfd_tunnel', (c) => {
        const { name, is_deleted } = c.req.query()
        const matches = (one) => (!name || one.name === name) && !(is_deleted === 'false' && one.deleted_at)
        return paged(c, all(tunnels).filter(matches).map(shownTunnel))
      })
      .post('/cfd_tunnel', async (c) => {
        const tunnel = await body(c, only({ name: string().min(1), config_src: z.enum(['cloudflare', 'local']) }))
        unique(tunnels, 'name', tunnel.name, 1013)
        const id = randomUUID()
        tunnels.set(id, {
          ...tunnel,
          id,
          created_at: now(),
          token: btoa(JSON.stringify({ a: ACCOUNT, t: id, s: hexId() })),
        })
        return envelope(shownTunnel(tunnels.get(id)))
      })
      .get('/cfd_tunnel/:id/token', (c) => envelope(found(tunnels, c.req.param('id')).token))
      .delete('/cfd_tunnel/:id/connections', (c) => {
        found(tunnels, c.req.param('id')).isConnected = false
        return envelope(null)
      })
      .delete('/cfd_tunnel/:id', (c) => {
        const tunnel = found(tunnels, c.req.param('id'))
        demand(!tunnel.isConnected, 400, 1022, 'Cannot delete tunnel because it has active connections')
        demand(!all(services).some((one) => tunnelOf(one) === tunnel.id), 400, 1022, 'It is in use')
        // A deleted tunnel is still listed.
        return envelope(shownTunnel(Object.assign(tunnel, { deleted_at: now() })))
      })

      .get('/mtls_certificates', () => envelope(all(certificates)))
      .post('/mtls_certificates', async (c) => {
        const upload = await body(c, only({ name: string().optional(), ca: literal(true), certificates: string() }))
        const { ca, issuer, validTo } = new X509Certificate(upload.certificates)
        demand(ca, 400, 1400, 'The certificate is not a CA')
        const id = randomUUID()
        return add(certificates, id, {
          ...upload,
          id,
          issuer,
          uploaded_on: now(),
          expires_on: new Date(validTo).toISOString(),
        })
      })
      .delete('/mtls_certificates/:id', (c) =>
        remove(certificates, c, (id) => all(services).some((one) => one.tls_settings?.certificate_authority === id)),
      )

      .get('/connectivity/directory/services', (c) => paged(c, all(services)))
      .post('/connectivity/directory/services', (c) => saveService(c, randomUUID()))
      .put('/connectivity/directory/services/:id', (c) => saveService(c, found(services, c.req.param('id')).service_id))
      .delete('/connectivity/directory/services/:id', (c) => remove(services, c, isBound))

      .get('/storage/kv/namespaces', (c) => paged(c, all(namespaces)))
      .post('/storage/kv/namespaces', async (c) => {
        const [{ title }, id] = [await body(c, only({ title: string().min(1) })), hexId()]
        unique(namespaces, 'title', title, 10014)
        return add(namespaces, id, { id, title })
      })
      .delete('/storage/kv/namespaces/:id', (c) => remove(namespaces, c, isBound))

      .get('/workers/subdomain', () => envelope({ subdomain: demand(state.subdomain, 404, 10007, 'No subdomain') }))
      .post('/workers/workers', (c) => asAdmin() && body(c, only({ name: string() })))
      .put('/workers/scripts/:name', async (c) => {
        if (!workers.has(c.req.param('name'))) asAdmin()
        const [form, name] = [await c.req.formData(), c.req.param('name')]
        const metadata = checked(Upload, JSON.parse(demand(form.get('metadata'), 400, 10021, 'No metadata')))
        const main = form.get(metadata.main_module)
        demand(main?.type === 'application/javascript+module', 400, 10021, 'No such module')
        const before = workers.get(name) ?? { crons: [], enabled: false, previews_enabled: false }
        const bindings = resolved(metadata.bindings, before.bindings)
        workers.set(name, { ...before, ...metadata, bindings, code: await main.text() })
        return envelope({ id: name, startup_time_ms: 1 })
      })
      .delete('/workers/scripts/:name', (c) =>
        envelope(asAdmin() && worker(c) && workers.delete(c.req.param('name')) && null),
      )
      .get('/workers/scripts/:name/settings', (c) =>
        envelope({
          bindings: worker(c).bindings.map((one) => (one.type === 'secret_text' ? { ...one, text: undefined } : one)),
        }),
      )
      .patch('/workers/scripts/:name/settings', async (c) => {
        const { bindings } = checked(only({ bindings: Bindings }), JSON.parse((await c.req.formData()).get('settings')))
        worker(c).bindings = resolved(bindings, worker(c).bindings)
        return envelope({})
      })
      .put('/workers/scripts/:name/schedules', async (c) => {
        worker(c).crons = await body(c, z.array(only({ cron: string() })))
        return envelope({ schedules: worker(c).crons })
      })
      .get('/workers/scripts/:name/subdomain', (c) =>
        envelope({ enabled: worker(c).enabled, previews_enabled: worker(c).previews_enabled }),
      )
      .post('/workers/scripts/:name/subdomain', async (c) => {
        const target = worker(c)
        const wanted = await body(c, only({ enabled: z.boolean(), previews_enabled: z.boolean() }))
        return envelope(Object.assign(target, wanted) && wanted)
      })

      // Only wrangler asks for these.
      .get('/workers/services/:name', (c) => envelope(worker(c) && { default_environment: { script: {} } }))
      .get('/workers/scripts/:name/secrets', (c) => envelope(worker(c) && []))
      .get('/workers/scripts/:name/deployments', (c) => envelope(worker(c) && { deployments: [] }))
      .get('/workers/workers/:name', (c) => {
        const { enabled, previews_enabled } = worker(c)
        const url = `https://${c.req.param('name')}.${state.subdomain}.workers.dev`
        return envelope({ subdomain: { enabled, previews_enabled, url } })
      })

      .get('/workers/domains', () => envelope(all(domains)))
      .put('/workers/domains', async (c) => {
        const [domain, id] = [
          await body(c, only({ hostname: string(), service: string(), zone_id: string() })),
          hexId(),
        ]
        const zone = state.zones.find(
          (one) => one.id === domain.zone_id && `.${domain.hostname}`.endsWith(`.${one.name}`),
        )
        demand(zone && workers.has(domain.service), 400, 100114, 'No such zone or Worker')
        demand(
          !state.dnsRecords.includes(domain.hostname),
          409,
          100117,
          'Hostname already has externally managed DNS records',
        )
        unique(domains, 'hostname', domain.hostname, 100116)
        return add(domains, id, {
          ...domain,
          id,
          zone_name: zone.name,
          cert_id: randomUUID(),
          environment: 'production',
        })
      })
      .delete('/workers/domains/:id', (c) => remove(domains, c, () => false))
  )
}

export async function startCloudflareApi() {
  const things = Object.fromEntries(
    ['tunnels', 'certificates', 'services', 'namespaces', 'workers', 'domains'].map((kind) => [kind, new Map()]),
  )
  const state: any = {
    ...things,
    accounts: [{ id: ACCOUNT, name: 'Tests', type: 'standard' }],
    zones: [{ id: hexId(), name: 'example.test' }],
    subdomain: 'tests',
    accountPages: 0,
    /** An Editor can change a Worker, but neither make nor delete one. */
    workersRole: 'Admin',
    dnsRecords: [],
    /** The token may only read these, and may not even read those. */
    readOnly: [],
    denied: [],
  }
  const outage = createOutage()
  const exchanges = []
  const app = new Hono()
    .basePath('/client/v4')
    .use(async (c, next) => {
      demand(c.req.header('authorization') === `Bearer ${API_TOKEN}`, 403, 9109, 'Invalid access token')
      const permission = PERMISSIONS[c.req.path.split('/')[5]]
      const lacking = [...state.denied, ...(c.req.method === 'GET' ? [] : state.readOnly)]
      demand(!lacking.includes(permission), 403, 10000, 'Authentication error')
      if (!c.req.path.endsWith('/accounts')) state.accountPages = 0
      await next()
    })
    // This list repeats its one page whichever page is asked for (cloudflare-python#2584).
    .get('/accounts', () => {
      const count = state.accounts.length
      demand(++state.accountPages < 50, 429, 971, 'Please wait and consider throttling your request speed')
      return envelope(state.accounts, {
        result_info: { page: 1, per_page: 20, total_pages: 1, count, total_count: count },
      })
    })
    .get('/zones', (c) =>
      paged(
        c,
        state.zones.filter(({ name }) => name === c.req.query('name')),
      ),
    )
    .route(`/accounts/${ACCOUNT}`, routes(state))
    .notFound(() => failure({ status: 404, code: 7003, message: 'No route for that URI' }))
    .onError((error) => failure(error instanceof Refusal ? error : { status: 400, code: 0, message: error.stack }))

  async function handle(request) {
    const path = new URL(request.url).pathname.replace(/^\/client\/v4(\/accounts\/\w+)?/, '')
    const isForm = request.headers.get('content-type')?.startsWith('multipart/')
    const form = isForm && (await request.clone().formData())
    const sent = form ? (form.get('metadata') ?? form.get('settings')) : await request.clone().text()
    const response = await outage.through(
      `${request.method} ${path}`,
      async () => (await self.instead?.(request.method, path)) ?? app.fetch(request),
      () =>
        failure({ status: 500, code: 10013, message: 'An unknown error has occurred' }, { 'x-should-retry': 'false' }),
    )
    const { result } = await response.clone().json()
    exchanges.push({ method: request.method, path, body: sent ? JSON.parse(sent) : undefined, ok: response.ok, result })
    return response
  }
  const server = createServer(getRequestListener(handle, { overrideGlobalObjects: false }))
  const self = {
    state,
    outage,
    exchanges,
    instead: undefined as any,
    env: { CLOUDFLARE_API_BASE_URL: `${await listen(server)}/client/v4`, CLOUDFLARE_API_TOKEN: API_TOKEN },
    /** One line for each thing in the account. */
    inventory: () =>
      Object.entries(things)
        .flatMap(([kind, all]) =>
          [...all]
            .filter(([, one]) => !one.deleted_at)
            .map(([id, one]) => `${kind}/${one.name ?? one.title ?? one.hostname ?? id}`),
        )
        .sort(),
    stop: () => void server.close().closeAllConnections(),
  }
  return self
}
