// A real OpenID provider (oidc-provider) on loopback, with one client that must use PKCE.
import { once } from 'node:events'
import { createServer as createHttpServer } from 'node:http'
import { createServer as createHttpsServer } from 'node:https'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import Provider from 'oidc-provider'
import { HABITS } from './issuer-habits.ts'

export const ADA = { sub: 'u-1815', email: 'ada@example.com', email_verified: true, groups: ['platform'] }

export async function startIssuer({
  clientId = 'kubejoin-console',
  redirectUri = 'http://127.0.0.1/console',
  tls,
  secret,
  like,
}: any = {}) {
  const server = (tls ? createHttpsServer(tls) : createHttpServer()).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const url = `http${tls ? 's' : ''}://127.0.0.1:${(server.address() as any).port}`
  const { privateKey } = await generateKeyPair('RS256', { extractable: true })
  const provider = new Provider(url, {
    jwks: { keys: [{ ...(await exportJWK(privateKey)), kid: 'k1' }] },
    clients: [
      {
        client_id: clientId,
        client_secret: secret,
        token_endpoint_auth_method: secret ? 'client_secret_basic' : 'none',
        redirect_uris: [redirectUri].flat(),
      },
    ],
    pkce: { required: () => true },
    claims: { email: ['email', 'email_verified'], groups: ['groups'] },
    conformIdTokenClaims: false,
    clientBasedCORS: () => Boolean(like?.startsWith('Entra')),
    findAccount: (_, accountId) => ({ accountId, claims: () => ADA }),
    // Its own sign-in page loads a font from the Internet.
    features: { devInteractions: { enabled: false } },
    cookies: { keys: ['only for tests'] },
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600 },
  })

  const self = {
    url,
    clientId,
    requests: [] as string[],
    isDown: false,
    /** Whether the person at the browser is let in. */
    admits: true,
    /** An ID token such as the provider issues, with any claim changed. */
    token: (claims = {}, key = privateKey) =>
      new SignJWT({ iss: url, aud: clientId, exp: Math.floor(Date.now() / 1000) + 3600, ...ADA, ...claims })
        .setProtectedHeader({ alg: 'RS256', kid: 'k1' })
        .sign(key),
    stop() {
      server.closeAllConnections()
      server.close()
    },
  }

  if (like) provider.use(HABITS[like](self))

  async function signIn(request, response) {
    if (!self.admits) return provider.interactionFinished(request, response, { error: 'access_denied' })
    const grant = new provider.Grant({ accountId: ADA.sub, clientId })
    grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope)
    const result = { login: { accountId: ADA.sub }, consent: { grantId: await grant.save() } }
    return provider.interactionFinished(request, response, result)
  }

  const answer = provider.callback()
  server.on('request', (request, response) => {
    self.requests.push(request.url)
    if (self.isDown) response.writeHead(503).end()
    else (request.url.startsWith('/interaction/') ? signIn : answer)(request, response)
  })
  return self
}
