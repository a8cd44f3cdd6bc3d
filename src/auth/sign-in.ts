// The service's part in the console's authorization code flow. It keeps nothing between the two steps.
import * as z from 'zod'
import type { Context } from '../cluster/context.ts'
import { ifAllowed } from '../kube/reads.ts'
import { Problem } from '../lib/problems.ts'
import { NAMESPACE, SSO_SECRET } from '../model/names.ts'
import type { Sso } from '../model/sso.ts'
import { askProvider } from '../proofs/provider.ts'
import { blameSetting, type Discovery, discover, wrongIssuer } from './issuer.ts'
import { bearerFor } from './user-info.ts'

const USUAL_SCOPES = ['email', 'profile']
const SECRET_ENTRY = 'clientSecret'
const SECRET_PLACE = `"${SECRET_ENTRY}" in Secret ${NAMESPACE}/${SSO_SECRET}`

/** Entra ID's code for an `Origin` header from a registration that is not a "Single-page application". */
const ENTRA_REFUSES_ORIGIN = 'AADSTS9002326'

/** Where a browser begins. Empty for an issuer that signs no people in. */
export async function offerOf(ctx: Context, sso: Sso) {
  const { authorization_endpoint, token_endpoint, scopes_supported = USUAL_SCOPES } = await discover(ctx, sso)
  if (!authorization_endpoint || !token_endpoint) return {}
  const scopeOf = (scopes: string[]) => [...new Set(['openid', ...scopes])].join(' ')
  const usual = USUAL_SCOPES.filter((one) => scopes_supported.includes(one))
  const guessesGroups = !sso.adminScopes && scopes_supported.includes('groups')
  const url = new URL(authorization_endpoint)
  url.searchParams.set('response_type', 'code')
  url.searchParams.set('client_id', sso.adminAudience)
  url.searchParams.set(
    'scope',
    scopeOf(sso.adminScopes?.split(/[ ,]+/) ?? (guessesGroups ? [...usual, 'groups'] : usual)),
  )
  return {
    authorizationUrl: url.href,
    // Keycloak lists the scopes of the whole realm, and refuses one that this client lacks.
    fallbackScope: guessesGroups ? scopeOf(usual) : undefined,
    // Google does not offer the standard value.
    promptAfterSignOut: url.hostname === 'accounts.google.com' ? 'select_account' : 'login',
  }
}

async function readClientSecret({ cluster }: Context): Promise<string | undefined> {
  const secret = await ifAllowed(cluster.secrets.get(SSO_SECRET))
  if (!secret) return undefined
  // `trim` also takes off the byte-order mark and the newline that editors add.
  const text = Buffer.from(secret.data?.[SECRET_ENTRY] ?? '', 'base64')
    .toString()
    .trim()
  if (/^[ -~]+$/.test(text)) return text
  throw new Problem(
    'service_misconfigured',
    `Put the client's secret, as one line of ASCII, under ${SECRET_PLACE}, or delete that Secret.`,
  )
}

export interface Authorization {
  code: string
  codeVerifier: string
  redirectUri: string
}

interface Client {
  headers?: Record<string, string>
  fields?: Record<string, string>
}

/** How the client shows who it is, at the token endpoint. */
function clientOf(issuer: Discovery, client_id: string, secret: string | undefined, redirectUri: string): Client {
  if (secret) {
    const methods = issuer.token_endpoint_auth_methods_supported ?? []
    if (methods.includes('client_secret_post') && !methods.includes('client_secret_basic'))
      return { fields: { client_id, client_secret: secret } }
    return {
      headers: { authorization: `Basic ${btoa([client_id, secret].map(encodeURIComponent).join(':'))}` },
      fields: { client_id },
    }
  }
  // Entra ID redeems a single-page application's code only with this header. Other issuers would want a CORS setting for it.
  const isEntra = issuer.cloud_instance_name !== undefined && URL.canParse(redirectUri)
  return { headers: isEntra ? { origin: new URL(redirectUri).origin } : undefined, fields: { client_id } }
}

const TokenAnswer = z
  .object({ id_token: z.string(), access_token: z.string(), error: z.string(), error_description: z.string() })
  .partial()

/** Trades a code for an ID token, which is checked when it is used, like any other. */
export async function redeemCode(ctx: Context, sso: Sso, { code, codeVerifier, redirectUri }: Authorization) {
  const [issuer, secret] = await Promise.all([discover(ctx, sso), readClientSecret(ctx)])
  const { token_endpoint } = issuer
  if (!token_endpoint) throw wrongIssuer(`${sso.adminIssuer} has no https token_endpoint`)
  const grant = { grant_type: 'authorization_code', code, code_verifier: codeVerifier, redirect_uri: redirectUri }
  const ask = async ({ headers, fields }: Client) => {
    const form = new URLSearchParams({ ...grant, ...fields })
    const { status, body } = await askProvider(ctx, token_endpoint, headers, form).catch(blameSetting)
    return { status, ...TokenAnswer.safeParse(body).data }
  }
  const client = clientOf(issuer, sso.adminAudience, secret, redirectUri)
  let answer = await ask(client)
  if (client.headers?.origin && answer.error_description?.includes(ENTRA_REFUSES_ORIGIN))
    answer = await ask({ fields: client.fields })

  const { status, id_token, access_token, error, error_description } = answer
  if (status === 200 && id_token)
    return { idToken: id_token, bearer: await bearerFor(ctx, sso, id_token, access_token) }
  const said = [code, ...(secret ? [secret, encodeURIComponent(secret)] : [])]
    .reduce(
      (text, hidden) => text.replaceAll(hidden, '[redacted]'),
      [error, error_description].filter(Boolean).join(': '),
    )
    .slice(0, 300)
  const fix = secret
    ? `check that ${SECRET_PLACE} is the current secret of ${sso.adminAudience}`
    : `and ${sso.adminAudience} has a client secret, put that under ${SECRET_PLACE}`
  throw new Problem(
    'unauthenticated',
    `The issuer gave no ID token (${said || `HTTP ${status}`}). Sign in again. If that does not help, ${fix}.`,
  )
}
