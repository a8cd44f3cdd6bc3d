import type { Context as HttpContext } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import type * as z from 'zod'
import { describeIssues, Problem } from '../lib/problems.ts'
import { UNDECODED } from '../lib/saved-text.ts'

export const BODY_LIMIT = 64 * 1024
export const LARGE_BODY_LIMIT = 256 * 1024

export const bearerOf = (request: Request) => /^Bearer +(\S+) *$/i.exec(request.headers.get('authorization') ?? '')?.[1]

export function parseInput<S extends z.ZodType>(schema: S | undefined, value: unknown, where: string): z.output<S> {
  if (!schema) return undefined as z.output<S>
  const parsed = schema.safeParse(value)
  if (parsed.success) return parsed.data
  throw new Problem('invalid_request', `The request's ${where} is not valid: ${describeIssues(parsed.error.issues)}`)
}

/**
 * The limit is applied here and not ahead of the route, so that the caller is checked first: a stranger gets 401
 * whatever the size of the body, and none of it is read.
 */
async function readText(http: HttpContext, maxSize: number): Promise<string> {
  const onError = () => {
    throw new Problem('too_large', `The body is larger than ${maxSize / 1024} KiB. Send less.`)
  }
  // The middleware opens a stream even for a body of a declared length. On Node that costs time, and memory while it waits.
  const length = http.req.header('transfer-encoding') ? Number.NaN : Number(http.req.header('content-length'))
  if (!(length <= maxSize)) await bodyLimit({ maxSize, onError })(http, async () => {})
  return http.req.text()
}

/** The body as JSON, whatever media type it claims: `curl -d` claims a form. */
export async function readJson(http: HttpContext, limit = BODY_LIMIT): Promise<unknown> {
  const text = await readText(http, limit).catch((error) => {
    throw error instanceof Problem
      ? error
      : new Problem('request_timeout', 'The body did not arrive whole. Send it again.')
  })
  try {
    return JSON.parse(text.trim() || '{}')
  } catch {
    // The parser's own message quotes the body, which may hold a secret.
    throw new Problem('invalid_request', 'The body is not valid JSON. Send one JSON object, in UTF-8.')
  }
}

/** A body, or an argument of the command, that was not UTF-8 must not be stored with characters missing. */
export function refuseUndecoded(body: unknown): void {
  // A loop, as a body may be nested too deeply for recursion.
  const left: [field: string, value: unknown][] = [['body', body]]
  for (let next = left.pop(); next; next = left.pop()) {
    const [field, value] = next
    if (field.includes(UNDECODED) || (typeof value === 'string' && value.includes(UNDECODED)))
      throw new Problem(
        'invalid_request',
        `${field.slice(0, 200)}: it has a character that is not Unicode. Give it in UTF-8.`,
      )
    if (typeof value === 'object' && value)
      for (const [key, inner] of Object.entries(value)) left.push([Array.isArray(value) ? field : key, inner])
  }
}
