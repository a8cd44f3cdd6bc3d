// Calls to the OIDC issuer of admins. Every URL comes from the settings or from the issuer, and none from a caller.
import * as z from 'zod'
import type { Context } from '../cluster/context.ts'
import { isProblem, Problem } from '../lib/problems.ts'
import type { Sso } from '../model/sso.ts'
import { fetchKeys, type Keys } from '../proofs/key-sets.ts'
import { askProvider } from '../proofs/provider.ts'
import { fetchedUrl } from '../proofs/rules.ts'

const Discovery = z.object({
  issuer: z.string(),
  jwks_uri: fetchedUrl,
  authorization_endpoint: fetchedUrl.optional().catch(undefined),
  token_endpoint: fetchedUrl.optional().catch(undefined),
  scopes_supported: z.array(z.string()).optional().catch(undefined),
})
type Discovery = z.infer<typeof Discovery>

const TokenAnswer = z.object({ id_token: z.string(), error: z.string(), error_description: z.string() }).partial()

const USUAL_SCOPES = ['email', 'profile']

const wrongIssuer = (fault: string) =>
  new Problem('service_misconfigured', `${fault}. Correct the issuer with: kubejoin install --admin-issuer URL`)

/** For `.catch`. The error's message advises changing a grant, which is wrong here, so only its cause is kept. */
function blameSetting(error: unknown): never {
  throw isProblem(error, 'service_misconfigured') ? wrongIssuer(String(error.cause)) : error
}

async function fetchDiscovery(ctx: Context, issuer: string): Promise<Discovery> {
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`
  const { status, body } = await askProvider(ctx, url).catch(blameSetting)
  const found = Discovery.safeParse(body).data
  if (!found) throw wrongIssuer(`${url} answered HTTP ${status}, with no discovery document that has an https jwks_uri`)
  if (found.issuer !== issuer)
    throw wrongIssuer(`The issuer at ${issuer} calls itself ${JSON.stringify(found.issuer.slice(0, 200))}`)
  return found
}

const lastFound = new WeakMap<object, Discovery>()

/** Failures are cached too, so that junk tokens cannot flood the issuer. During an outage, its last answer is used. */
export async function discover(ctx: Context, { adminIssuer }: Sso): Promise<Discovery> {
  const found = await ctx.cluster.cache.get(`issuer/${adminIssuer}`, () =>
    fetchDiscovery(ctx, adminIssuer).catch((error) => {
      if (!isProblem(error)) throw error
      const last = lastFound.get(ctx.cluster)
      return last?.issuer === adminIssuer ? last : error
    }),
  )
  if (found instanceof Problem) throw found
  lastFound.set(ctx.cluster, found)
  return found
}

export const keysOf = async (ctx: Context, sso: Sso, keyId: string | undefined): Promise<Keys> =>
  fetchKeys(ctx, (await discover(ctx, sso)).jwks_uri, keyId).catch(blameSetting)

/** Where a browser begins the authorization code flow. Undefined for an issuer that signs no people in. */
export async function authorizationUrl(ctx: Context, sso: Sso): Promise<string | undefined> {
  const { authorization_endpoint, token_endpoint, scopes_supported = USUAL_SCOPES } = await discover(ctx, sso)
  if (!authorization_endpoint || !token_endpoint) return undefined
  const scopes =
    sso.adminScopes?.split(/[ ,]+/) ?? [...USUAL_SCOPES, 'groups'].filter((one) => scopes_supported.includes(one))
  const url = new URL(authorization_endpoint)
  url.searchParams.set('response_type', 'code')
  url.searchParams.set('client_id', sso.adminAudience)
  url.searchParams.set('scope', [...new Set(['openid', ...scopes])].join(' '))
  return url.href
}

export interface Authorization {
  code: string
  codeVerifier: string
  redirectUri: string
}

/** Trades a code for its ID token, as a public client. The token is checked when it is used, like any other. */
export async function redeemCode(ctx: Context, sso: Sso, { code, codeVerifier, redirectUri }: Authorization) {
  const { token_endpoint } = await discover(ctx, sso)
  if (!token_endpoint) throw wrongIssuer(`${sso.adminIssuer} has no https token_endpoint`)
  const form = new URLSearchParams({
    grant_type: 'authorization_code',
    client_id: sso.adminAudience,
    code,
    code_verifier: codeVerifier,
    redirect_uri: redirectUri,
  })
  const { status, body } = await askProvider(ctx, token_endpoint, {}, form).catch(blameSetting)
  const { id_token, error, error_description } = TokenAnswer.safeParse(body).data ?? {}
  if (status === 200 && id_token) return id_token
  const said = [error, error_description].filter(Boolean).join(': ').replaceAll(code, '[redacted]').slice(0, 300)
  throw new Problem(
    'unauthenticated',
    `The issuer gave no ID token (${said || `HTTP ${status}`}). Sign in again. If that does not help, check that ${sso.adminAudience} is a public client there, with no secret.`,
  )
}
