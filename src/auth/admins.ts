import { decodeJwt, type JWTPayload } from 'jose'
import { isAllowed, reviewToken, type User } from '../cluster/access.ts'
import type { Cluster } from '../cluster/cluster.ts'
import type { Context } from '../cluster/context.ts'
import { readSettings } from '../cluster/settings.ts'
import { Problem } from '../lib/problems.ts'
import { ADMIN_AUDIENCE, GROUP, NAMESPACE } from '../model/names.ts'
import { type Sso, ssoOf } from '../model/sso.ts'
import { shown } from '../proofs/kind.ts'
import { ssoUser, withoutSystemNames } from './sso.ts'
import { splitBearer } from './user-info.ts'

const unauthenticated = (cause: string) =>
  new Problem(
    'unauthenticated',
    `${cause}. Get one with: kubectl -n ${NAMESPACE} create token kubejoin-admin --audience ${ADMIN_AUDIENCE}`,
  )

/** A bearer token, with its unverified claims. They decide only whether the issuer or the cluster verifies it. */
export interface AdminToken {
  text: string
  issuer?: string
  audiences: unknown[]
  ofServiceAccount: boolean
}

const NOT_FOR_US = `This is not a Kubernetes token with audience ${ADMIN_AUDIENCE}`

function claimsIn(text: string): JWTPayload {
  try {
    return decodeJwt(splitBearer(text).idToken)
  } catch {
    throw unauthenticated(NOT_FOR_US)
  }
}

/** Refuses what cannot be an admin token, so that junk and passes cost no call to the cluster. */
export function screenAdminToken(text: string | undefined): AdminToken {
  if (!text) throw unauthenticated('This route needs an admin token as bearer')
  const { iss, aud, sub } = claimsIn(text)
  const audiences = [aud].flat()
  const issuer = typeof iss === 'string' ? iss : undefined
  if (!issuer && !audiences.includes(ADMIN_AUDIENCE)) throw unauthenticated(NOT_FOR_US)
  return { text, issuer, audiences, ofServiceAccount: String(sub).startsWith('system:serviceaccount:') }
}

async function clusterUser(cluster: Cluster, token: AdminToken): Promise<User> {
  const user = await reviewToken(cluster, token.text, ADMIN_AUDIENCE)
  if (user) return user
  // The API server's OIDC authenticator fails any review that names an audience other than the API server's own. It
  // does verify the token, and so the audience that the token itself names.
  const person = token.ofServiceAccount ? undefined : await reviewToken(cluster, token.text)
  if (person) return withoutSystemNames(person)
  throw unauthenticated("The token has expired, or is not one of this cluster's")
}

function notForUs({ issuer, audiences, ofServiceAccount }: AdminToken, sso: Sso | undefined): Problem {
  if (ofServiceAccount) return unauthenticated(NOT_FOR_US)
  const fix = sso
    ? `Use an ID token from ${sso.adminIssuer} for ${sso.adminAudience}.`
    : 'To accept such tokens, run: kubejoin install --admin-issuer URL --admin-audience ID'
  return new Problem('unauthenticated', `This token is from ${shown(issuer)}, for ${shown(audiences)}. ${fix}`)
}

/** The user behind a token of the admins' issuer, or behind one for kubejoin that the cluster itself accepts. */
export async function authenticateAdmin(ctx: Context, token: AdminToken): Promise<User> {
  const { cluster } = ctx
  // A ServiceAccount's token works even while the settings are broken.
  const sso = token.ofServiceAccount ? undefined : ssoOf(await readSettings(cluster))
  if (sso && token.issuer === sso.adminIssuer && token.audiences.includes(sso.adminAudience))
    return ssoUser(ctx, sso, token.text)
  if (token.audiences.includes(ADMIN_AUDIENCE)) return clusterUser(cluster, token)
  throw notForUs(token, sso)
}

/** Whether the cluster authorises even a user that has no groups and no bindings, as MicroK8s does by default. */
export const allowsEveryone = (cluster: Cluster): Promise<boolean> =>
  cluster.cache.get('allows-everyone', () =>
    isAllowed(
      cluster,
      { username: 'kubejoin:nobody' },
      { verb: 'create', group: GROUP, resource: 'joingrants', namespace: NAMESPACE },
    ),
  )

export async function requireRbac(cluster: Cluster): Promise<void> {
  if (await allowsEveryone(cluster))
    throw new Problem(
      'unsupported_cluster',
      'The remote admin API is off, because this cluster allows everything to everyone. Turn on RBAC (microk8s enable rbac), or use the command line with a kubeconfig.',
    )
}
