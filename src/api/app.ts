import { Hono, type Context as HttpContext } from 'hono'
import { requestId } from 'hono/request-id'
import type { Cluster } from '../cluster/cluster.ts'
import { refreshSome } from '../grants/readiness.ts'
import { confirmConfinement } from '../install/in-force.ts'
import { isProblem, isRefusal, messageOf, Problem } from '../lib/problems.ts'
import type { SweepReport } from '../sweep/sweep.ts'
import { type UpkeepOptions, upkeep } from '../sweep/upkeep.ts'
import { json, problemResponse, securityHeaders } from './answers.ts'
import { openExchange } from './exchange.ts'
import { operationsIn } from './fixes.ts'
import type { AppOptions, Caller } from './options.ts'
import type { Route } from './route.ts'
import { ROUTES } from './routes/index.ts'

export type { AppOptions, Caller, LogEntry } from './options.ts'

export interface App {
  fetch(request: Request, caller?: Caller): Promise<Response>
  /** Cleans up every cluster. A cluster's fault is in its report, and does not stop the others. After `within` milliseconds it starts no more work, and the next sweep goes on from there. */
  sweep(options?: UpkeepOptions): Promise<(SweepReport & { cluster: string })[]>
  /** Writes the status of grants that have changed, and notices admission policies that have gone. It is cheap enough to call every few seconds. */
  refreshGrants(): Promise<void>
}

const NO_ROUTE: Pick<Route, 'id' | 'run' | 'answers'> = {
  id: 'unknown',
  answers: {},
  run: async () => {
    throw new Problem('not_found', 'There is no such route. The routes are listed at /docs.')
  },
}

const honoPath = (path: string) => path.replace(/\{(\w+)\}/g, ':$1')

async function refuseMethod(options: AppOptions, path: string, http: HttpContext<{ Bindings: Caller }>) {
  const methods = ROUTES.filter((route) => route.path === path).map(({ method }) => method.toUpperCase())
  const allow = [...methods, ...(methods.includes('GET') ? ['HEAD'] : [])].join(', ')
  const run = () => Promise.reject(new Problem('method_not_allowed', `Use one of this route's methods: ${allow}.`))
  const response = await serve(options, { ...NO_ROUTE, run }, http)
  response.headers.set('allow', allow)
  return response
}

async function serve(
  options: AppOptions,
  route: typeof NO_ROUTE & Pick<Route, 'quiet'>,
  http: HttpContext<{ Bindings: Caller }>,
) {
  const exchange = openExchange(options, http.env, http.get('requestId'))
  try {
    const result = await route.run(exchange, http)
    const response = result instanceof Response ? result : json(result, Number(Object.keys(route.answers)[0]))
    if (!route.quiet) exchange.close({ action: route.id, outcome: 'allowed', status: response.status })
    return response
  } catch (error) {
    const problem = isProblem(error)
      ? error
      : new Problem(
          'internal_error',
          `This is a bug in kubejoin. Report it with the log line of request ${exchange.id}.`,
        )
    const detail = error === problem || !(error instanceof Error) ? messageOf(error) : error.stack
    exchange.close({
      action: route.id,
      outcome: isRefusal(problem) ? 'refused' : 'failed',
      status: problem.status,
      code: problem.code,
      detail,
    })
    return problemResponse(problem, http.req.raw, exchange.id, operationsIn(problem.message, ROUTES))
  }
}

async function sweepAll(options: AppOptions, upkeepOptions?: UpkeepOptions) {
  const clusters = await openExchange(options).clusters()
  return Promise.all(
    clusters.map(async (cluster) => {
      const exchange = openExchange(options)
      const report = await upkeep(exchange.contextFor(cluster, 'sweep'), upkeepOptions)
      const [detail] = report.errors
      if (detail) exchange.close({ action: 'sweep', outcome: 'failed', detail })
      return { cluster: cluster.name, ...report }
    }),
  )
}

async function refreshGrants(options: AppOptions): Promise<void> {
  const refresh = async (cluster: Cluster) =>
    refreshSome(openExchange(options).contextFor(cluster, 'sweep'), await cluster.grants.list({ cached: true }))
  // The sweep reports a cluster that cannot be reached, and does so less often.
  const clusters = await openExchange(options).clusters()
  await Promise.allSettled([...clusters.map(refresh), ...clusters.map(confirmConfinement)])
}

export function createApp(options: AppOptions): App {
  if (Array.isArray(options.clusters) && options.clusters.length === 0)
    throw new TypeError('createApp needs at least one cluster')
  if (options.batchSize !== undefined && !(options.batchSize >= 1)) throw new TypeError('batchSize must be at least 1')
  const hono = new Hono<{ Bindings: Caller }>()
  // With no header name, a caller cannot choose the id under which its request is logged.
  hono.use(requestId({ headerName: '' }), securityHeaders())
  for (const route of ROUTES) hono.on(route.method, honoPath(route.path), (c) => serve(options, route, c))
  for (const path of new Set(ROUTES.map((route) => route.path)))
    hono.all(honoPath(path), (c) => refuseMethod(options, path, c))
  // Relative, so that a proxy's prefix is kept.
  hono.get('/console/', (c) => c.redirect('../console'))
  hono.notFound((c) => serve(options, NO_ROUTE, c))
  return {
    fetch: async (request, caller) =>
      hono.fetch(request, { source: caller?.source, waitUntil: caller?.waitUntil, takeTurn: caller?.takeTurn }),
    sweep: (upkeepOptions) => sweepAll(options, upkeepOptions),
    refreshGrants: () => refreshGrants(options),
  }
}
