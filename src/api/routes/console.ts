import * as z from 'zod'
import { offerOf, redeemCode } from '../../auth/sign-in.ts'
import type { Cluster } from '../../cluster/cluster.ts'
import { readSettings } from '../../cluster/settings.ts'
import { Problem } from '../../lib/problems.ts'
import { ssoOf } from '../../model/sso.ts'
import type { Exchange } from '../exchange.ts'
import { openRoute, type Route } from '../route.ts'

const tag = 'Console'
const FAULTS = ['not_found', 'service_misconfigured', 'cluster_unavailable'] as const
const signIn = { tag, path: '/console/sign-in', problems: [...FAULTS, 'issuer_unavailable' as const] }

const cluster = z
  .string()
  .max(253)
  .default('default')
  .meta({ description: "A context in the service's kubeconfig.", example: 'default' })

const SignIn = z
  .object({
    issuer: z.string().optional().describe('Absent unless single sign-on is set up.'),
    authorizationUrl: z
      .string()
      .optional()
      .describe('Add `redirect_uri`, `state`, `nonce` and a PKCE challenge, and send the browser there.'),
    fallbackScope: z.string().optional().describe('The `scope` to try next, if the issuer answers `invalid_scope`.'),
    promptAfterSignOut: z.string().optional().describe('The `prompt` that makes the issuer ask who is signing in.'),
  })
  .meta({ id: 'SignIn' })
export type SignIn = z.infer<typeof SignIn>

async function settingsIfOn(one: Cluster) {
  const settings = await readSettings(one)
  if (settings.console !== 'off') return settings
  throw new Problem(
    'not_found',
    'The console is turned off. Use "kubejoin console", or turn it on with: kubejoin install --console on',
  )
}

async function signInTo(exchange: Exchange, name: string) {
  const ctx = exchange.contextFor(await exchange.cluster(name), 'anonymous')
  return { ctx, sso: ssoOf(await settingsIfOn(ctx.cluster)) }
}

/** `routes` gives all routes, from which the page makes its client. */
export const consoleRoutes = (routes: () => Route[]) => [
  openRoute(
    {
      id: 'getConsole',
      method: 'get',
      path: '/console',
      tag,
      summary: 'Open the web console',
      quiet: true,
      answers: { 200: { description: 'The page. It holds no data of any cluster.', text: ['text/html'] } },
      problems: [...FAULTS],
    },
    async (exchange) => {
      if (!exchange.trustCaller)
        await Promise.any((await exchange.clusters()).map(settingsIfOn)).catch((error: AggregateError) => {
          throw error.errors[0]
        })
      return (await import('../console-page.ts')).consolePage(routes(), exchange.trustCaller)
    },
  ),

  openRoute(
    {
      ...signIn,
      id: 'getSignIn',
      method: 'get',
      summary: 'Find out where people sign in',
      quiet: true,
      query: z.strictObject({ cluster }),
      answers: { 200: { description: "The admins' issuer.", schema: SignIn, example: {} } },
    },
    async (exchange, { query }): Promise<SignIn> => {
      const { ctx, sso } = await signInTo(exchange, query.cluster)
      return sso ? { issuer: sso.adminIssuer, ...(await offerOf(ctx, sso)) } : {}
    },
  ),

  openRoute(
    {
      ...signIn,
      id: 'finishSignIn',
      method: 'post',
      summary: 'Trade an authorization code for an ID token',
      description: 'The service asks the issuer, so that the page calls no other origin. It keeps nothing.',
      body: {
        schema: z.strictObject({
          cluster,
          code: z.string().min(1).max(8192),
          codeVerifier: z.string().regex(/^[-\w.~]{43,128}$/, 'must be a PKCE verifier'),
          redirectUri: z.string().max(2048),
        }),
        example: { code: 'c0de', codeVerifier: 'v'.repeat(43), redirectUri: 'https://join.example.com/console' },
      },
      answers: {
        200: {
          description: 'The tokens.',
          schema: z.object({
            idToken: z.string(),
            bearer: z
              .string()
              .describe('For the admin routes: the ID token, and an access token if claims are read with one.'),
          }),
          example: { idToken: 'eyJ...', bearer: 'eyJ...' },
        },
      },
      problems: [...signIn.problems, 'unauthenticated', 'too_many_requests'],
    },
    async (exchange, { body }) => {
      const { ctx, sso } = await signInTo(exchange, body.cluster)
      if (sso) return redeemCode(ctx, sso, body)
      throw new Problem(
        'not_found',
        'Single sign-on is not set up. Run: kubejoin install --admin-issuer URL --admin-audience ID',
      )
    },
  ),
]
