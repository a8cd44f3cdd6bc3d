// Who a token of the admins' OIDC issuer stands for. What that user may do is still the cluster's decision.
import { decodeProtectedHeader, errors, type JWTPayload } from 'jose'
import type { User } from '../cluster/access.ts'
import type { Context } from '../cluster/context.ts'
import { isProblem, Problem } from '../lib/problems.ts'
import { oneLine } from '../lib/text.ts'
import { isSystemName, NO_PREFIX, type Sso } from '../model/sso.ts'
import { claimAt, verifySigned } from '../proofs/jwt.ts'
import { keysOf } from './issuer.ts'
import { splitBearer, withUserInfo } from './user-info.ts'

const refused = (detail: string) => new Problem('unauthenticated', detail)

function explain(error: unknown): string {
  if (error instanceof errors.JWTExpired) return 'The token has expired. Sign in again.'
  if (error instanceof errors.JWTClaimValidationFailed)
    return `The token's ${error.claim} claim is missing or not valid now. Check the issuer's clock, and sign in again.`
  return "The token is not signed with any of the issuer's public keys. Sign in again, and use the ID token."
}

async function verifiedClaims(ctx: Context, sso: Sso, token: string): Promise<JWTPayload> {
  try {
    const keys = await keysOf(ctx, sso, decodeProtectedHeader(token).kid)
    return await verifySigned(ctx, token, keys, { issuer: sso.adminIssuer, audience: sso.adminAudience })
  } catch (error) {
    throw isProblem(error) ? error : refused(explain(error))
  }
}

const isName = (value: unknown): value is string =>
  typeof value === 'string' && value !== '' && value.length <= 512 && oneLine(value) === value

const prefixed = (prefix: string, name: string) => (prefix === NO_PREFIX ? name : prefix + name)

/** Whatever the prefixes, no claim makes its holder one of the cluster's own users, or puts it in one of their groups. */
export function withoutSystemNames(user: User): User {
  if (isSystemName(user.username))
    throw refused(`An OIDC token cannot stand for ${user.username}. Sign in under a name of your own.`)
  return { ...user, groups: user.groups?.filter((group) => !isSystemName(group)) }
}

/** Some issuers let anyone give any address, and do not say so. Cognito writes `email_verified` as text. */
function refuseUnverified(email: string, verified: unknown): void {
  if (verified === true || verified === 'true') return
  const stable =
    "name people by a stable claim, such as sub or Entra ID's oid, with: kubejoin install --admin-user-claim sub"
  throw refused(
    verified === undefined || verified === null
      ? `The token has no email_verified claim, so anyone may have given ${email} as their address. Have the issuer add that claim, or ${stable}`
      : `The issuer has not verified ${email}. Verify that address there and sign in again, or ${stable}`,
  )
}

/** Entra ID does this above 200 groups. */
const TOO_MANY_GROUPS =
  'The issuer left their groups out of the token, because they are too many. Have it send only the groups that are assigned to the application.'

export async function ssoUser(ctx: Context, sso: Sso, bearer: string): Promise<User> {
  const { idToken, accessToken } = splitBearer(bearer)
  const verified = await verifiedClaims(ctx, sso, idToken)
  const claims = accessToken ? await withUserInfo(ctx, sso, idToken, accessToken) : verified
  const name = claimAt(claims, sso.adminUserClaim)
  if (!isName(name))
    throw refused(
      `The token has no name in its ${sso.adminUserClaim} claim. Have the issuer add one, or choose another claim with: kubejoin install --admin-user-claim NAME`,
    )
  if (sso.adminUserClaim === 'email') refuseUnverified(name, claims.email_verified)
  const groups = [claimAt(claims, sso.adminGroupsClaim)].flat().filter(isName)
  return withoutSystemNames({
    username: prefixed(sso.adminUserPrefix, name),
    groups: groups.map((group) => prefixed(sso.adminGroupsPrefix, group)),
    caveat: claimAt(claims, `/_claim_names/${sso.adminGroupsClaim}`) ? TOO_MANY_GROUPS : undefined,
  })
}
