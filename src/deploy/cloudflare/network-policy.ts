// The NetworkPolicy on cloudflared. Network plugins read such policies differently, so it is kept only if the tunnel works with it.
import type { Cluster } from '../../cluster/cluster.ts'
import { applyObject, deleteObject, FIELD_MANAGER, pathOf } from '../../install/objects.ts'
import type { Stored } from '../../kube/collection.ts'
import type { Manifest } from '../../kube/objects.ts'
import { isProblem } from '../../lib/problems.ts'
import { tunnelPolicy } from '../../manifests/tunnel.ts'
import type { Progress } from '../platform.ts'

/** The policy to apply. Undefined if the admin has written or edited the one that is there, which then stays as it is. */
export async function planPolicy(cluster: Cluster, namespace: string): Promise<Manifest | undefined> {
  const policy = await tunnelPolicy(cluster, namespace)
  const { ok, body } = await cluster.call<Stored>({ method: 'GET', path: pathOf(policy), tolerate: [404] })
  return ok && !isOurPolicy(body) ? undefined : policy
}

export const isOurPolicy = ({ metadata }: Stored) =>
  ((metadata.managedFields ?? []) as { manager: string; fieldsV1?: object }[]).every(
    ({ manager, fieldsV1 = {} }) => manager === FIELD_MANAGER || !('f:spec' in fieldsV1),
  )

/** Waits for the service. If that fails, it tries without the policy, and puts it back unless that helped. Gives warnings. */
export async function waitOrWithdraw(
  cluster: Cluster,
  policy: Manifest,
  waitUntilReady: () => Promise<void>,
  progress: Progress,
): Promise<string[]> {
  try {
    await waitUntilReady()
    return []
  } catch (error) {
    if (!isProblem(error)) throw error
  }
  progress.step("The service is not ready. Trying without cloudflared's NetworkPolicy")
  await deleteObject(cluster, policy)
  try {
    await waitUntilReady()
  } catch (error) {
    await applyObject(cluster, policy)
    throw error
  }
  return [
    `The service became ready only after cloudflared's NetworkPolicy was withdrawn, so the tunnel can reach the cluster's whole network. If the start was merely slow, run this again. Otherwise write your own NetworkPolicy ${policy.metadata.namespace}/cloudflared.`,
  ]
}
