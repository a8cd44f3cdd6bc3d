import { secureHeaders } from 'hono/secure-headers'
import * as z from 'zod'
import { PROBLEMS, type Problem, type ProblemCode } from '../lib/problems.ts'
import { oneLine, redact } from '../lib/text.ts'
import { renderRefusal } from '../machine/refusal.ts'

const RETRY_AFTER = '2'

// Nearly every answer holds a secret, or a state that can change at any moment.
const ALWAYS = { 'cache-control': 'no-store' }

/** Sends `nosniff`. Hono's other defaults are for pages, or, like HSTS, decide for a whole domain that is not ours. */
export const securityHeaders = (options?: Parameters<typeof secureHeaders>[0]) =>
  secureHeaders({
    crossOriginResourcePolicy: false,
    crossOriginOpenerPolicy: false,
    originAgentCluster: false,
    referrerPolicy: false,
    strictTransportSecurity: false,
    xDnsPrefetchControl: false,
    xDownloadOptions: false,
    xFrameOptions: false,
    xPermittedCrossDomainPolicies: false,
    xXssProtection: false,
    ...options,
  })

export const text = (body: string, type = 'text/plain', status = 200, headers: Record<string, string> = {}) =>
  new Response(body, {
    status,
    headers: { 'content-type': type.startsWith('text/') ? `${type}; charset=utf-8` : type, ...ALWAYS, ...headers },
  })

export const json = (body: unknown, status = 200) => text(JSON.stringify(body), 'application/json', status)

const accepts = (request: Request, type: RegExp) => type.test(request.headers.get('accept') ?? '')
const wantsJson = (request: Request) => accepts(request, /application\/(problem\+)?json/i)
export const wantsText = (request: Request) => accepts(request, /text\/plain/i) && !wantsJson(request)

/** `key=value` lines for the shell, which reads them and never sources them. Lists are joined with commas. */
export const keyValues = (fields: object) =>
  Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${oneLine(String(value))}\n`)
    .join('')

export const ProblemDocument = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.enum(Object.keys(PROBLEMS) as [ProblemCode]).describe('Stable. Decide by this.'),
    detail: z.string().describe('The cause and the fix, for people.'),
    operations: z
      .array(z.object({ id: z.string(), method: z.string(), path: z.string() }))
      .optional()
      .describe('The operations that do what the commands in `detail` do.'),
    final: z.boolean().optional().describe('Waiting will not help, although machines usually retry this code.'),
    requestId: z.string().optional().describe("Finds the request in the service's log."),
  })
  .meta({
    id: 'Problem',
    description: 'An RFC 9457 problem document.',
    examples: [
      {
        type: 'urn:kubejoin:problem:not_found',
        title: 'Not found',
        status: 404,
        code: 'not_found',
        detail: 'There is no grant "workers". See them all with: kubejoin grant list',
      },
    ],
  })
export type ProblemDocument = z.infer<typeof ProblemDocument>

const documentOf = ({ code, status, message, final }: Problem, requestId?: string): ProblemDocument => ({
  type: `urn:kubejoin:problem:${code}`,
  title: PROBLEMS[code][1],
  status,
  code,
  detail: redact(oneLine(message)),
  final: final || undefined,
  requestId,
})

const fetchesScript = (request: Request) => request.method === 'GET' && /\/v1\/join(\/|\?|$)/.test(request.url)

/** A Problem in the form that its caller can use. Runtimes that refuse a request by themselves answer with this too. */
export function problemResponse(
  problem: Problem,
  request: Request,
  requestId?: string,
  operations: ProblemDocument['operations'] = [],
): Response {
  const document = { ...documentOf(problem, requestId), ...(operations.length > 0 && { operations }) }
  const { status, code, detail, final } = document
  const headers = {
    'kubejoin-code': code,
    // A runtime's own refusals do not pass through the app's middleware.
    'x-content-type-options': 'nosniff',
    ...(status === 401 && { 'www-authenticate': 'Bearer realm="kubejoin"' }),
    // wget drops the body of a 401.
    ...(status === 401 && { 'kubejoin-detail': detail.replace(/[^ -~]/g, '?') }),
    ...((status === 503 || status === 429) && { 'retry-after': RETRY_AFTER }),
  }
  // `curl | sh` exits 0 on an empty body, so a refusal must be a script that fails.
  if (fetchesScript(request) && !wantsJson(request))
    return text(renderRefusal(code, detail, problem.final), 'text/x-shellscript', status, headers)
  if (wantsText(request))
    return text(keyValues({ status, code, detail, final, requestId }), 'text/plain', status, headers)
  return text(JSON.stringify(document), 'application/problem+json', status, headers)
}
