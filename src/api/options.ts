import type { Cluster } from '../cluster/cluster.ts'
import type { AuditFields } from '../cluster/context.ts'
import type { Fetch } from '../kube/client.ts'
import type { Dial } from '../lib/dial.ts'

/** One line of the audit log. It never holds a URL, a header or a body, as any of them may hold a secret. */
export interface LogEntry extends AuditFields {
  time: string
  requestId: string
  /** The route's operation id, or a decision made along the way, such as `csr.deny`. */
  action: string
  /** `failed` is a fault of the service or the cluster, not a decision. A machine that did not get in is `refused`. */
  outcome: 'allowed' | 'refused' | 'failed'
  /** Only on the line of the request itself, as are `code` and `ms`. */
  status?: number
  code?: string
  ms?: number
  cluster?: string
  actor?: string
  source?: string
}

export interface AppOptions {
  /** The first is also called `default`. Keep the objects from call to call, as they hold caches. */
  clusters: Cluster[] | (() => Promise<Cluster[]>)
  /** By default, one line of JSON on the console. */
  log?(entry: LogEntry): void
  /** Milliseconds since the epoch. By default, decisions go by the API server's clock and not by this host's. */
  clock?(): number
  /** For identity providers that grants name. */
  fetch?: Fetch
  /** For the doctor. Without it, addresses and certificates are reported as unchecked. */
  dial?: Dial
  /** How many tokens or joins one call may end. By default 1,000, and for a revocation as many as fit in 20 s. */
  batchSize?: number
  /** For the command line: no admin token is needed, as the clusters' connections carry the admin's own credentials. */
  trustCaller?: boolean
}

/** Callers who share one part of the service: a grant's machines, the admins, or all who have shown no credential. */
export interface Party {
  name: string
  isGrant?: boolean
}

export const ANONYMOUS = 'anonymous'

/** What the runtime can vouch for about a request. */
export interface Caller {
  source?: string
  /** Given where work can go on after the answer. Without it, alerts wait for the next sweep. */
  waitUntil?(work: Promise<unknown>): void
  /** Given where requests share a process. Gives what `read` gave, once it is the party's turn, or throws `overloaded`. */
  takeTurn?<T>(party: Party, read: () => Promise<T>): Promise<T>
}
