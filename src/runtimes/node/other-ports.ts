// After a move to another port of the same host, old and new user-data call different ports.
import type { Cluster } from '../../cluster/cluster.ts'
import { addressesIn, readFreshSettings } from '../../cluster/settings.ts'
import { hostOf, portOf } from '../../lib/addresses.ts'
import { ignoreProblem, messageOf } from '../../lib/problems.ts'
import type { ServiceAddress } from '../../model/addresses.ts'
import type { Certificates } from './certificates.ts'
import { type Handler, type ListenAddress, type Listener, listen } from './server.ts'

/** The other ports that user-data has for a host at which it also calls `port`. None behind a port mapping. */
export function otherPortsOf(addresses: ServiceAddress[], port: number): number[] {
  const urls = addresses.map(({ url }) => url).filter((url) => url.startsWith('https:'))
  const hosts = urls.filter((url) => portOf(url) === port).map(hostOf)
  return [...new Set(urls.filter((url) => hosts.includes(hostOf(url))).map(portOf))].filter((one) => one !== port)
}

/** Listens on those ports too. A port that cannot be had is tried again at the next `follow`. */
export function otherPorts(main: ListenAddress, handler: Handler, warn: (detail: string) => void) {
  const listeners = new Map<number, Listener>()
  const addresses = new Map<string, ServiceAddress[]>()
  let closed = false
  return {
    async follow(clusters: Cluster[], certificates: Certificates) {
      for (const cluster of clusters) {
        const settings = await readFreshSettings(cluster).catch(ignoreProblem)
        if (settings) addresses.set(cluster.name, addressesIn(settings))
      }
      const all = [...addresses.values()].flat()
      // An open port stays while any address has it, even once the address of the main port has been forgotten.
      const kept = [...listeners.keys()].filter((port) => all.some(({ url }) => portOf(url) === port))
      const wanted = new Set([...kept, ...[main.port, ...kept].flatMap((port) => otherPortsOf(all, port))])
      wanted.delete(main.port)
      for (const [port, listener] of listeners) {
        listener.setCertificates(certificates)
        if (!wanted.has(port) && listeners.delete(port)) await listener.close(0)
      }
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
