import type { Context } from '../cluster/context.ts'
import { readEvicted, readState } from '../cluster/state.ts'
import { isControlPlane } from '../distributions/control-plane.ts'
import { GrantSpec } from '../distributions/grant-spec.ts'
import { notReadySince, removesDeadNodes } from '../joins/dead-nodes.ts'
import type { SeenNode } from '../joins/reconcile.ts'
import { claimedGrantOf } from '../joins/recover.ts'
import { type Grant, grantIdOf } from '../model/grant.ts'

/** Nodes are large and many, so only this much of each is kept. */
type Nodes = Map<string, SeenNode & { notReadySince?: number; claimedGrant?: string }>

async function readNodes({ cluster }: Context): Promise<Nodes> {
  const nodes: Nodes = new Map()
  for await (const node of cluster.nodes.each())
    nodes.set(node.metadata.name, {
      uid: node.metadata.uid,
      controlPlane: await isControlPlane(cluster, node),
      notReadySince: notReadySince(node),
      claimedGrant: claimedGrantOf(node),
    })
  return nodes
}

/** All that the sweep judges joins by. It is read before the joins are. */
export async function readSurroundings(ctx: Context) {
  const { cluster } = ctx
  const [state, evicted, stored, nodes] = await Promise.all([
    readState(cluster),
    readEvicted(cluster),
    cluster.grants.list(),
    readNodes(ctx),
  ])
  // By name, because a grant that was deleted and applied again takes over its earlier machines.
  const valid = new Map<string, Grant>()
  for (const grant of stored) {
    const spec = GrantSpec.safeParse(grant.spec).data
    if (spec) valid.set(grant.metadata.name, { ...grant, spec })
  }
  /** The grant, if it wants the sweep to remove its dead machines, and no freeze or pause stops that. */
  const remover = (name: string) => {
    const grant = valid.get(name)
    return grant && removesDeadNodes(grant) && !state.frozen && !grant.status?.paused ? grant : undefined
  }
  return { state, evicted, nodes, valid, remover, grants: new Map(stored.map((grant) => [grantIdOf(grant), grant])) }
}

export type Surroundings = Awaited<ReturnType<typeof readSurroundings>>
