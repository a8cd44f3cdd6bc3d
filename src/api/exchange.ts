import { ALERT_KINDS } from '../alerts/kinds.ts'
import { sendAlerts } from '../alerts/send.ts'
import type { Cluster } from '../cluster/cluster.ts'
import type { AuditFields, Context } from '../cluster/context.ts'
import { Problem } from '../lib/problems.ts'
import { oneLine, redact } from '../lib/text.ts'
import type { AppOptions, Caller, LogEntry } from './options.ts'

/** One request or sweep: what its handler may reach, and the audit line that it builds up. */
export interface Exchange {
  id: string
  trustCaller: boolean
  clusters(): Promise<Cluster[]>
  /** By the kubeconfig context's name, or `default`. */
  cluster(name: string): Promise<Cluster>
  contextFor(cluster: Cluster, actor: string): Context
  takeTurn: NonNullable<Caller['takeTurn']>
  note(fields: AuditFields): void
  /** Writes the line of the request itself. */
  close(entry: Pick<LogEntry, 'action' | 'outcome' | 'status' | 'code' | 'detail'>): void
}

export const logToConsole = (entry: LogEntry) => console.log(JSON.stringify(entry))
const scrub = (text: string | undefined) => text && redact(oneLine(text.slice(0, 4096))).slice(0, 1000)

export function openExchange(
  options: AppOptions,
  { source, waitUntil, takeTurn = (_party, read) => read() }: Caller = {},
  id: string = crypto.randomUUID(),
): Exchange {
  const { log = logToConsole, clock = Date.now, batchSize = 1000, trustCaller = false } = options
  const started = performance.now()
  const who: Pick<LogEntry, 'cluster' | 'actor'> = {}
  const noted: AuditFields = {}
  const note = (fields: AuditFields) => void Object.assign(noted, fields)
  const write = (entry: Omit<LogEntry, 'time' | 'requestId'>) =>
    log({
      time: new Date(clock()).toISOString(),
      requestId: id,
      ...entry,
      ...who,
      source,
      reason: scrub(entry.reason),
      detail: scrub(entry.detail),
    })
  const clusters = async () => (Array.isArray(options.clusters) ? options.clusters : options.clusters())

  return {
    id,
    trustCaller,
    clusters,
    takeTurn,
    note,
    async cluster(name) {
      const all = await clusters()
      const found = all.find((cluster) => cluster.name === name) ?? (name === 'default' ? all[0] : undefined)
      if (!found)
        throw new Problem(
          'not_found',
          `This service has no such cluster. Use the name of a context in its kubeconfig, or "default".`,
        )
      return found
    },
    contextFor(cluster, actor) {
      Object.assign(who, { cluster: cluster.name, actor })
      const ctx: Context = {
        cluster,
        actor,
        source,
        batchSize,
        revocationSize: options.batchSize ?? Number.POSITIVE_INFINITY,
        now: options.clock ?? cluster.now,
        hostNow: clock,
        fetch: options.fetch ?? ((url, init) => fetch(url, init)),
        dial: options.dial,
        note,
        audit(action, outcome, fields) {
          write({ action, outcome, ...fields })
          const kinds = ALERT_KINDS.filter(({ follows }) => follows?.includes(action))
          if (kinds.length > 0) waitUntil?.(sendAlerts(ctx, kinds))
        },
      }
      return ctx
    },
    close: ({ detail, ...entry }) =>
      write({ ...entry, ms: Math.round(performance.now() - started), ...noted, detail: detail ?? noted.detail }),
  }
}
