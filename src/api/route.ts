// A route is plain data. The same definition checks the caller, validates the input and describes itself in OpenAPI.

import type { Context as HttpContext } from 'hono'
import type * as z from 'zod'
import { authenticateAdmin, requireRbac, screenAdminToken } from '../auth/admins.ts'
import { authenticatePass } from '../auth/keyring.ts'
import { invalidPass, type Pass } from '../auth/passes.ts'
import { type Access, authorize, type Target } from '../auth/rights.ts'
import { whoAmI } from '../cluster/access.ts'
import type { Context } from '../cluster/context.ts'
import { requireConfinement } from '../install/in-force.ts'
import type { ProblemCode } from '../lib/problems.ts'
import { ORIGIN_HEADER, parseOrigin } from '../model/addresses.ts'
import type { Within } from '../model/grant.ts'
import type { Exchange } from './exchange.ts'
import { bearerOf, parseInput, readJson, refuseUndecoded } from './input.ts'
import { ANONYMOUS } from './options.ts'

export interface Answer<A extends z.ZodType = z.ZodType> {
  description: string
  /** For JSON. */
  schema?: A
  example?: unknown
  /** Other media types, whose bodies are text. */
  text?: string[]
}

export interface RouteShape<
  P extends z.ZodType = z.ZodType,
  Q extends z.ZodType = z.ZodType,
  B extends z.ZodType = z.ZodType,
> {
  /** The operation id, and the audit line's action. */
  id: string
  method: 'get' | 'post' | 'put' | 'patch' | 'delete'
  /** With parameters in braces. `{cluster}` and `{pass}` need no entry in `params`. */
  path: string
  tag: string
  summary: string
  description?: string
  params?: P
  query?: Q
  /** A request without a body is read as `{}`. */
  body?: { schema: B; example: unknown; limit?: number }
  /** By status. A handler that returns plain data answers with the first. */
  answers: Record<number, Answer>
  /** The codes that it can give besides those that come with its kind of caller and its input. */
  problems?: ProblemCode[]
  /** Log only the requests that fail. For routes that make no decision, such as health checks. */
  quiet?: boolean
}

export interface Input<P, Q, B> {
  params: z.output<P>
  query: z.output<Q>
  body: z.output<B>
  request: Request
}

export interface Route extends RouteShape {
  /** The handler itself checks a `platform` caller. `admin` is any valid admin token, whatever its rights. */
  caller: 'anyone' | 'pass' | 'platform' | 'admin' | Access
  run(exchange: Exchange, http: HttpContext): Promise<unknown>
}

export type Endpoint = Pick<Route, 'id' | 'method' | 'path'>

/** An admin route, with the types from which `client.ts` derives its function. */
export interface Operation<Id extends string = string, Input = unknown, Output = unknown> extends Route {
  id: Id
  caller: 'admin' | Access
  /** Exists only for the compiler. */
  types?: { input: Input; output: Output }
}

const targetOf = <P extends z.ZodType, Q extends z.ZodType>(
  { params, query }: RouteShape<P, Q>,
  http: HttpContext,
) => ({
  params: parseInput(params, http.req.param(), 'path'),
  query: parseInput(query, query && Object.fromEntries(new URL(http.req.url).searchParams), 'query'),
})

async function inputOf<P extends z.ZodType, Q extends z.ZodType, B extends z.ZodType>(
  shape: RouteShape<P, Q, B>,
  http: HttpContext,
): Promise<Input<P, Q, B>> {
  const { body } = shape
  return {
    request: http.req.raw,
    ...targetOf(shape, http),
    body: parseInput(body?.schema, body && (await readJson(http, body.limit)), 'body'),
  }
}

/** A route for anyone, or with `caller: 'platform'` one whose handler checks the caller itself. */
export const openRoute = <P extends z.ZodType, Q extends z.ZodType, B extends z.ZodType>(
  shape: RouteShape<P, Q, B> & { caller?: 'platform' },
  handle: (exchange: Exchange, input: Input<P, Q, B>, params: Record<string, string>) => Promise<unknown>,
): Route & { caller: 'anyone' | 'platform' } => ({
  ...shape,
  caller: shape.caller ?? 'anyone',
  async run(exchange, http) {
    const input = await exchange.takeTurn({ name: ANONYMOUS }, () => inputOf(shape, http))
    return handle(exchange, input, http.req.param())
  },
})

/** A route for machines. The pass's signature is checked here. The handler must check that its grant still works. */
export const passRoute = <P extends z.ZodType, Q extends z.ZodType, B extends z.ZodType>(
  shape: RouteShape<P, Q, B> & {
    /** It only hands the pass back in a stub, so it need not wait for the check of the service's policies. */
    onlyEchoes?: boolean
  },
  handle: (ctx: Context, input: Input<P, Q, B> & { pass: Pass; passText: string }) => Promise<unknown>,
): Route & { caller: 'pass' } => ({
  ...shape,
  caller: 'pass',
  async run(exchange, http) {
    const passText = http.req.param('pass') ?? bearerOf(http.req.raw)
    if (!passText) throw invalidPass('The request has no pass in an "Authorization: Bearer" header')
    const { cluster, pass } = await authenticatePass(await exchange.clusters(), passText)
    const ctx = exchange.contextFor(cluster, `pass:${pass.id}`)
    ctx.note({ grant: pass.grant, passId: pass.id })
    if (!shape.onlyEchoes) await requireConfinement(cluster)
    const party = { name: `${pass.clusterId}/${pass.grantUid}`, isGrant: true }
    const input = await exchange.takeTurn(party, () => inputOf(shape, http))
    const origin = http.req.header(ORIGIN_HEADER)
    if (origin) ctx.origin = parseOrigin(origin)
    else if (shape.method === 'post') ctx.requestUrl = http.req.url
    return handle(ctx, { ...input, pass, passText })
  },
})

async function adminContext(exchange: Exchange, request: Request, params: Record<string, string>): Promise<Context> {
  const clusterName = params.cluster ?? new URL(request.url).searchParams.get('via') ?? 'default'
  if (exchange.trustCaller) {
    const cluster = await exchange.cluster(clusterName)
    return exchange.contextFor(cluster, await whoAmI(cluster))
  }
  const token = screenAdminToken(bearerOf(request))
  // Anyone can make up a token that the cluster must then be asked about.
  await exchange.takeTurn({ name: ANONYMOUS }, async () => {})
  const cluster = await exchange.cluster(clusterName)
  const user = await authenticateAdmin(exchange.contextFor(cluster, 'anonymous'), token)
  return Object.assign(exchange.contextFor(cluster, user.username), { user })
}

/** A service that is not confined still answers those who look for the fault, and those who take access away. */
const needsConfinement = (access: Access | undefined) =>
  access !== undefined &&
  !['get', 'list', 'delete'].includes(access.verb) &&
  !/\/(inspect|pause|revoke|rotate|freeze|evict)$/.test(access.resource)

interface AdminInput {
  /** Set if the caller has only `access.perGrant`. The handler must then show and touch nothing of other grants. */
  within: Within
  clusters: Exchange['clusters']
}

interface Guard<P, Q> {
  access: Access | undefined
  /**
   * With `access.perGrant`: the grants that a request may be about, of which the caller needs one. Without this, or if
   * it gives undefined, the request is a listing of all the grants on which the caller has that right.
   */
  grantsOf?(ctx: Context, input: Pick<Input<P, Q, unknown>, 'params' | 'query'>): ReturnType<Required<Target>['grants']>
}

/** Only the path and the query are read before this, so that a stranger's body is never parsed. */
async function authorizeRequest<P extends z.ZodType, Q extends z.ZodType>(
  ctx: Context,
  shape: RouteShape<P, Q> & Guard<P, Q>,
  http: HttpContext,
): Promise<Within> {
  if (!shape.access || !ctx.user) return undefined
  await requireRbac(ctx.cluster)
  const params: Record<string, string> = http.req.param()
  return authorize(ctx, shape.access, {
    name: params.name,
    grants: () => shape.grantsOf?.(ctx, targetOf(shape, http)),
    isLookedUp: /^\/(joins|nodes)\//.test(shape.path),
  })
}

/**
 * A route under `/v1/clusters/{cluster}`, unless its path begins with `/v1/`. A path parameter called `name` is the
 * resource name that RBAC sees.
 */
export const adminRoute = <
  Id extends string,
  P extends z.ZodType,
  Q extends z.ZodType,
  B extends z.ZodType,
  A extends z.ZodType,
>(
  shape: RouteShape<P, Q, B> & Guard<P, Q> & { id: Id; answers: Record<number, Answer<A>> },
  handle: (ctx: Context, input: Input<P, Q, B> & AdminInput) => Promise<z.input<A> | Response>,
): Operation<Id, z.input<P> & z.input<Q> & z.input<B>, z.input<A>> => ({
  ...shape,
  path: shape.path.startsWith('/v1/') ? shape.path : `/v1/clusters/{cluster}${shape.path}`,
  caller: shape.access ?? 'admin',
  async run(exchange, http) {
    const params: Record<string, string> = http.req.param()
    const subject = { grants: 'grant', nodes: 'node' }[shape.path.split('/')[1] ?? '']
    // Noted before the caller is checked, so that the audit line of a refusal names the grant or node.
    if (subject && shape.params?.safeParse(params).success) exchange.note({ [subject]: params.name })
    const ctx = await adminContext(exchange, http.req.raw, params)
    const within = await authorizeRequest(ctx, shape, http)
    if (needsConfinement(shape.access)) await requireConfinement(ctx.cluster)
    const input = await exchange.takeTurn({ name: 'admins' }, () => inputOf(shape, http))
    // What is inspected may be any bytes, and is never stored.
    if (!shape.path.endsWith('/inspect')) refuseUndecoded([input.query, input.body])
    const { reason, dryRun } = Object.assign({}, input.query, input.body) as { reason?: string; dryRun?: unknown }
    ctx.note({ reason, ...(dryRun === true && { detail: 'dry run' }) })
    return handle(ctx, { ...input, within, clusters: exchange.clusters })
  },
})
