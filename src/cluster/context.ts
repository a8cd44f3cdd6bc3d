import type { Fetch } from '../kube/client.ts'
import type { Dial } from '../lib/dial.ts'
import type { Act } from '../lib/fields.ts'
import { redact } from '../lib/text.ts'
import { timestamp } from '../lib/time.ts'
import type { Origin } from '../model/addresses.ts'
import type { User } from './access.ts'
import type { Cluster } from './cluster.ts'

/** What an audit line may say. The fields are fixed so that no secret can slip in. */
export interface AuditFields {
  grant?: string
  node?: string
  join?: string
  passId?: string
  tokenId?: string
  state?: string
  /** What the machine was doing when its join ended. */
  step?: string
  /** How long a join took. */
  seconds?: number
  reason?: string
  detail?: string
}

/** What every use case is given: one cluster, on behalf of one caller. */
export interface Context {
  cluster: Cluster
  /** Milliseconds since the epoch, by the API server's clock. */
  now(): number
  /** The same by this host's clock. Only the doctor needs it, to compare the two. */
  hostNow(): number
  /** The admin's user name, `pass:ID` for a machine, or `sweep`. */
  actor: string
  /** The admin behind a token. Absent in the command line, where the connection has the caller's own credentials. */
  user?: User
  /** The caller's address, where the runtime can vouch for it. */
  source?: string
  /** For a machine: the address and the CA that its user-data had. */
  origin?: Origin
  /** For a machine that names no origin: the URL that it called. */
  requestUrl?: string
  /** For identity providers that a grant names. Calls to the cluster go through `cluster`. */
  fetch: Fetch
  /** For the doctor. Absent where the runtime cannot look at a certificate. */
  dial?: Dial
  /** How many tokens or joins one call may end, so that it stays inside the runtime's limits. */
  batchSize: number
  /** How many joins one call may revoke. Revoking also has a time limit, so only runtimes that count calls set this low. */
  revocationSize: number
  /** Adds to the audit line of the request itself. */
  note(fields: AuditFields): void
  /** Writes a line of its own for a further decision, such as a denied CSR. */
  audit(action: string, outcome: 'allowed' | 'refused' | 'failed', fields: AuditFields): void
}

/** Who is acting and when, to be stored on the object acted on. */
export const actOf = (ctx: Context, reason?: string): Act => ({
  at: timestamp(ctx.now()),
  by: ctx.actor,
  // Viewers can read the reason, and an admin who reports a leak may paste the leaked secret into it.
  ...(reason && { reason: redact(reason) }),
})

export const describeAct = (what: string, { by, reason }: Act) => `${what} by ${by}${reason ? `: ${reason}` : ''}`
