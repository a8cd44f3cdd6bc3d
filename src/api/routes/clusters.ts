import pLimit from 'p-limit'
import * as z from 'zod'
import { grantsWith, may } from '../../auth/rights.ts'
import type { Context } from '../../cluster/context.ts'
import { readVersion } from '../../cluster/facts.ts'
import { readSettings } from '../../cluster/settings.ts'
import { readState } from '../../cluster/state.ts'
import { planRevocation, RevocationPlan } from '../../containment/plan.ts'
import { Act, nameField } from '../../lib/fields.ts'
import { adminRoute, type Route } from '../route.ts'
import { MAY_LIST } from '../schemas.ts'
import { pageOf } from '../views.ts'

const read = { method: 'get', tag: 'Clusters', access: MAY_LIST } as const

const ClusterName = z.object({ name: z.string() }).meta({ id: 'ClusterName' })

const ClusterView = z
  .object({
    name: z.string(),
    kubernetesVersion: z.string(),
    url: z.string().optional().describe('Where machines reach the service.'),
    frozen: Act.optional(),
  })
  .meta({ id: 'Cluster' })

const CallerView = z
  .object({
    username: z.string(),
    groups: z.array(z.string()),
    operations: z.array(z.string()).describe('The ids of the admin operations that it may call on any name.'),
    grants: z
      .array(z.object({ name: z.string(), operations: z.array(z.string()) }))
      .describe(
        "The further operations that its RoleBindings allow on single grants, and on their joins and nodes. A listing among them shows only those grants'.",
      ),
  })
  .meta({ id: 'Caller' })

async function operationsOf(ctx: Context, routes: Route[]) {
  const guarded = routes.flatMap(({ id, path, caller }) => (typeof caller === 'object' ? { id, path, caller } : []))
  const reach = await pLimit(8).map(guarded, async ({ id, path, caller }) => {
    const { perGrant } = caller
    if ((await may(ctx, caller)) || (ctx.user && perGrant && (await may(ctx, perGrant)))) return { id }
    const onGrant = path.includes('/grants/{name}') ? caller : perGrant
    return { id, within: onGrant ? await grantsWith(ctx, onGrant) : [] }
  })
  const idsOf = (some: typeof reach) => some.map(({ id }) => id)
  return {
    operations: idsOf(reach.filter(({ within }) => !within)),
    grants: [...new Set(reach.flatMap(({ within = [] }) => within))]
      .sort()
      .map((name) => ({ name, operations: idsOf(reach.filter(({ within }) => within?.includes(name))) })),
  }
}

/** `routes` gives all routes, so that a caller can be told which of them it may use. */
export const clusterRoutes = (routes: () => Route[]) => [
  adminRoute(
    {
      ...read,
      id: 'listClusters',
      path: '/v1/clusters',
      summary: "List the service's clusters",
      query: z.strictObject({
        via: z
          .string()
          .max(253)
          .optional()
          .meta({ description: 'The cluster that checks your token, if not the default.', example: 'default' }),
      }),
      answers: {
        200: {
          description: 'All of them, in one page. The first is also called `default`.',
          schema: pageOf(ClusterName),
          example: { items: [{ name: 'prod' }] },
        },
      },
    },
    async (_, { clusters }) => ({ items: (await clusters()).map(({ name }) => ({ name })) }),
  ),

  adminRoute(
    {
      ...read,
      id: 'getCluster',
      path: '',
      summary: 'Read a cluster, and whether it is frozen',
      quiet: true,
      answers: {
        200: {
          description: 'The cluster.',
          schema: ClusterView,
          example: { name: 'prod', kubernetesVersion: 'v1.34.3' },
        },
      },
    },
    async ({ cluster }) => {
      const { url } = await readSettings(cluster)
      const [kubernetesVersion, { frozen }] = await Promise.all([readVersion(cluster), readState(cluster)])
      return { name: cluster.name, kubernetesVersion, url, frozen }
    },
  ),

  adminRoute(
    {
      ...read,
      id: 'whoAmI',
      path: '/whoami',
      summary: 'Find out who you are and what you may do',
      description: 'It needs a valid token, and no right.',
      access: undefined,
      answers: {
        200: {
          description: 'The caller.',
          schema: CallerView,
          example: {
            username: 'oidc:ada@example.com',
            groups: ['oidc:platform'],
            operations: ['listTokens'],
            grants: [{ name: 'workers', operations: ['listJoins', 'approveJoin'] }],
          },
        },
      },
    },
    async (ctx) => ({ username: ctx.actor, groups: ctx.user?.groups ?? [], ...(await operationsOf(ctx, routes())) }),
  ),

  adminRoute(
    {
      ...read,
      id: 'planRevocation',
      path: '/revocation-plan',
      summary: 'See what a revocation or a freeze would do',
      description: 'Name a grant or a token, or neither for a freeze. It changes nothing.',
      query: z
        .strictObject({
          grant: nameField.optional(),
          token: z
            .string()
            .regex(/^[a-z0-9]{6}$/, "must be the token's id")
            .optional(),
          any: z.enum(['true', 'false']).optional().describe('As for revoking a token.'),
        })
        .refine(({ grant, token }) => !(grant && token), 'give either grant or token'),
      grantsOf: (_, { query: { grant } }) => (grant ? [grant] : []),
      answers: {
        200: {
          description: 'The plan.',
          schema: RevocationPlan,
          example: { tokens: [{ id: 'abcdef', nodeName: 'w2' }], stillTrusted: ['w1'], unpinned: 0 },
        },
      },
    },
    (ctx, { query }) => planRevocation(ctx, { ...query, any: query.any === 'true' }),
  ),
]
