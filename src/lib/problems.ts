/** Every error code with its HTTP status and title. Only passing faults are 503, as provisioners retry those for ever. */
export const PROBLEMS = {
  invalid_request: [400, 'The request is not valid'],
  invalid_pass: [401, 'The pass is not valid'],
  invalid_proof: [401, 'The platform proof is not valid'],
  unauthenticated: [401, 'The admin token is not valid'],
  forbidden: [403, 'The caller may not do this'],
  grant_revoked: [403, 'The grant is revoked'],
  grant_expired: [403, 'The grant has expired'],
  grant_paused: [403, 'The grant is paused'],
  grant_full: [403, 'The grant has no place left'],
  join_revoked: [403, 'The join is revoked'],
  node_evicted: [403, 'The node is evicted'],
  machine_not_listed: [403, 'The machine is not in the inventory'],
  source_not_allowed: [403, 'The source address is not allowed'],
  cluster_frozen: [403, 'Joins are frozen'],
  not_found: [404, 'Not found'],
  method_not_allowed: [405, 'The route does not have this method'],
  request_timeout: [408, 'The request took too long to arrive'],
  already_exists: [409, 'It exists already'],
  conflict: [409, 'The current state does not allow this'],
  check_loosened: [409, "The save would loosen someone else's check"],
  name_taken: [409, 'The node name is taken'],
  control_plane_busy: [409, 'The control plane cannot take a node now'],
  grant_invalid: [409, 'The stored grant is not valid'],
  pinning_unavailable: [409, 'The token cannot be pinned to one node name'],
  unsupported_cluster: [409, 'The cluster does not support this'],
  too_large: [413, 'The request is too large'],
  too_many_requests: [429, 'Too many requests were refused'],
  service_misconfigured: [424, 'The service is not set up for this cluster'],
  internal_error: [500, 'The service failed'],
  cluster_unavailable: [503, 'The cluster is unavailable'],
  issuer_unavailable: [503, 'The identity provider is unavailable'],
  overloaded: [503, 'The service is overloaded'],
} as const

export type ProblemCode = keyof typeof PROBLEMS

/** An error for the caller to read. Its message names the cause and the fix, and holds no secret. */
export class Problem extends Error {
  readonly code: ProblemCode
  /** Set where waiting cannot help, although the code is one that machines usually retry. */
  readonly final: boolean

  constructor(code: ProblemCode, detail: string, options: { final?: boolean; cause?: unknown } = {}) {
    super(detail, { cause: options.cause })
    this.name = 'Problem'
    this.code = code
    this.final = options.final ?? false
  }

  get status() {
    return PROBLEMS[this.code][0]
  }
}

/** The command line itself is wrong, or the value of a flag that the console's form stands for. */
export class UsageError extends Error {}

export const isProblem = (error: unknown, ...codes: ProblemCode[]): error is Problem =>
  error instanceof Problem && (codes.length === 0 || codes.includes(error.code))

/** A decision against the caller, as opposed to a fault of the service or the cluster. */
export const isRefusal = (error: unknown): error is Problem => isProblem(error) && error.status < 424

/** For `.catch`, where a later call or the sweep makes up for a fault. A bug is still thrown. */
export function ignoreProblem(error: unknown): undefined {
  if (!isProblem(error)) throw error
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error))

/** Why a network call failed. `fetch` says only "fetch failed", and keeps the reason in `cause`. */
export function causeOf(error: unknown): string {
  const { cause } = error as { cause?: { code?: string; message?: string } }
  return cause?.code ?? cause?.message ?? messageOf(error)
}

interface Issue {
  path: PropertyKey[]
  message: string
  issues?: Issue[]
}

const KINDS: Record<string, string> = {
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
}

/** zod's stock messages, in the words of our own. */
const reworded = (message: string) =>
  message
    .replace(/^Too small: expected \w+ to (be|have) >=/, 'must $1 at least ')
    .replace(/^Too big: expected \w+ to (be|have) <=/, 'must $1 at most ')
    .replace(/^Invalid option: expected one of (.*)/, (_, all) => `must be one of ${all.replaceAll('|', ', ')}`)
    .replace(/^Invalid input: expected \w+, received undefined$/, 'is required')
    .replace(/^Invalid input: expected (\w+), received \w+$/, (_, kind) => `must be ${KINDS[kind] ?? kind}`)
    .replace(/^Unrecognized key(s?): (.*)/s, 'no such field$1: $2. Check the spelling and the nesting')

/** The first few schema violations on one line, each with the field that it is about. */
export function describeIssues(issues: Issue[]): string {
  const shown = issues.slice(0, 5).map(({ path, message, issues: inner }) => {
    const reason = reworded((inner?.[0]?.message ?? message).slice(0, 300))
    return path.length ? `${path.map(String).join('.').slice(0, 200)}: ${reason}` : reason
  })
  return shown.join('; ') + (issues.length > 5 ? `; and ${issues.length - 5} more` : '')
}

export const HOW_TO_INSTALL =
  'Run kubejoin deploy cluster, or kubejoin install --url URL. If it was lost, run: kubejoin restore --file FILE'
