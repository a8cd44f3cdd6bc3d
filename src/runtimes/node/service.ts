import { EnvHttpProxyAgent, fetch } from 'undici'
import { problemResponse } from '../../api/answers.ts'
import type { LogEntry } from '../../api/app.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { readSettings } from '../../cluster/settings.ts'
import type { Fetch } from '../../kube/client.ts'
import type { Source } from '../../kubeconfig/clusters.ts'
import { isLoopback, portOf } from '../../lib/addresses.ts'
import { ignoreProblem, messageOf, Problem } from '../../lib/problems.ts'
import { MINUTE, SECOND } from '../../lib/time.ts'
import { clientAddress } from '../shared/client-address.ts'
import { createService, type Service } from '../shared/service.ts'
import { type CertificateFiles, certificatesInFiles, expiryOf } from './certificates.ts'
import { connect } from './connect.ts'
import { dial } from './dial.ts'
import type { Readings } from './metrics.ts'
import { otherPorts } from './other-ports.ts'
import { createQueue, overloaded } from './queue.ts'
import { type Handler, type ListenAddress, listen } from './server.ts'

export interface ServeOptions {
  /** `fileSource(path)`, a store, or variables. */
  source: Source
  /** Serve this context alone. */
  context?: string
  /** By default the port in the `url` setting, or 127.0.0.1:8080 behind a proxy. */
  listen?: ListenAddress
  /** Also listens on the ports that the service's other addresses have on its host. So it does without `listen`. */
  everyPort?: boolean
  tlsFiles?: CertificateFiles
  /** More names for the service's own certificates. */
  tlsNames?: string[]
  behindProxy?: boolean
  trustedProxies?: string[]
  metricsListen?: ListenAddress
  maxRequests?: number
  /** 0 for never. */
  sweepEveryMs?: number
  log(entry: LogEntry): void
}

export interface RunningService {
  protocol: 'http' | 'https'
  address: ListenAddress
  metricsPort?: number
  /** Drains: requests that have begun get up to 25 s, inside the 30 that Kubernetes allows by default. */
  stop(): Promise<void>
}

const MAX_REQUESTS = 768
/** A process that runs for months keeps the memory that its largest answer took. */
const PAGE_SIZE = 100
const PROBE = /^https?:\/\/[^/]+\/(healthz|readyz)(\?|$)/
const DRAIN = 25 * SECOND
const CHECK_CERTIFICATES = 15 * SECOND
const CHECK_GRANTS = 5 * SECOND

export async function startService(options: ServeOptions): Promise<RunningService> {
  const { source, context, sweepEveryMs = 5 * MINUTE } = options
  const readings: Readings = { inFlight: 0, shed: 0, sweptAt: new Map() }
  const metrics =
    options.metricsListen && (await import('./metrics.ts')).createMetrics(readings, () => service.clusters())
  const log = (entry: LogEntry) => {
    metrics?.observe(entry)
    options.log(entry)
  }
  const service: Service = createService({
    source,
    context,
    connect: (resolved) => ({ ...connect(resolved), pageSize: PAGE_SIZE }),
    dial,
    log,
    fetch: fetchThroughProxy(),
  })
  const { address, isPlain } = await chooseListening(options, await service.clusters())
  const certificateSource = isPlain ? undefined : await openCertificates(options, service)
  const certificates = await certificateSource?.()
  readings.certificateExpiresAt = certificates && expiryOf(certificates)

  const metricsListener = options.metricsListen && metrics && (await listen(options.metricsListen, metrics.handler))
  const handler = limitRequests(service, options, readings)
  const listener = await listen(address, handler, certificates).catch(async (error) => {
    await metricsListener?.close(0)
    throw error
  })

  const others =
    options.listen && !options.everyPort
      ? undefined
      : otherPorts(address, handler, (detail) => service.warn('listen', detail))
  if (certificates) void others?.follow(await service.clusters(), certificates)

  async function renewCertificates() {
    const next = await certificateSource?.()
    if (!next) return
    listener.setCertificates(next)
    readings.certificateExpiresAt = expiryOf(next)
    await others?.follow(await service.clusters(), next)
  }
  const stopRenewing = repeat(async () => {
    await renewCertificates().catch((error) =>
      service.warn('tls', `Keeping the last good certificate. ${messageOf(error)}`),
    )
    return CHECK_CERTIFICATES
  }, CHECK_CERTIFICATES)
  const stopSweeping = sweepEveryMs
    ? repeat(async () => {
        const { swept, more } = await service.renewAndSweep()
        for (const cluster of swept) readings.sweptAt.set(cluster, Date.now())
        return more ? SECOND : sweepEveryMs
      }, 0)
    : undefined
  const stopRefreshing = sweepEveryMs
    ? repeat(async () => {
        await service.refreshGrants().catch(ignoreProblem)
        return CHECK_GRANTS
      }, CHECK_GRANTS)
    : undefined

  return {
    protocol: isPlain ? 'http' : 'https',
    address: { host: address.host, port: listener.port },
    metricsPort: metricsListener?.port,
    async stop() {
      stopRenewing()
      stopSweeping?.()
      stopRefreshing?.()
      await Promise.all([listener.close(DRAIN), others?.close(DRAIN)])
      await metricsListener?.close(0)
    },
  }
}

const BEHIND_PROXY = { host: '127.0.0.1', port: 8080 }

/** Follows the `url` setting unless told otherwise, so that `install` and then a bare `serve` agree. */
export function listenAddressFor(url: URL, options: Pick<ServeOptions, 'listen' | 'behindProxy'>): ListenAddress {
  if (options.listen || options.behindProxy) return options.listen ?? BEHIND_PROXY
  const loopback = url.hostname.replace(/^\[|\]$/g, '').replace(/.*localhost\.?$/, '127.0.0.1')
  return {
    host: isLoopback(url.hostname) ? loopback : undefined,
    port: portOf(url.href),
  }
}

async function chooseListening({ listen, behindProxy, tlsFiles }: ServeOptions, clusters: Cluster[]) {
  if (behindProxy) return { address: listen ?? BEHIND_PROXY, isPlain: true }
  if (listen && (tlsFiles || !isLoopback(listen.host ?? ''))) return { address: listen, isPlain: false }
  const url = await firstUrl(clusters)
  // The url setting allows http only on loopback, so a listener without TLS is never reachable from outside.
  return { address: listenAddressFor(url, { listen }), isPlain: url.protocol === 'http:' && !tlsFiles }
}

async function firstUrl(clusters: Cluster[]): Promise<URL> {
  const failures: unknown[] = []
  for (const cluster of clusters) {
    const settings = await readSettings(cluster).catch((error) => void failures.push(error))
    if (settings?.url) return new URL(settings.url)
  }
  throw (
    failures[0] ??
    new Problem('service_misconfigured', "The service's address is not set. Run: kubejoin install --url URL")
  )
}

async function openCertificates({ tlsFiles, tlsNames }: ServeOptions, service: Service) {
  if (tlsFiles) return certificatesInFiles(tlsFiles)
  const { ownCertificates } = await import('./own-certificates.ts')
  return ownCertificates({ clusters: service.clusters, names: tlsNames, warn: (detail) => service.warn('tls', detail) })
}

/** Passes requests on with their client's address and a ticket for the queue, which holds up to `maxRequests`. */
function limitRequests(service: Service, options: ServeOptions, readings: Readings): Handler {
  const { behindProxy, trustedProxies = [], maxRequests = MAX_REQUESTS } = options
  const knowsClients = !behindProxy || trustedProxies.length > 0
  const queue = createQueue(maxRequests, () => readings.shed++)
  return async (request, peer) => {
    // Health probes always pass. If they failed, Kubernetes would remove an instance just when it is busiest.
    const ticket = PROBE.test(request.url) ? undefined : queue.ticket()
    // A request enters the queue once its pass has been checked. That can wait for a cluster that does not answer.
    if (ticket && readings.inFlight - queue.size() >= maxRequests) {
      readings.shed++
      return problemResponse(overloaded(), request)
    }
    const source = knowsClients
      ? clientAddress(peer, request.headers.get('x-forwarded-for'), trustedProxies)
      : undefined
    readings.inFlight++
    try {
      return await service.fetch(request, { source, waitUntil: (work) => void work, takeTurn: ticket?.takeTurn })
    } finally {
      ticket?.leave()
      readings.inFlight--
    }
  }
}

/** For identity providers and the webhook. Node's own fetch ignores HTTPS_PROXY. */
function fetchThroughProxy(): Fetch {
  let dispatcher: EnvHttpProxyAgent | undefined
  return (url, init) => {
    const verified = { rejectUnauthorized: true }
    dispatcher ??= new EnvHttpProxyAgent({ connect: verified, requestTls: verified })
    return fetch(url, { ...init, dispatcher }) as ReturnType<Fetch>
  }
}

/** Runs `work` after `firstMs`, and again after each delay that it returns, never overlapping. Returns a function that stops it. */
function repeat(work: () => Promise<number>, firstMs: number): () => void {
  let stopped = false
  let timer = setTimeout(turn, firstMs)
  async function turn() {
    const delay = await work()
    if (!stopped) timer = setTimeout(turn, delay)
  }
  return () => {
    stopped = true
    clearTimeout(timer)
  }
}
