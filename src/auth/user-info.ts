// Okta leaves groups and email_verified out of an ID token, and gives them at its userinfo endpoint. The bearer is then
// the ID token, a "~" and the access token that came with it, so that the service still keeps no session.
import { createHash } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { decodeJwt, decodeProtectedHeader, type JWTPayload } from 'jose'
import type { Context } from '../cluster/context.ts'
import { sha256Hex } from '../lib/certificates.ts'
import { isProblem, Problem } from '../lib/problems.ts'
import type { Sso } from '../model/sso.ts'
import { claimAt } from '../proofs/jwt.ts'
import { askProvider } from '../proofs/provider.ts'
import { blameSetting, discover } from './issuer.ts'

export function splitBearer(bearer: string): { idToken: string; accessToken?: string } {
  const [idToken = '', ...rest] = bearer.split('~')
  return { idToken, accessToken: rest.join('~') || undefined }
}

/** Another client's access token for the same person could give other groups, so only the one that `at_hash` names counts. */
function belongsTo(idToken: string, accessToken: string): boolean {
  const bits = /^[RPE]S(256|384)$/.exec(decodeProtectedHeader(idToken).alg ?? '')?.[1] ?? '512'
  const digest = createHash(`sha${bits}`).update(accessToken).digest()
  return decodeJwt(idToken).at_hash === digest.subarray(0, digest.length / 2).toString('base64url')
}

const refused = (cause: string) => new Problem('unauthenticated', `${cause}. Sign in again.`)

/** An ID token's claims, with those that it lacks added from the userinfo endpoint. The caller verifies the ID token. */
export async function withUserInfo(ctx: Context, sso: Sso, idToken: string, accessToken: string): Promise<JWTPayload> {
  const { userinfo_endpoint: url } = await discover(ctx, sso)
  if (!url || !belongsTo(idToken, accessToken)) throw refused('The access token did not come with this ID token')
  const ask = () => askProvider(ctx, url, { authorization: `Bearer ${accessToken}` }).catch(blameSetting)
  const { status, body } = await ctx.cluster.cache.get(`userinfo/${sha256Hex(accessToken)}`, ask)
  const claims = decodeJwt(idToken)
  const { email_verified, ...info } = (body ?? {}) as JWTPayload
  if (!info.sub || info.sub !== claims.sub)
    throw refused(`The issuer does not say whose access token this is (HTTP ${status})`)
  // The flag is about the address beside it, and the person may have changed that since the ID token was made.
  const isSameAddress = info.email === (claims.email ?? info.email)
  return { ...info, ...(isSameAddress && email_verified !== undefined && { email_verified }), ...claims }
}

/** The bearer for a fresh sign-in. It has the access token only if the userinfo endpoint adds a claim that is read. */
export async function bearerFor(ctx: Context, sso: Sso, idToken: string, accessToken?: string): Promise<string> {
  const names = [
    sso.adminUserClaim,
    sso.adminGroupsClaim,
    ...(sso.adminUserClaim === 'email' ? ['email_verified'] : []),
  ]
  const read = (claims: JWTPayload) => names.map((name) => claimAt(claims, name))
  try {
    const own = read(decodeJwt(idToken))
    if (!accessToken || !own.includes(undefined)) return idToken
    const all = read(await withUserInfo(ctx, sso, idToken, accessToken))
    return isDeepStrictEqual(own, all) ? idToken : `${idToken}~${accessToken}`
  } catch (error) {
    // An outage must not sign someone in without their groups. Otherwise the ID token is all that this issuer gives.
    if (isProblem(error, 'issuer_unavailable')) throw error
    return idToken
  }
}
