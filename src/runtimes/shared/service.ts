// What the three runtimes share: the app over a kubeconfig, and the work that a schedule starts.
import { type App, type AppOptions, createApp, type LogEntry } from '../../api/app.ts'
import { logToConsole } from '../../api/exchange.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { type ClusterSetOptions, clusterSet } from '../../kubeconfig/clusters.ts'
import { renewTokens } from '../../kubeconfig/store/renew.ts'
import { isStore } from '../../kubeconfig/store/store.ts'
import { messageOf } from '../../lib/problems.ts'
import { oneLine, redact } from '../../lib/text.ts'

export interface ServiceOptions
  extends Pick<ClusterSetOptions, 'source' | 'context' | 'connect' | 'shareReads'>,
    Pick<AppOptions, 'log' | 'fetch' | 'dial' | 'batchSize'> {}

export interface ScheduledRun {
  /** The clusters that were swept without a fault. */
  swept: string[]
  /** Whether a sweep stopped at the end of its batch. */
  more: boolean
  failures: string[]
}

export interface Service {
  fetch: App['fetch']
  refreshGrants: App['refreshGrants']
  clusters(): Promise<Cluster[]>
  /** Renews stored tokens, then sweeps. Faults are logged and returned, never thrown. No work starts after `within` ms. */
  renewAndSweep(within?: number, turn?: number): Promise<ScheduledRun>
  /** Logs a fault that belongs to no request. */
  warn(action: string, detail: string): void
}

export function createService({ source, context, connect, shareReads, ...options }: ServiceOptions): Service {
  const { log = logToConsole } = options
  const write = (action: string, outcome: LogEntry['outcome'], detail: string, cluster?: string) =>
    log({
      time: new Date().toISOString(),
      requestId: crypto.randomUUID(),
      action,
      outcome,
      cluster,
      detail: redact(oneLine(detail)),
    })
  const warn = (action: string, detail: string) => write(action, 'failed', detail)
  const clusters = clusterSet({
    source,
    context,
    connect,
    shareReads,
    identity: 'service',
    warn: (detail) => warn('kubeconfig', detail),
  })
  const app = createApp({ ...options, log, clusters })

  async function renew(run: ScheduledRun) {
    if (!isStore(source)) return
    for (const { cluster, expiresAt, failure } of await renewTokens(source, await clusters(), Date.now())) {
      write(
        'renew',
        failure ? 'failed' : 'allowed',
        failure ?? `The service's token now lasts until ${expiresAt}.`,
        cluster,
      )
      if (failure) run.failures.push(failure)
    }
  }

  async function sweep(run: ScheduledRun, deadline: number, turn?: number) {
    for (const { cluster, complete, errors } of await app.sweep({ within: deadline - Date.now(), turn })) {
      run.failures.push(...errors)
      if (errors.length > 0) continue
      run.swept.push(cluster)
      run.more ||= !complete
    }
  }

  return {
    fetch: app.fetch,
    refreshGrants: app.refreshGrants,
    clusters,
    warn,
    async renewAndSweep(within = Number.POSITIVE_INFINITY, turn?: number) {
      const deadline = Date.now() + within
      const run: ScheduledRun = { swept: [], more: false, failures: [] }
      // Renewal is first, as a long sweep may use up the run's time.
      for (const [action, step] of Object.entries({ renew, sweep }))
        await step(run, deadline, turn).catch((error) => {
          warn(action, messageOf(error))
          run.failures.push(messageOf(error))
        })
      return run
    },
  }
}
