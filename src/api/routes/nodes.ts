import * as z from 'zod'
import { authorize } from '../../auth/rights.ts'
import type { Context } from '../../cluster/context.ts'
import { evictGrantNodes } from '../../containment/eviction.ts'
import { Containment, revokeAndEvict } from '../../grants/revoke.ts'
import { Act, DNS_NAME, nameField } from '../../lib/fields.ts'
import { ON_NODES, type Right } from '../../model/rights.ts'
import { Adoption, adoptNode } from '../../nodes/adopt.ts'
import { evictNode, readmitNode } from '../../nodes/evict.ts'
import { listEvicted } from '../../nodes/evicted.ts'
import { grantHolding } from '../../nodes/holder.ts'
import { listNodes, NodeSummary } from '../../nodes/list.ts'
import { NodeOutcome, outcomeOf } from '../../nodes/outcome.ts'
import { removeNode, replaceNode } from '../../nodes/remove.ts'
import { JOIN_EXAMPLE, REVOCATION_EXAMPLE } from '../examples.ts'
import { adminRoute } from '../route.ts'
import { Action, filterOf, MAY_LIST, Named, Narrowing, Paging } from '../schemas.ts'
import { pageOf } from '../views.ts'

const tag = 'Nodes'
// This allows longer names than a join can have, so that a Node that joined by other means can be evicted too.
const params = z.object({ name: z.string().max(253).regex(DNS_NAME, 'must be the name of a Node') })
const Removal = Action.extend({
  uid: z.string().max(64).optional().describe("The Node's uid, so that a repeat cannot hit its replacement."),
  machineIsOff: z.boolean().optional().describe("The machine is switched off, so its StatefulSets' pods have stopped."),
})
const AdoptionRequest = Action.extend({
  grant: nameField,
  uid: Removal.shape.uid,
  deadNodes: z.boolean().optional().describe("Let the grant's deadNodes apply to it. By default it does not."),
})
const GrantEviction = Action.extend({
  ...Narrowing.shape,
  includeReleased: z.boolean().optional().describe('Also machines whose Nodes were deleted earlier.'),
})
const EvictedName = z.object({ name: z.string(), evicted: Act.optional() }).meta({ id: 'EvictedName' })
export type EvictedName = z.infer<typeof EvictedName>

const joins = [{ id: JOIN_EXAMPLE.id, grant: JOIN_EXAMPLE.grant, source: JOIN_EXAMPLE.source }]
const answers = {
  200: {
    description: 'What was done. Check `complete`.',
    schema: NodeOutcome,
    example: outcomeOf({ nodes: [{ name: 'w1', ready: false, joins }] }),
  },
}

/** The right that does on the grant whose machine has the name. No grant has an evicted name, so none may readmit it. */
const OVER_HOLDER: Record<string, Right> = {
  evict: ON_NODES.remove,
  replace: ON_NODES.remove,
  remove: ON_NODES.remove,
  adopt: ON_NODES.adopt,
}
const accessTo = (verb: string) => ({ verb: 'create', resource: `nodes/${verb}`, perGrant: OVER_HOLDER[verb] })

const action = <Verb extends string, Body extends z.ZodType>(verb: Verb, schema: Body, reason: string) => ({
  id: `${verb}Node` as const,
  method: 'post' as const,
  path: `/nodes/{name}/${verb}`,
  tag,
  access: accessTo(verb),
  async grantsOf(ctx: Context, { params }: { params: { name: string } }) {
    const grant = await grantHolding(ctx, params.name)
    return grant ? [grant] : []
  },
  params,
  body: { schema, example: { reason } },
  answers,
})

/** A name that was given up has no holder, and may be another team's Node by now. */
const authorizeEviction = (ctx: Context, grant: string, { includeReleased }: z.infer<typeof GrantEviction>) =>
  authorize(ctx, accessTo('evict'), { grants: () => (includeReleased ? [] : [grant]) })

const grantEviction = { schema: GrantEviction, example: { since: '2h', source: '203.0.113.0/24', dryRun: true } }
const evictOptionsOf = (ctx: Context, { since, pass, source, ...options }: z.infer<typeof GrantEviction>) => ({
  ...options,
  filter: filterOf({ since, pass, source }, ctx.now()),
})

export const nodeRoutes = [
  adminRoute(
    {
      id: 'listNodes',
      method: 'get',
      path: '/nodes',
      tag,
      summary: "List the cluster's Nodes",
      access: MAY_LIST,
      query: Paging.extend({ node: params.shape.name.optional().describe('Only the Node of this name.') }),
      answers: {
        200: {
          description: 'A page of Nodes, by name.',
          schema: pageOf(NodeSummary),
          example: {
            items: [
              {
                name: 'w1',
                uid: '7d1e',
                createdAt: JOIN_EXAMPLE.createdAt,
                ready: true,
                cordoned: false,
                standing: 'unmanaged',
                roles: [],
              },
            ],
          },
        },
      },
    },
    (ctx, { query, within }) => listNodes(ctx, query, within),
  ),

  adminRoute(
    {
      ...action('evict', Action.extend({ uid: Removal.shape.uid }), 'joined with leaked user-data'),
      summary: 'Remove a node so that it stays out',
      description:
        'Lists the name, waits until admission refuses it, then deletes the Node and ends its joins. It can be repeated.',
      problems: ['conflict', 'unsupported_cluster'],
    },
    (ctx, { params, body }) => evictNode(ctx, params.name, body),
  ),

  adminRoute(
    { ...action('readmit', Action, 'disk wiped'), summary: 'Let an evicted name in again', problems: ['conflict'] },
    (ctx, { params, body }) => readmitNode(ctx, params.name, body),
  ),

  adminRoute(
    {
      ...action('replace', Removal, 're-imaged'),
      summary: 'Let a re-imaged machine take its old name',
      description: 'Deletes the Node, with its k3s or RKE2 node password, and frees its name and place.',
      problems: ['conflict'],
    },
    (ctx, { params, body }) => replaceNode(ctx, params.name, body),
  ),

  adminRoute(
    {
      ...action('remove', Removal, 'machine retired'),
      summary: 'Delete a Node, and free its name and place',
      description: 'A kubelet that still has its certificate can register again. Evicting prevents that.',
      problems: ['conflict'],
    },
    (ctx, { params, body }) => removeNode(ctx, params.name, body),
  ),

  adminRoute(
    {
      ...action('adopt', AdoptionRequest, ''),
      summary: 'Give a joined node to a grant',
      description:
        'It may have joined by other means, or under another grant. It takes a place. The machine is not changed.',
      body: { schema: AdoptionRequest, example: { grant: JOIN_EXAMPLE.grant } },
      answers: {
        200: {
          description: 'What was done.',
          schema: Adoption,
          example: {
            dryRun: false,
            name: 'w1',
            uid: '7d1e',
            grant: JOIN_EXAMPLE.grant,
            addresses: [],
            deadNodes: false,
          },
        },
      },
      problems: [
        'conflict',
        'name_taken',
        'grant_full',
        'grant_revoked',
        'grant_expired',
        'grant_invalid',
        'overloaded',
      ],
    },
    async (ctx, { params: { name }, body }) => {
      await authorize(ctx, accessTo('adopt'), { name, grants: () => [body.grant] })
      return adoptNode(ctx, name, body)
    },
  ),

  adminRoute(
    {
      id: 'evictGrantNodes',
      method: 'post',
      // The parameter is not called {name}, because RBAC would read that as the name of a node.
      path: '/grants/{grant}/evict-nodes',
      tag,
      summary: "Evict a grant's trusted machines",
      description: 'Registered or not. The grant stays as it is. After a leak, use `revoke-and-evict`.',
      access: accessTo('evict'),
      params: z.object({ grant: nameField }),
      grantsOf: (_, { params }) => [params.grant],
      body: grantEviction,
      answers,
      problems: ['conflict', 'unsupported_cluster'],
    },
    async (ctx, { params, body }) => {
      ctx.note({ grant: params.grant })
      await authorizeEviction(ctx, params.grant, body)
      return evictGrantNodes(ctx, params.grant, evictOptionsOf(ctx, body))
    },
  ),

  adminRoute(
    {
      id: 'revokeAndEvict',
      method: 'post',
      path: '/grants/{name}/revoke-and-evict',
      tag,
      summary: 'Revoke a grant, and evict its machines',
      description: 'The filters narrow only the eviction. The caller must also have the right to evict its nodes.',
      access: { verb: 'create', resource: 'joingrants/revoke' },
      params: Named,
      body: grantEviction,
      answers: {
        200: {
          ...answers[200],
          schema: Containment,
          example: {
            complete: true,
            revocation: { ...REVOCATION_EXAMPLE, stillTrusted: [] },
            eviction: answers[200].example,
          },
        },
      },
      problems: ['unsupported_cluster'],
    },
    async (ctx, { params, body }) => {
      await authorizeEviction(ctx, params.name, body)
      return revokeAndEvict(ctx, params.name, evictOptionsOf(ctx, body))
    },
  ),

  adminRoute(
    {
      id: 'listEvictions',
      method: 'get',
      path: '/evictions',
      tag,
      summary: 'List evicted names',
      access: MAY_LIST,
      answers: {
        200: {
          description: 'All of them, in one page.',
          schema: pageOf(EvictedName),
          example: { items: [{ name: 'w1', evicted: { at: '2030-01-01T09:05:00Z', by: 'kubernetes-admin' } }] },
        },
      },
    },
    async ({ cluster }, { within }) => ({ items: await listEvicted(cluster, within) }),
  ),
]
