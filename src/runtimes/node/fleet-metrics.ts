// Metrics of joins and grants, as opposed to those of the service itself.
import { Counter, Gauge, Histogram, type Registry } from 'prom-client'
import type { LogEntry } from '../../api/app.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { readOutlooks } from '../../grants/outlook.ts'
import { countMissing } from '../../inventory/list.ts'
import { ignoreProblem } from '../../lib/problems.ts'
import { SECOND } from '../../lib/time.ts'
import { STEP_NAMES } from '../../machine/steps/table.ts'
import { REFUSED_PASS } from '../../model/join.ts'
import { readDriftCounts } from './drift-counts.ts'

/** Prometheus gives up on a scrape after 10 s, and the service's own metrics matter most when a cluster is down. */
const PATIENCE = 3 * SECOND

/** A machine may report any name as its step, and each name would be a new series. */
const knownStep = (step = '') => (step === '' || step === REFUSED_PASS || STEP_NAMES.includes(step) ? step : 'other')

/** Counting reads every entry, so a count is kept for 30 seconds, or for this many times as long as it took. */
const KEEP_COUNT = 50
const missingCounts = new WeakMap<Cluster, { until: number; missing: Promise<Map<string, number> | undefined> }>()

function readMissing(cluster: Cluster) {
  const began = Date.now()
  const kept = missingCounts.get(cluster)
  if (kept && kept.until > began) return kept.missing
  const counting = countMissing(cluster)
  const count = { until: Number.POSITIVE_INFINITY, missing: counting.catch(ignoreProblem) }
  missingCounts.set(cluster, count)
  counting.then(
    () => Object.assign(count, { until: began + Math.max(30 * SECOND, KEEP_COUNT * (Date.now() - began)) }),
    () => missingCounts.delete(cluster),
  )
  return count.missing
}

export function createFleetMetrics(registry: Registry) {
  const registers = [registry]
  const labelNames = ['cluster', 'grant']
  const joins = new Counter({
    name: 'kubejoin_joins_total',
    help: 'Joins that have ended, by outcome. A failure has the step that it was at.',
    labelNames: [...labelNames, 'state', 'step'],
    registers,
  })
  const durations = new Histogram({
    name: 'kubejoin_join_duration_seconds',
    help: "Time from a machine's first report until its Node registered.",
    buckets: [5, 15, 30, 60, 120, 300, 600, 1800, 3600],
    labelNames,
    registers,
  })
  const expiries = new Gauge({
    name: 'kubejoin_grant_expiry_timestamp_seconds',
    help: 'When a grant expires. Revoked and spent grants are left out.',
    labelNames,
    registers,
  })
  const places = new Gauge({
    name: 'kubejoin_grant_free_places',
    help: 'How many more machines a grant with maxNodes can take.',
    labelNames,
    registers,
  })
  const drifted = new Gauge({
    name: 'kubejoin_grant_drifted_nodes',
    help: 'How many Nodes are behind their grant, or of unknown drift.',
    labelNames,
    registers,
  })
  const missing = new Gauge({
    name: 'kubejoin_grant_missing_machines',
    help: "How many machines of a grant's inventory are not in the cluster.",
    labelNames,
    registers,
  })

  return {
    observe({ action, cluster = '', grant = '', state = '', step, seconds }: LogEntry) {
      const isLateFailure = action === 'join.step-failed' && state === 'joined'
      if (action !== 'join.end' && action !== 'join.finish' && !isLateFailure) return
      joins.inc({ cluster, grant, state: isLateFailure ? 'failed' : state, step: knownStep(step) })
      if (seconds !== undefined) durations.observe({ cluster, grant }, seconds)
    },

    /** A cluster that does not answer has no series, which is truer than its last ones. */
    async readGrants(clusters: Cluster[]) {
      const timeUp = new Promise<undefined>((resolve) => setTimeout(() => resolve(undefined), PATIENCE).unref())
      const read = (cluster: Cluster) => cluster.cache.get('outlooks', () => readOutlooks(cluster)).catch(ignoreProblem)
      const count = (cluster: Cluster) => readDriftCounts(cluster).catch(ignoreProblem)
      const inTime = <T>(ask: (cluster: Cluster) => Promise<T>) =>
        Promise.all(clusters.map((cluster) => Promise.race([ask(cluster), timeUp])))
      const [all, behind, absent] = await Promise.all([inTime(read), inTime(count), inTime(readMissing)])
      for (const [gauge, counts] of [
        [drifted, behind],
        [missing, absent],
      ] as const) {
        gauge.reset()
        for (const [index, { name: cluster }] of clusters.entries())
          for (const [grant, value] of counts[index] ?? []) gauge.set({ cluster, grant }, value)
      }
      expiries.reset()
      places.reset()
      for (const [index, { name: cluster }] of clusters.entries())
        for (const { name: grant, expiry, freePlaces } of all[index] ?? []) {
          if (expiry) expiries.set({ cluster, grant }, expiry / SECOND)
          if (freePlaces !== undefined) places.set({ cluster, grant }, freePlaces)
        }
    },
  }
}
