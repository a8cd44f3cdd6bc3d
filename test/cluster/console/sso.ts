// Steps that the tests of signing in share.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { succeeded } from '../../lab/index.ts'

const NAMESPACE = '/api/v1/namespaces/kubejoin'

export const button = (scope, name: string | RegExp) => scope.getByRole('button', { name }).first()

/** The console's URL at a port of its own, as a function's URL would be, which hands each request to `serve`. */
export async function frontFor(serve: (path: string, init: object) => Promise<Response>): Promise<string> {
  const server = createServer(async (request, response) => {
    const { host, connection, 'content-length': length, 'accept-encoding': encoding, ...headers } = request.headers
    const init = { method: request.method, headers, body: (await text(request)) || undefined }
    const answer = await serve(request.url, init).catch(() => new Response(null, { status: 502 }))
    // `fetch` has already decoded the body.
    const kept = [...answer.headers].filter(([name]) => !/^(content-(encoding|length)|transfer-encoding)$/.test(name))
    response.writeHead(answer.status, kept.flat()).end(await answer.bytes())
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return `http://127.0.0.1:${(server.address() as any).port}/console`
}

export async function setUpSso(plane, adminIssuer: string, adminAudience: string, clientSecret?: string) {
  await succeeded(plane.api('PATCH', `${NAMESPACE}/configmaps/kubejoin`, { data: { adminIssuer, adminAudience } }))
  await plane.api('DELETE', `${NAMESPACE}/secrets/kubejoin-sso`)
  const secret = { metadata: { name: 'kubejoin-sso' }, stringData: { clientSecret } }
  if (clientSecret) await succeeded(plane.api('POST', `${NAMESPACE}/secrets`, secret))
}

/** Gives who the service takes the person for, and the page's bearer. `atIssuer` fills in the issuer's own pages. */
export async function signIn(page, atIssuer = async () => {}) {
  const answered = page.waitForResponse(/\/whoami/)
  await button(page, /^Sign in with/).click()
  await atIssuer()
  const response = await answered
  const caller = await response.json()
  await button(page, 'Sign out').waitFor()
  return { caller, bearer: response.request().headers().authorization.replace('Bearer ', '') }
}
