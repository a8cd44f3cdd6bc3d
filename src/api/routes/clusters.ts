import * as z from 'zod'
import { rightsAmong } from '../../auth/admins.ts'
import { readVersion } from '../../cluster/facts.ts'
import { readSettings } from '../../cluster/settings.ts'
import { readState } from '../../cluster/state.ts'
import { planRevocation, RevocationPlan } from '../../containment/plan.ts'
import { Act, nameField } from '../../lib/fields.ts'
import { adminRoute, type Route } from '../route.ts'
import { pageOf } from '../views.ts'

const read = { method: 'get', tag: 'Clusters', access: { verb: 'list', resource: 'nodejoins' } } as const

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
  })
  .meta({ id: 'Caller' })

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
          example: { username: 'oidc:ada@example.com', groups: ['oidc:platform'], operations: ['listJoins'] },
        },
      },
    },
    async (ctx, { user }) => {
      const needs = routes().flatMap(({ id, caller }) => (typeof caller === 'object' ? { id, ...caller } : []))
      const operations = (await rightsAmong(ctx.cluster, user, needs)).map(({ id }) => id)
      return { username: ctx.actor, groups: user?.groups ?? [], operations }
    },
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
