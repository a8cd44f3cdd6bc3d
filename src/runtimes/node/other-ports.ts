// After a move to another port of the same host, old and new user-data call different ports.
import type { Cluster } from '../../cluster/cluster.ts'
import { addressesIn, readFreshSettings } from '../../cluster/settings.ts'
import { hostOf, portOf } from '../../lib/addresses.ts'
import { ignoreProblem, messageOf } from '../../lib/problems.ts'
import type { ServiceAddress } from '../../model/addresses.ts'
import type { Certificates } from './certificates.ts'
import { type Handler, type ListenAddress, type Listener, listen } from './server.ts'

/** The ports at which user-data calls the host of the first address. */
export const portsOf = (addresses: ServiceAddress[]) =>
  addresses
    .map(({ url }) => url)
    .filter((url, _, [present = url]) => url.startsWith('https:') && hostOf(url) === hostOf(present))
    .map(portOf)

/** Listens on those ports beside `main`. A port that cannot be had is tried again at the next `follow`. */
export function otherPorts(main: ListenAddress, handler: Handler, warn: (detail: string) => void) {
  const listeners = new Map<number, Listener>()
  let closed = false
  return {
    async follow([cluster]: Cluster[], certificates: Certificates) {
      for (const listener of listeners.values()) listener.setCertificates(certificates)
      const settings = cluster && (await readFreshSettings(cluster).catch(ignoreProblem))
      if (!settings) return
      const wanted = new Set(portsOf(addressesIn(settings)).filter((port) => port !== main.port))
      for (const [port, listener] of listeners) if (!wanted.has(port) && listeners.delete(port)) await listener.close(0)
      for (const port of wanted)
        if (!listeners.has(port) && !closed)
          await listen({ host: main.host, port }, handler, certificates).then(
            (listener) => listeners.set(port, listener),
            (error) => warn(`User-data with port ${port} cannot reach this instance. ${messageOf(error)}`),
          )
    },
    async close(graceMs: number) {
      closed = true
      await Promise.all([...listeners.values()].map((listener) => listener.close(graceMs)))
    },
  }
}
