// Which nodes `node update` is about, and what it would do to each. Nothing here writes.
import pLimit from 'p-limit'
import { findGrant, isRevoked, unrevokedGrant } from '../../auth/grants.ts'
import { refuseIfHalted } from '../../auth/working-pass.ts'
import type { Context } from '../../cluster/context.ts'
import { readSecrets } from '../../cluster/secrets.ts'
import { readEvicted, readState } from '../../cluster/state.ts'
import { setupOf } from '../../distributions/setup-fields.ts'
import { readJoinedTarget } from '../../distributions/target.ts'
import { joinOfNode } from '../../joins/serving/decide.ts'
import type { KubeNode } from '../../kube/objects.ts'
import { isProblem, Problem } from '../../lib/problems.ts'
import { isTrusted, type Join } from '../../model/join.ts'
import { LABEL } from '../../model/names.ts'
import { readWanted, type Wanted } from '../../updates/drift.ts'
import { type Plan, planUpdate } from '../../updates/plan.ts'
import { refuseUpgrade } from '../../updates/versions.ts'

export interface Surveyed {
  node: KubeNode
  join: Join
  wanted: Wanted
  plan: Plan
}

const grantEnded = (name: string) =>
  new Problem(
    'grant_revoked',
    `Grant "${name}" was revoked or deleted, so it gives no updates. Move its nodes with: kubejoin node adopt NAME --grant GRANT`,
  )

/** Throws unless the grant may update its nodes now. */
async function readGrant({ cluster }: Context, name: string) {
  const [stored, state, evicted] = await Promise.all([
    findGrant(cluster, name),
    readState(cluster),
    readEvicted(cluster),
  ])
  if (isRevoked(stored)) throw grantEnded(name)
  const grant = unrevokedGrant(stored)
  refuseIfHalted({ grant, state })
  const [wanted, { software }, { faults }] = await Promise.all([
    readWanted(cluster, grant),
    readJoinedTarget(cluster, grant.spec),
    readSecrets(cluster, setupOf(grant.spec)),
  ])
  if (!wanted) throw grantEnded(name)
  if (faults.length > 0) throw new Problem('conflict', faults.join(' '))
  return { wanted, software, isEvicted: (nodeName: string) => Object.hasOwn(evicted, nodeName) }
}

async function planFor(
  { cluster }: Context,
  { wanted, software }: Awaited<ReturnType<typeof readGrant>>,
  node: KubeNode,
  join: Join,
  upgrade?: boolean,
): Promise<Surveyed> {
  if (upgrade) await refuseUpgrade(cluster, software, node, wanted.version)
  return { node, join, wanted, plan: planUpdate(join, node, wanted, { upgrade }) }
}

export async function surveyNode(ctx: Context, name: string, upgrade?: boolean): Promise<Surveyed> {
  const [node, join] = await Promise.all([ctx.cluster.nodes.get(name), joinOfNode(ctx, name)])
  if (!node) throw new Problem('not_found', `There is no Node "${name}". See them with: kubejoin node list`)
  if (!join)
    throw new Problem(
      'conflict',
      `Node "${name}" has no grant. Give it one with: kubejoin node adopt ${name} --grant GRANT`,
    )
  const grant = await readGrant(ctx, join.spec.grant).catch((error) => {
    throw isProblem(error, 'not_found') ? grantEnded(join.spec.grant) : error
  })
  if (grant.wanted.grantUid !== join.spec.grantUid) throw grantEnded(join.spec.grant)
  if (grant.isEvicted(name)) throw new Problem('node_evicted', `Node "${name}" was evicted, so it gets no update.`)
  return planFor(ctx, grant, node, join, upgrade)
}

export const surveyNodes = (ctx: Context, names: string[], upgrade?: boolean) =>
  pLimit(8).map([...new Set(names)], (name) => surveyNode(ctx, name, upgrade))

export async function surveyGrant(ctx: Context, name: string, upgrade?: boolean): Promise<Surveyed[]> {
  const grant = await readGrant(ctx, name)
  const [joins, nodes] = await Promise.all([
    ctx.cluster.joins.list({ labels: `${LABEL.grantUid}=${grant.wanted.grantUid}` }),
    ctx.cluster.nodes.list(),
  ])
  const byNode = new Map(joins.filter(isTrusted).map((join) => [join.status.nodeUid, join]))
  return Promise.all(
    nodes.flatMap((node) => {
      const join = byNode.get(node.metadata.uid)
      return join && !grant.isEvicted(node.metadata.name) ? planFor(ctx, grant, node, join, upgrade) : []
    }),
  )
}
