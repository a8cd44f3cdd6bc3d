import * as z from 'zod'
import { isRevoked } from '../auth/grants.ts'
import type { Context } from '../cluster/context.ts'
import { readEvicted } from '../cluster/state.ts'
import { NAMES_IN_A_CALL } from '../joins/find.ts'
import type { Page } from '../kube/collection.ts'
import type { KubeNode } from '../kube/objects.ts'
import { nameField, timeField } from '../lib/fields.ts'
import { grantIdOf, isWithin, type StoredGrant, type Within } from '../model/grant.ts'
import { isTrusted, type Join } from '../model/join.ts'
import { LABEL } from '../model/names.ts'
import { driftOf, readWanted } from '../updates/drift.ts'

const Standing = z
  .enum(['joined', 'grant-revoked', 'grant-deleted', 'returned', 'evicted', 'unmanaged'])
  .describe(
    '`returned`: its join gave up the name, and a Node has it again. `evicted`: the name is barred, but the Node is still there. `unmanaged`: it joined by other means.',
  )

export const NodeSummary = z
  .object({
    name: z.string(),
    uid: z.string(),
    createdAt: timeField,
    ready: z.boolean(),
    cordoned: z.boolean(),
    standing: Standing,
    roles: z.array(z.string()).describe('From its `node-role.kubernetes.io` labels.'),
    labels: z.record(z.string(), z.string()).optional(),
    address: z.string().optional().describe("The kubelet's own word, as are `ready` and `version`."),
    version: z.string().optional(),
    grant: z.string().optional().describe('Absent, like `join`, for a Node that joined by other means.'),
    join: z.string().optional(),
    drift: z
      .array(z.string())
      .optional()
      .describe(
        'What is behind its grant: fields, `secret/NAME`, `version`, or `unknown`. Empty if it is up to date, and absent if no grant can update it.',
      ),
  })
  .meta({ id: 'Node' })
export type NodeSummary = z.infer<typeof NodeSummary>

const ROLE = 'node-role.kubernetes.io/'

async function joinsOf({ cluster }: Pick<Context, 'cluster'>, nodes: KubeNode[]): Promise<Join[]> {
  const names = nodes.map(({ metadata }) => metadata.name).filter((name) => nameField.safeParse(name).success)
  const calls = []
  while (names.length > 0)
    calls.push(cluster.joins.list({ labels: `${LABEL.node} in (${names.splice(0, NAMES_IN_A_CALL)})`, cached: true }))
  return (await Promise.all(calls)).flat()
}

/** The join that holds the Node's name, or else the last that had a certificate for it. */
function joinOf({ metadata }: KubeNode, joins: Join[]): Join | undefined {
  const certified = joins
    .filter(({ spec, status }) => spec.nodeName === metadata.name && status.trustedAt)
    .sort((a, b) => Date.parse(b.status.trustedAt ?? '') - Date.parse(a.status.trustedAt ?? ''))
  return certified.find(isTrusted) ?? certified[0]
}

function standingOf(join: Join | undefined, grants: StoredGrant[]): NodeSummary['standing'] {
  if (!join) return 'unmanaged'
  if (!isTrusted(join)) return 'returned'
  const grant = grants.find((one) => grantIdOf(one) === join.spec.grantUid)
  if (!grant) return 'grant-deleted'
  return isRevoked(grant) ? 'grant-revoked' : 'joined'
}

const summaryOf = (
  { metadata, spec, status }: KubeNode,
  join: Join | undefined,
  standing: NodeSummary['standing'],
): NodeSummary => ({
  name: metadata.name,
  uid: metadata.uid,
  createdAt: metadata.creationTimestamp,
  ready: status?.conditions?.find(({ type }) => type === 'Ready')?.status === 'True',
  cordoned: Boolean(spec?.unschedulable),
  standing,
  roles: Object.keys(metadata.labels ?? {}).flatMap((key) => (key.startsWith(ROLE) ? key.slice(ROLE.length) : [])),
  labels: metadata.labels,
  address: status?.addresses?.find(({ type }) => type === 'InternalIP')?.address,
  version: status?.nodeInfo?.kubeletVersion || undefined,
  grant: join?.spec.grant,
  join: join?.metadata.name,
})

/** The cluster's Nodes by name, each with the join that registered it. */
export async function listNodes(
  ctx: Pick<Context, 'cluster'>,
  { node: only, ...paging }: { node?: string; limit?: number; after?: string },
  within?: Within,
): Promise<Page<NodeSummary>> {
  const { items, next } = await ctx.cluster.nodes.page({ ...paging, fields: only && `metadata.name=${only}` })
  const [named, grants, evicted] = await Promise.all([
    joinsOf(ctx, items),
    ctx.cluster.grants.list(),
    readEvicted(ctx.cluster),
  ])
  // A Node that has come back under a name that was given up may be anyone's.
  const joins = within ? named.filter((join) => isTrusted(join) && isWithin(within, join.spec.grant)) : named
  const used = grants.filter((grant) => joins.some(({ spec }) => spec.grantUid === grantIdOf(grant)))
  const wishes = await Promise.all(used.map((grant) => readWanted(ctx.cluster, grant)))
  const summaries = items.map((node) => {
    const join = joinOf(node, joins)
    const standing = Object.hasOwn(evicted, node.metadata.name) ? 'evicted' : standingOf(join, grants)
    const wanted = standing === 'joined' && wishes.find((one) => one?.grantUid === join?.spec.grantUid)
    return { ...summaryOf(node, join, standing), drift: join && wanted ? driftOf(join, wanted, node) : undefined }
  })
  return { items: summaries.filter(({ grant }) => isWithin(within, grant)), next }
}
