import { invalidPass, type Pass, peekPass } from '../auth/passes.ts'
import type { Cluster } from '../cluster/cluster.ts'
import type { Context } from '../cluster/context.ts'
import { readServiceAddress, type ServiceAddress } from '../cluster/settings.ts'
import { isProblem } from '../lib/problems.ts'
import { shStub } from '../machine/stub/stub.ts'
import type { GrantSpec } from '../model/grant.ts'

const lastKnown = new WeakMap<Cluster, ServiceAddress>()

/** A node that reboots while the API server is down must not wait for it. */
async function serviceAddress(cluster: Cluster): Promise<ServiceAddress> {
  try {
    const address = await readServiceAddress(cluster)
    lastKnown.set(cluster, address)
    return address
  } catch (error) {
    const address = lastKnown.get(cluster)
    if (address && isProblem(error, 'cluster_unavailable')) return address
    throw error
  }
}

/**
 * The stub that cloud-init fetches by URL. A refusal there would abort the rest of the machine's set-up, so every signed
 * pass gets it, and is judged when the stub runs. It holds nothing of the grant: whoever fetched it needs no proxy.
 */
export async function seedStub({ cluster }: Context, pass: Pass, text: string): Promise<string> {
  return shStub({ pass: text, ...(await serviceAddress(cluster)), grantName: pass.grant, spec: {} as GrantSpec })
}

/**
 * The stub for a pass that cannot be checked now. cloud-init has just reached `requestUrl` with the image's own trust
 * store, so the stub needs no other address and no CA.
 */
export function uncheckedStub(text: string, requestUrl: string): string {
  if (!/^[\w.-]+$/.test(text)) throw invalidPass('This is not a kubejoin pass')
  const { grant } = peekPass(text)
  return shStub({ pass: text, url: `https://${new URL(requestUrl).host}`, grantName: grant, spec: {} as GrantSpec })
}
