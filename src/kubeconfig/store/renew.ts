import { boundSecretOf, type Cluster } from '../../cluster/cluster.ts'
import { messageOf } from '../../lib/problems.ts'
import { SECOND } from '../../lib/time.ts'
import type { Store } from '../clusters.ts'
import { requestToken } from '../credential.ts'
import type { Kubeconfig } from '../format.ts'
import { serviceTokenClaims } from '../service-account.ts'

export interface Renewal {
  cluster: string
  expiresAt?: string
  failure?: string
}

/** Replaces each stored token that is past half its life with one as long-lived, bound to the same Secret. */
export async function renewTokens(store: Store, clusters: Cluster[], now: number): Promise<Renewal[]> {
  let renewals: Renewal[] = []
  await store.update(async (config) => {
    if (!config) return undefined
    renewals = (await Promise.all(clusters.map((cluster) => renewIn(config, cluster, now)))).flat()
    return renewals.some(({ expiresAt }) => expiresAt) ? config : undefined
  })
  return renewals
}

async function renewIn(config: Kubeconfig, cluster: Cluster, now: number): Promise<Renewal[]> {
  const context = config.contexts.find(({ name }) => name === cluster.name)?.context
  const user = config.users.find(({ name }) => name === context?.user)?.user
  const claims = serviceTokenClaims(user?.token ?? undefined)
  const secret = boundSecretOf(claims)
  if (!user || !secret || !claims?.iat || !claims.exp) return []
  const life = (claims.exp - claims.iat) * SECOND
  if (now < claims.exp * SECOND - life / 2) return []
  try {
    const { token, expiresAt } = await requestToken(cluster, secret, life)
    user.token = token
    return [{ cluster: cluster.name, expiresAt }]
  } catch (error) {
    return [{ cluster: cluster.name, failure: messageOf(error) }]
  }
}
