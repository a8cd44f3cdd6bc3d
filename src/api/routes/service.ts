import * as z from 'zod'
import { boundPodOf, boundSecretOf, type Cluster } from '../../cluster/cluster.ts'
import { readSettings } from '../../cluster/settings.ts'
import { readState } from '../../cluster/state.ts'
import { WORKING_TIME } from '../../containment/apply.ts'
import { confirmConfinement } from '../../install/in-force.ts'
import { uuidField } from '../../lib/fields.ts'
import { ignoreProblem, Problem } from '../../lib/problems.ts'
import { SweepReport } from '../../sweep/sweep.ts'
import { upkeep } from '../../sweep/upkeep.ts'
import { text } from '../answers.ts'
import { adminRoute, openRoute, type Route } from '../route.ts'

const tag = 'Service'
const page = { method: 'get', tag, quiet: true } as const
const Health = z.object({ status: z.literal('ok') }).meta({ id: 'Health' })
const ok = (description: string) => ({
  200: { description, schema: Health, example: { status: 'ok' } },
})

export const sweepRoute = adminRoute(
  {
    id: 'sweep',
    method: 'post',
    path: '/sweep',
    tag,
    summary: 'Clean up now',
    description:
      'Finishes or expires abandoned joins, deletes expired tokens, frees names and places, and drops old records.',
    access: { verb: 'create', resource: 'nodejoins/sweep' },
    answers: {
      200: {
        description: 'What was done.',
        schema: SweepReport,
        example: {
          complete: true,
          joinsSettled: 1,
          tokensDeleted: 0,
          claimsFreed: 0,
          nodesRemoved: 0,
          nodesHeld: 0,
          csrsDenied: 0,
          servingCsrsDecided: 0,
          recordsDropped: 3,
          errors: [],
        },
      },
    },
  },
  (ctx) => upkeep(ctx, { within: WORKING_TIME }),
)

async function requireServable(cluster: Cluster): Promise<void> {
  await readSettings(cluster)
  await confirmConfinement(cluster)
  await cluster.cache.get('has-state', () => readState(cluster).then(() => true))
}

async function servedWith(clusters: Cluster[], credential: string): Promise<Cluster> {
  for (const cluster of clusters) {
    const claims = await cluster.tokenClaims().catch(ignoreProblem)
    if ((boundSecretOf(claims) ?? boundPodOf(claims))?.uid === credential) return cluster
  }
  throw new Problem('conflict', 'The service does not have that credential yet. Try again.')
}

/** `routes` gives all routes, these included, for the documents that describe them. */
export function serviceRoutes(routes: () => Route[]) {
  let documents: { yaml: string; html: string } | undefined
  // The documents are made when one is first asked for, so that they do not slow a cold start.
  const describe = async () => {
    documents ??= (await import('../openapi.ts')).renderDocuments(routes())
    return documents
  }

  return [
    openRoute(
      {
        ...page,
        id: 'getHealth',
        path: '/healthz',
        summary: 'Check that the process answers',
        answers: ok('It does.'),
      },
      async () => ({ status: 'ok' }),
    ),

    openRoute(
      {
        ...page,
        id: 'getReadiness',
        path: '/readyz',
        summary: 'Check that a cluster can be served',
        query: z.object({
          credential: uuidField
            .optional()
            .describe(
              'Counts only the cluster whose token is bound to the Secret or pod with this uid. `kubejoin deploy` sends it.',
            ),
        }),
        answers: ok(
          'kubejoin is installed in at least one of its clusters, and within the last 30 seconds read its settings and keys, and found its admission policies in force.',
        ),
        problems: ['conflict', 'service_misconfigured', 'cluster_unavailable'],
      },
      async (exchange, { query: { credential } }) => {
        const all = await exchange.clusters()
        await Promise.any((credential ? [await servedWith(all, credential)] : all).map(requireServable)).catch(
          (error: AggregateError) => {
            throw error.errors[0]
          },
        )
        return { status: 'ok' }
      },
    ),

    openRoute(
      {
        ...page,
        id: 'getOpenApi',
        path: '/openapi.yaml',
        summary: 'Get this document',
        answers: { 200: { description: 'OpenAPI 3.1.', text: ['application/yaml'] } },
      },
      async () => text((await describe()).yaml, 'application/yaml'),
    ),

    openRoute(
      {
        ...page,
        id: 'getDocs',
        path: '/docs',
        summary: 'Read this document as a page',
        answers: { 200: { description: 'A page with no scripts.', text: ['text/html'] } },
      },
      async () =>
        text((await describe()).html, 'text/html', 200, {
          'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'",
        }),
    ),
  ]
}
