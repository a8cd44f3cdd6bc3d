// The admin API as functions, one for each operation id. Only the routes' types are imported, so this loads none of them.
import { isProblem, PROBLEMS, Problem } from '../lib/problems.ts'
import { explainStoppedWorker } from '../lib/stopped-worker.ts'
import type { ProblemDocument } from './answers.ts'
import type { Endpoint, Operation } from './route.ts'
import type { ROUTES } from './routes/index.ts'

type AdminOperation = Extract<(typeof ROUTES)[number], Operation>
type Call<Input, Output> = object extends Input ? (input?: Input) => Promise<Output> : (input: Input) => Promise<Output>

/** Each function takes the route's path parameters and its query or body in one object. A refusal throws a Problem. */
export type Api = {
  [O in AdminOperation as O['id']]: O extends Operation<string, infer Input, infer Output> ? Call<Input, Output> : never
}
export type InputOf<Id extends keyof Api> = NonNullable<Parameters<Api[Id]>[0]>
export type OutputOf<Id extends keyof Api> = Awaited<ReturnType<Api[Id]>>

/** Sends one request, whose target is a path and a query. */
export type Send = (method: string, target: string, body?: string) => Promise<{ status: number; text: string }>

/** Thrown before anything is sent. */
export class NotAName extends Error {
  constructor(text: string) {
    super(`"${text}" is not a name. Check the command's arguments.`)
  }
}

function segment(text: string): string {
  // An empty segment, "." or ".." would change the route, however it is encoded.
  if (/^\.{0,2}$/.test(text)) throw new NotAName(text)
  return encodeURIComponent(text)
}

function jsonIn(text: string): Partial<ProblemDocument> | undefined {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

export function parseAnswer({ status, text }: Awaited<ReturnType<Send>>): unknown {
  const answer = jsonIn(text)
  if (status < 300 && answer && typeof answer === 'object') return answer
  if (answer?.code && typeof answer.detail === 'string')
    throw new Problem(
      Object.hasOwn(PROBLEMS, answer.code) ? answer.code : 'internal_error',
      // The reader gave arguments, and never saw the request that was made from them.
      answer.detail.replace(/^The request's \w+ is not valid/, 'An argument is not valid'),
    )
  const stopped = explainStoppedWorker(text)
  if (stopped) throw new Problem('overloaded', stopped)
  throw new Problem(
    status >= 502 ? 'cluster_unavailable' : 'service_misconfigured',
    `The answer (HTTP ${status}) is not kubejoin's. Check that --server is the service's URL, and that the service is up.`,
  )
}

export function createClient(endpoints: readonly Endpoint[], send: Send, cluster = 'default'): Api {
  async function call({ method, path }: Endpoint, input?: object) {
    const fields = new Map(Object.entries(input ?? {}).filter(([, value]) => value !== undefined))
    const target = path.replace(/\{(\w+)\}/g, (_, name: string) => {
      const value = name === 'cluster' ? cluster : fields.get(name)
      fields.delete(name)
      return segment(value ?? '')
    })
    const verb = method.toUpperCase()
    if (method !== 'get' && method !== 'delete')
      return parseAnswer(await send(verb, target, JSON.stringify(Object.fromEntries(fields))))
    return parseAnswer(await send(verb, fields.size ? `${target}?${new URLSearchParams([...fields])}` : target))
  }
  // The routes check every request, and the compiler checks every handler against its answer's schema.
  return Object.fromEntries(endpoints.map((one) => [one.id, (input?: object) => call(one, input)])) as Api
}

/** The items of every page, such as `allPages((page) => api.listJoins({ grant, ...page }))`. */
export async function allPages<T>(
  list: (page: { after?: string }) => Promise<{ items: T[]; next?: string }>,
  soFar?: (items: T[]) => void,
): Promise<T[]> {
  const items: T[] = []
  let after: string | undefined
  do {
    const page = await list({ after })
    items.push(...page.items)
    after = page.next
    if (after) soFar?.([...items])
  } while (after)
  return items
}

/** An answer that may leave work for another call: a revocation, an eviction, or one that has those as its parts. */
interface Progress {
  complete?: boolean
  remaining?: number
  deleted?: string[]
  unpinned?: number
  nodes?: unknown[]
  failed?: { name?: string; detail: string }[]
  revocation?: Progress
  eviction?: Progress
}

const leftIn = (answer?: Progress): number =>
  answer ? (answer.remaining ?? 0) + leftIn(answer.revocation) + leftIn(answer.eviction) : 0

/** The latest answer, with the work of the earlier ones added. */
const added = <T extends Progress>(total: Progress | undefined, next: T): T => ({
  ...next,
  ...(next.deleted && {
    deleted: [...(total?.deleted ?? []), ...next.deleted],
    unpinned: Math.max(total?.unpinned ?? 0, next.unpinned ?? 0),
  }),
  ...(next.nodes && { nodes: [...(total?.nodes ?? []), ...next.nodes] }),
  ...(next.revocation && { revocation: added(total?.revocation, next.revocation) }),
  ...(next.eviction && { eviction: added(total?.eviction, next.eviction) }),
})

/** Adds a fault to each part that had work left. */
const withFault = <T extends Progress>(total: T, detail: string): T => ({
  ...total,
  ...(total.remaining && { failed: [...(total.failed ?? []), { ...(total.nodes && { name: '*' }), detail }] }),
  ...(total.revocation && { revocation: withFault(total.revocation, detail) }),
  ...(total.eviction && { eviction: withFault(total.eviction, detail) }),
})

/** One call deletes only so many tokens and Nodes. This repeats it while less and less is left, and adds up the answers. */
export async function untilComplete<T extends Progress>(call: () => Promise<T>, soFar?: T): Promise<T> {
  let total: T = soFar ?? (await call())
  let [least, leastTokens] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY]
  // Until the tokens have gone, the count of Nodes may be an estimate.
  while (leftIn(total) > 0 && (leftIn(total) < least || leftIn(total.revocation) < leastTokens)) {
    least = leftIn(total)
    leastTokens = Math.min(leastTokens, leftIn(total.revocation))
    try {
      total = added(total, await call())
    } catch (error) {
      // What the earlier calls did still has to be reported.
      if (!isProblem(error)) throw error
      return withFault(total, error.message)
    }
  }
  return total
}

/**
 * `untilComplete` for a rotation that also revokes. Each repeat rotates again, which is harmless, because nobody has seen the
 * pass or key that the last call made. Returns the first answer as well as the total.
 */
export async function rotateFully<T extends { revocation?: Progress }>(rotate: () => Promise<T>) {
  const first = await rotate()
  return { first, total: await untilComplete(rotate, first) }
}
