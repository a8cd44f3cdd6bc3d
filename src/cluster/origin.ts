// Which of the service's addresses, and which CA, a machine's user-data had.

import { caIdOf, type Origin, PUBLIC_CA, type ServiceAddress } from '../model/addresses.ts'
import type { Cluster } from './cluster.ts'
import type { Context } from './context.ts'
import { overlapOf, readOwnCa } from './own-ca.ts'
import { addressesIn, OWN_CA, presentAddressIn, readSettings, withCaText } from './settings.ts'

/** The origin of a caller that names none: the one address that its Host header can stand for. */
export function originOfCall(addresses: ServiceAddress[], requestUrl: string): Origin {
  const matching = (part: 'host' | 'hostname') =>
    addresses.filter(({ url }) => new URL(url)[part] === new URL(requestUrl)[part])
  // A proxy may have dropped the port.
  const called = [matching('host'), matching('hostname')].find((found) => found.length === 1)?.[0]
  return { url: called?.url, ca: called && !called.urlCA ? PUBLIC_CA : undefined }
}

/** The origin for a machine's record. The settings are read only now, when a mint has them already, to spare it a round. */
export const readOrigin = async ({ cluster, origin, requestUrl }: Context) =>
  origin ?? (requestUrl ? originOfCall(addressesIn(await readSettings(cluster)), requestUrl) : undefined)

/**
 * The origin of a stub that names none. A release that could not rotate the CA rendered it, so during an overlap it has
 * the earlier CA. At any other time it has the present one, or it could not have connected.
 */
export async function originOfEarlierStub(cluster: Cluster, requestUrl: string): Promise<Origin> {
  const addresses = addressesIn(await readSettings(cluster))
  const origin = originOfCall(addresses, requestUrl)
  if ((addresses.find(({ url }) => url === origin.url) ?? addresses[0])?.urlCA !== OWN_CA) return origin
  const ca = await readOwnCa(cluster)
  return { ...origin, ca: caIdOf((overlapOf(ca, cluster.now()) ?? ca).cert) }
}

/** A machine goes on calling an earlier address that it came by, as it may have no way to the new one. */
export async function addressFor(cluster: Cluster, origin: Origin = {}): Promise<ServiceAddress> {
  const settings = await readSettings(cluster)
  return withCaText(cluster, addressesIn(settings).find(({ url }) => url === origin.url) ?? presentAddressIn(settings))
}
