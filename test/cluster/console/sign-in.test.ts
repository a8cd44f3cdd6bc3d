// Signing in with Chromium: at issuers with the habits of the big providers, and through each runtime.
import { decodeJwt } from 'jose'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { useBrowser } from '../../lab/browser.ts'
import { succeeded } from '../../lab/index.ts'
import { startIssuer } from '../../lab/issuer.ts'
import { useRig } from '../rig.ts'
import { byName, deploy } from '../runtimes/deploy.ts'
import { button, frontFor, setUpSso, signIn } from './sso.ts'

const rig = useRig({ certSANs: ['localhost'] })
const open = useBrowser()
const SECRET = 'GOCSPX-s3cr+t/~x'

beforeAll(() =>
  rig.plane.kubectl(['-n', 'kubejoin', 'create', 'rolebinding', 'p', '--role=kubejoin-admin', '--group=oidc:platform']),
)

/** The sign-in page of a new instance. `stored` is what the admin saved as the client's secret. */
async function arriveAt(issuerOptions = {}, stored?: string, serve?) {
  const service = rig.instance()
  const url = await frontFor(serve ?? ((path, init) => service.app.fetch(new Request(`http://127.0.0.1${path}`, init))))
  const issuer = await startIssuer({ redirectUri: url, ...issuerOptions })
  onTestFinished(issuer.stop)
  await setUpSso(rig.plane, issuer.url, issuer.clientId, stored)
  return { page: await open(url), issuer, service }
}

const AS_ADA = { username: 'oidc:ada@example.com', groups: ['oidc:platform'] }

test.each([
  ['a client with a secret, as at Google', { secret: SECRET }, `\ufeff${SECRET}\r\n`],
  ["Entra ID's single-page registration", { like: 'Entra ID, single-page' }],
  ["Entra ID's web registration", { like: 'Entra ID, web or desktop', secret: SECRET }, SECRET],
  ["Entra ID's desktop registration", { like: 'Entra ID, web or desktop' }],
  ["Okta's thin ID token", { like: 'Okta' }],
  ['a Keycloak client that lacks a scope of its realm', { like: 'Keycloak' }],
])('a person gets in with their groups through %s', async (_, options, stored?) => {
  const { page, service } = await arriveAt(options, stored)
  expect((await signIn(page)).caller).toMatchObject(AS_ADA)
  expect(JSON.stringify([service.log, page.requested])).not.toContain('GOCSPX')
})

test.each([
  [undefined, /has a client secret, put that under "clientSecret" in Secret kubejoin\/kubejoin-sso/],
  ['outdated', /kubejoin-sso is the current secret of kubejoin-console/],
  ['\n', /one line of ASCII/],
])('with %j stored for a client that has a secret, the page names the fix', async (stored, fix) => {
  const { page } = await arriveAt({ secret: SECRET }, stored)
  await button(page, /^Sign in with/).click()
  await page.getByText(fix).waitFor()
})

test("claims from the userinfo endpoint count only with the ID token's own access token, and its own address", async () => {
  const { page, issuer, service } = await arriveAt({ like: 'Okta' })
  const [idToken, accessToken] = (await signIn(page)).bearer.split('~')
  await page.reload()
  const [, another] = (await signIn(page)).bearer.split('~')
  const { at_hash } = decodeJwt(idToken)
  const thin = (claims) => issuer.token({ at_hash, groups: undefined, email_verified: undefined, ...claims })
  const as = async (token) => {
    const { body } = await service.api('GET', '/v1/clusters/default/whoami', undefined, { token })
    return body.detail ?? body.groups
  }
  expect(await as(`${await thin({})}~${accessToken}`)).toEqual(['oidc:platform'])
  expect(await as(`${idToken}~${another}`)).toContain('did not come with this ID token')
  expect(await as(`${await thin({ sub: 'u-2' })}~${accessToken}`)).toContain('whose access token')
  expect(await as(`${await thin({ email: 'root@example.com' })}~${accessToken}`)).toContain('no email_verified')
})

test('after a sign-out the issuer asks who it is, in any tab, and after a reload it does not', async () => {
  const { page, issuer } = await arriveAt()
  const asked = () => issuer.requests.filter((path) => path.startsWith('/interaction/')).length
  await signIn(page)
  await page.reload()
  await signIn(page)
  expect(asked()).toBe(1)

  await button(page, 'Sign out').click()
  const other = await page.context().newPage()
  await other.goto(page.url())
  await signIn(other)
  await other.reload()
  await signIn(other)
  expect(asked()).toBe(2)
})

test.each(['Workers', 'Lambda'])('through %s, a person signs in and freezes all joins', async (runtime) => {
  const deployed = await deploy(
    runtime,
    { KUBEJOIN_KUBECONFIG: rig.serviceKubeconfig(byName(rig.plane)) },
    rig.plane.ca,
  )
  onTestFinished(deployed.stop)
  onTestFinished(() => rig.service.admin('POST', '/thaw', {}))
  const { page } = await arriveAt({ secret: SECRET }, SECRET, deployed.fetch)
  await signIn(page)

  await button(page, /^Freeze/).click()
  const dialog = page.getByRole('dialog')
  for (const field of await dialog.getByRole('textbox').all()) await field.fill('a drill')
  await button(dialog, /^Freeze/).click()
  const frozenBy = async () => (await succeeded(rig.service.admin('GET', ''))).frozen?.by
  await expect.poll(frozenBy).toBe(AS_ADA.username)
})
