import { whoAmI } from './access.ts'
import type { Cluster } from './cluster.ts'
import type { Context } from './context.ts'

/** For a command that works with the caller's own kubeconfig, and through no route. */
export const callerContext = async (cluster: Cluster): Promise<Context> => ({
  cluster,
  actor: await whoAmI(cluster),
  now: cluster.now,
  hostNow: Date.now,
  fetch,
  batchSize: Number.POSITIVE_INFINITY,
  revocationSize: Number.POSITIVE_INFINITY,
  note() {},
  audit() {},
})
