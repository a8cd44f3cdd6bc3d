import { causeOf, HOW_TO_INSTALL, isProblem, Problem } from '../lib/problems.ts'
import { SECOND, sleep } from '../lib/time.ts'
import type { ServerClock } from './clock.ts'

/** The part of `fetch` that kubejoin uses, so that a runtime can supply something leaner. */
export type Fetch = (
  url: string,
  init: { method: string; headers: Record<string, string>; body?: string; signal: AbortSignal; redirect: 'manual' },
) => Promise<FetchResponse>

export interface FetchResponse {
  status: number
  headers: { get(name: string): string | null }
  text(): Promise<string>
  body?: ReadableStream<Uint8Array> | null
}

/** How to reach one API server. `fetch` and `headers` may throw a Problem, which reaches the caller unchanged. */
export interface Connection {
  /** The base URL, with any path prefix and no final slash. */
  server: string
  fetch: Fetch
  /** Credentials and other headers for each call. */
  headers(): Record<string, string> | Promise<Record<string, string>>
  /** Called after a 401. True if the credentials changed, so that the call is worth repeating. */
  refresh?(): Promise<boolean>
  /** The deadline for one call. Ten seconds by default. */
  timeoutMs?: number
  /** How many objects of a listing to read in one call. Fewer take less memory, and more calls. 500 by default. */
  pageSize?: number
}

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'
  path: string
  query?: Record<string, string | undefined>
  body?: unknown
  headers?: Record<string, string>
  /** Failure statuses that the caller handles. Any other becomes a Problem. */
  tolerate?: number[]
  /** The answer is not one JSON value. Its text is given as `message`. */
  plain?: boolean
}

export interface Reply<T> {
  status: number
  ok: boolean
  /** The object on success; on a tolerated failure, see `message`. */
  body: T
  message: string
  headers: FetchResponse['headers']
}

export type Client = <T = unknown>(call: Call) => Promise<Reply<T>>

/** Whose credentials a connection carries. It decides whom a refusal by the cluster is blamed on. */
export type CredentialOwner = 'service' | 'caller'

const THROTTLED_TRIES = 4
// How long after the cluster last took the service's token a refusal of it may still be one API server's restart.
const DOUBT_401_FOR = 30 * SECOND

export function createClient(connection: Connection, identity: CredentialOwner, clock?: ServerClock): Client {
  let acceptedAt = 0

  async function ask<T>(call: Call): Promise<Reply<T>> {
    const sentAt = Date.now()
    const reply = await send<T>(connection, call, call.plain ? readPlainReply<T> : readReply<T>)
    // An error may be a gateway's own answer, with the gateway's time.
    if (reply.ok) clock?.observe(reply.headers.get('date'), sentAt)
    if (reply.ok) acceptedAt = sentAt
    return reply
  }

  return async <T>(call: Call) => {
    let reply = await ask<T>(call)
    if (reply.status === 401 && (await connection.refresh?.())) reply = await ask<T>(call)
    if (reply.status === 401 && identity === 'service') {
      // An API server that is restarting cannot check tokens for a moment. That must not end a machine's join.
      reply = await ask<T>(call)
      if (
        reply.status === 401 &&
        (Date.now() - acceptedAt < DOUBT_401_FOR || (await isStarting(anonymous(connection))))
      )
        throw new Problem(
          'cluster_unavailable',
          `${REFUSED} An API server may be restarting, so try again. If it lasts, they have ended. ${REISSUE}`,
        )
    }
    for (let tries = 1; reply.status === 429 && tries < THROTTLED_TRIES; tries++) {
      const wait = Number(reply.headers.get('retry-after') ?? 1)
      if (!(wait <= 3)) break
      await sleep(wait * SECOND + Math.random() * 100)
      reply = await ask<T>(call)
    }
    if (isUnauthorized(reply)) {
      // An API server that is restarting refuses everyone for a moment. That must not end a machine's join.
      if (await isStarting(connection)) throw starting()
      reply = await ask<T>(call)
    }
    if (reply.status === 403 && reply.message.includes('not yet ready to handle request')) throw starting()
    if (reply.ok || call.tolerate?.includes(reply.status)) return reply
    throw failureOf(call, reply, identity)
  }
}

const REFUSED = "The cluster refused the service's credentials."
const REISSUE = 'Issue new ones with: kubejoin kubeconfig, or kubejoin deploy if that made the service'

/** Leaves in the headers that only a gateway reads. */
const anonymous = (connection: Connection): Connection => ({
  ...connection,
  headers: async () =>
    Object.fromEntries(
      Object.entries(await connection.headers()).filter(([name]) => !/^(authorization|impersonate-)/.test(name)),
    ),
})

const starting = () => new Problem('cluster_unavailable', 'The API server is still starting. Try again.')

const isUnauthorized = ({ status, message }: Reply<unknown>) =>
  status === 403 && /forbidden: User .* cannot /.test(message)

/** Until it has read its RBAC rules, the API server refuses even this path, which is open to all. */
async function isStarting(connection: Connection): Promise<boolean> {
  const reply = await send(connection, { method: 'GET', path: '/readyz' }, readPlainReply)
  return isUnauthorized(reply) || reply.message.includes('[-]informer-sync')
}

async function send<T>(connection: Connection, call: Call, read = readReply<T>): Promise<Reply<T>> {
  const headers: Record<string, string> = {
    accept: 'application/json',
    'user-agent': 'kubejoin',
    ...(call.body === undefined ? {} : { 'content-type': 'application/json' }),
    ...call.headers,
    ...(await connection.headers()),
  }
  const timeoutMs = connection.timeoutMs ?? 10 * SECOND
  const deadline = new AbortController()
  const timer = setTimeout(() => deadline.abort(), timeoutMs)
  try {
    const response = await connection.fetch(connection.server + call.path + queryString(call.query), {
      method: call.method,
      headers,
      body: call.body === undefined ? undefined : JSON.stringify(call.body),
      signal: deadline.signal,
      redirect: 'manual',
    })
    return read(response, await response.text())
  } catch (error) {
    if (isProblem(error)) throw error
    const why = deadline.signal.aborted ? `no answer in ${timeoutMs / SECOND} s` : causeOf(error)
    const detail = `Cannot reach the API server (${why}). Try again; if it lasts, check the server address in the kubeconfig.`
    throw new Problem('cluster_unavailable', detail, { cause: error })
  } finally {
    clearTimeout(timer)
  }
}

function readReply<T>({ status, headers }: FetchResponse, text: string): Reply<T> {
  const ok = status >= 200 && status < 300
  try {
    const body = JSON.parse(text)
    return { status, ok, headers, body, message: ok ? '' : String(body?.message ?? `HTTP ${status}`) }
  } catch {
    // An API server gives every answer an audit id.
    if (status === 404 && !headers.get('audit-id'))
      throw new Problem(
        'service_misconfigured',
        'The server in the kubeconfig answered 404, but not as an API server does. Check its host name and path, and that the tunnel or gateway there routes them.',
      )
    if (!ok) return { status, ok, headers, body: undefined as T, message: `HTTP ${status}` }
    throw new Problem(
      'service_misconfigured',
      'The server in the kubeconfig did not answer in JSON. Check that it is a Kubernetes API server and not a login page.',
    )
  }
}

function readPlainReply<T>({ status, headers }: FetchResponse, message: string): Reply<T> {
  return { status, ok: status === 200, headers, body: undefined as T, message }
}

function queryString(query: Call['query'] = {}): string {
  const pairs = Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1]))
  return pairs.length ? `?${new URLSearchParams(pairs)}` : ''
}

/** The Problem for a failed call. */
export function failureOf(
  call: Pick<Call, 'method' | 'path'>,
  reply: Reply<unknown>,
  identity: CredentialOwner,
): Problem {
  const { status, message } = reply
  const what = `${call.method} ${call.path}`
  if (status >= 500 || [408, 409, 410, 429].includes(status))
    return new Problem('cluster_unavailable', `The API server could not serve ${what} (${message}). Try again.`)
  if (status === 404)
    return new Problem(
      'service_misconfigured',
      `kubejoin is not installed in this cluster (${message}). ${HOW_TO_INSTALL}`,
    )
  if (status === 413) return new Problem('too_large', `The API server found ${what} too large. Make it smaller.`)
  if (status === 401)
    return identity === 'caller'
      ? new Problem('unauthenticated', 'The cluster refused the credentials in your kubeconfig. Log in again.')
      : new Problem('service_misconfigured', `${REFUSED} ${REISSUE}`)
  if (status === 403 && identity === 'caller')
    return new Problem('forbidden', `The cluster refused you: ${message}. Use a kubeconfig that has this right.`)
  return new Problem('service_misconfigured', `The cluster refused ${what}: ${message}. Run: kubejoin doctor`)
}
