import { createServer as createHttpServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http'
import { createServer as createHttpsServer, type Server as HttpsServer } from 'node:https'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { hostPort } from '../../lib/addresses.ts'
import { Problem } from '../../lib/problems.ts'
import { SECOND } from '../../lib/time.ts'
import type { Certificates } from './certificates.ts'

/** Without a host, every address of the machine. */
export interface ListenAddress {
  host?: string
  port: number
  /** A socket that is already bound to this address, and was handed down by the parent process. */
  fd?: number
}

export interface Listener {
  port: number
  /** Takes up renewed certificates. Open connections keep the old ones. */
  setCertificates(certificates: Certificates): void
  /** Refuses new connections, and gives running requests until `graceMs` to finish. */
  close(graceMs: number): Promise<void>
}

export type Handler = (request: Request, peer: string | undefined) => Promise<Response>

const MAX_CONNECTIONS = 4096
const DEADLINES = { headersTimeout: 10 * SECOND, requestTimeout: 20 * SECOND, connectionsCheckingInterval: SECOND }

export async function listen(address: ListenAddress, handler: Handler, certificates?: Certificates): Promise<Listener> {
  let current = certificates
  let closing = false
  const running = new Set<Promise<void>>()

  const respond = getRequestListener(async (request, { incoming, outgoing }) => {
    const response = await handler(request, incoming.socket.remoteAddress)
    // Do not keep the connection alive: it would use memory during an overload, and delay a shutdown.
    if (closing || response.status === 503) outgoing.setHeader('connection', 'close')
    return response
  })
  function onRequest(incoming: IncomingMessage, outgoing: ServerResponse) {
    const work = respond(incoming, outgoing).finally(() => running.delete(work))
    running.add(work)
  }

  const server: Server = certificates
    ? createHttpsServer(
        {
          ...DEADLINES,
          ...certificates.fallback,
          handshakeTimeout: 10 * SECOND,
          SNICallback: (name, use) => use(null, current?.byName.get(name.toLowerCase())),
        },
        onRequest,
      )
    : // Longer than a load balancer's usual minute, so that the proxy is the one to close.
      createHttpServer({ ...DEADLINES, keepAliveTimeout: 75 * SECOND }, onRequest)
  server.maxConnections = MAX_CONNECTIONS
  await new Promise<void>((resolve, reject) => {
    server.once('error', (error) => reject(cannotListen(address, error)))
    server.listen({ ...address, backlog: MAX_CONNECTIONS }, resolve)
  })
  // A failed accept, as when file descriptors run out, loses that connection only.
  server.on('error', () => {})

  return {
    port: (server.address() as AddressInfo).port,
    setCertificates(next) {
      if (next !== current) (server as HttpsServer).setSecureContext(next.fallback)
      current = next
    },
    async close(graceMs) {
      closing = true
      // A mint carries on after its client has disconnected, so wait for the handlers as well as the connections.
      const drained = new Promise((resolve) => server.close(resolve)).then(() => Promise.allSettled(running))
      let timer: NodeJS.Timeout | undefined
      await Promise.race([drained, new Promise((resolve) => (timer = setTimeout(resolve, graceMs)))])
      clearTimeout(timer)
      server.closeAllConnections()
    },
  }
}

/** `deploy cluster` looks for this in a pod's last words. */
export const PORT_IN_USE = 'the port is in use'

const LISTEN_ADVICE: Record<string, string> = {
  EADDRINUSE: `${PORT_IN_USE}. Stop what holds it, or choose another`,
  EACCES: 'a port below 1024 needs root or CAP_NET_BIND_SERVICE. Choose a higher one',
  EADDRNOTAVAIL: 'this machine does not have that address. Choose one of its own',
}

function cannotListen({ host = '', port }: ListenAddress, { code = '', message }: NodeJS.ErrnoException): Problem {
  const advice = LISTEN_ADVICE[code] ?? `${message}. Choose another address`
  return new Problem('invalid_request', `Cannot listen on ${hostPort(host, port)}: ${advice}.`)
}

/** `HOST:PORT`, `[IPV6]:PORT`, `:PORT` or `PORT`. Undefined for anything else. */
export function parseListenAddress(text: string): ListenAddress | undefined {
  const [, ipv6, name, port] = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]*)):)?(\d{1,5})$/i.exec(text) ?? []
  return Number(port) <= 65535 ? { host: ipv6 || name || undefined, port: Number(port) } : undefined
}
