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
  userinfo_endpoint: fetchedUrl.optional().catch(undefined),
  token_endpoint_auth_methods_supported: z.array(z.string()).optional().catch(undefined),
  /** Only Entra ID has this, in each of its clouds. */
  cloud_instance_name: z.string().optional().catch(undefined),
  scopes_supported: z.array(z.string()).optional().catch(undefined),
})
export type Discovery = z.infer<typeof Discovery>

export const wrongIssuer = (fault: string) =>
  new Problem('service_misconfigured', `${fault}. Correct the issuer with: kubejoin install --admin-issuer URL`)

/** For `.catch`. The error's message advises changing a grant, which is wrong here, so only its cause is kept. */
export function blameSetting(error: unknown): never {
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
