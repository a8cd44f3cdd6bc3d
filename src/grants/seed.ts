import { invalidPass, type Pass, peekPass } from '../auth/passes.ts'
import type { Cluster } from '../cluster/cluster.ts'
import type { Context } from '../cluster/context.ts'
import { addressFor, originOfCall } from '../cluster/origin.ts'
import { addressesIn, readSettings } from '../cluster/settings.ts'
import { isProblem } from '../lib/problems.ts'
import { shStub } from '../machine/stub/stub.ts'
import type { Origin, ServiceAddress } from '../model/addresses.ts'
import type { GrantSpec } from '../model/grant.ts'

type Way = ServiceAddress & { origin: Origin }

const lastKnown = new WeakMap<Cluster, Way>()

/** A node that reboots while the API server is down must not wait for it. */
async function wayToService(cluster: Cluster, requestUrl: string): Promise<Way> {
  try {
    // User-data that is only a URL has no CA.
    const origin = { url: originOfCall(addressesIn(await readSettings(cluster)), requestUrl).url }
    const way = { ...(await addressFor(cluster, origin)), origin }
    lastKnown.set(cluster, way)
    return way
  } catch (error) {
    const way = lastKnown.get(cluster)
    if (way && isProblem(error, 'cluster_unavailable')) return way
    throw error
  }
}

/**
 * The stub that cloud-init fetches by URL. A refusal there would abort the rest of the machine's set-up, so every signed
 * pass gets it, and is judged when the stub runs. It holds nothing of the grant: whoever fetched it needs no proxy.
 */
export async function seedStub({ cluster }: Context, pass: Pass, text: string, requestUrl: string): Promise<string> {
  return shStub({
    pass: text,
    ...(await wayToService(cluster, requestUrl)),
    grantName: pass.grant,
    spec: {} as GrantSpec,
  })
}

/**
 * The stub for a pass that cannot be checked now. cloud-init has just reached `requestUrl` with the image's own trust
 * store, so the stub needs no other address and no CA.
 */
export function uncheckedStub(text: string, requestUrl: string): string {
  if (!/^[\w.-]+$/.test(text)) throw invalidPass('This is not a kubejoin pass')
  const { grant } = peekPass(text)
  const url = `https://${new URL(requestUrl).host}`
  return shStub({ pass: text, url, origin: { url }, grantName: grant, spec: {} as GrantSpec })
}
