// What some providers do differently, as Koa middleware around oidc-provider. It is written from their documentation.
import { createHash } from 'node:crypto'
import { decodeJwt } from 'jose'

function refuse(http, error_description: string) {
  http.status = 400
  http.body = { error: 'invalid_request', error_description }
}

const entra = (wantsOrigin: boolean) => () => async (http, next) => {
  if (http.path === '/token' && Boolean(http.get('origin')) !== wantsOrigin)
    return refuse(
      http,
      wantsOrigin
        ? 'AADSTS9002327: a single-page application redeems its code from another origin'
        : 'AADSTS9002326: only a single-page application may redeem its code from another origin',
    )
  await next()
  if (http.path.endsWith('/openid-configuration')) http.body.cloud_instance_name = 'microsoftonline.com'
}

export const HABITS = {
  'Entra ID, single-page': entra(true),
  'Entra ID, web or desktop': entra(false),
  /** An ID token that comes with an access token is thin. */
  Okta: (issuer) => async (http, next) => {
    await next()
    if (http.path !== '/token' || http.status !== 200) return
    const at_hash = createHash('sha256').update(http.body.access_token).digest().subarray(0, 16).toString('base64url')
    const thin = { ...decodeJwt(http.body.id_token), at_hash, groups: undefined, email_verified: undefined }
    http.body.id_token = await issuer.token(thin)
  },
  /** The realm has a scope `groups`, and the client has a mapper in its place. */
  Keycloak: (issuer) => async (http, next) => {
    const { scope, redirect_uri, state } = http.query
    if (http.path === '/auth' && scope.includes('groups'))
      return http.redirect(`${redirect_uri}?${new URLSearchParams({ error: 'invalid_scope', state })}`)
    await next()
    if (http.path === '/token' && http.status === 200)
      http.body.id_token = await issuer.token(decodeJwt(http.body.id_token))
  },
}
