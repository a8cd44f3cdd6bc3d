// Signing in to the console at a real Dex, which keeps a session of its own.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { button, frontFor, setUpSso, signIn } from '../../cluster/console/sso.ts'
import { useRig } from '../../cluster/rig.ts'
import { useBrowser } from '../../lab/browser.ts'
import { freePort, startDaemon, waitFor } from '../../lab/index.ts'
import { ifAtHand } from '../programs.ts'
import needs from './dex.needs.ts'

const dex = await ifAtHand(needs)
/** bcrypt of "password". */
const hash = '$2a$10$2b2cU8CPhOTaGrs1HRQuAueS7JTT5ZHsHSzYiFPm1leZck7Mc8T4W'
const person = (name: string, groups: string[]) => ({
  email: `${name}@example.com`,
  hash,
  username: name,
  userID: name,
  groups,
})

describe.skipIf(!dex)('at Dex', () => {
  const rig = useRig()
  const open = useBrowser()

  async function startDex(client: object) {
    const address = `127.0.0.1:${await freePort()}`
    const config = {
      issuer: `http://${address}/dex`,
      storage: { type: 'memory' },
      web: { http: address },
      oauth2: { skipApprovalScreen: true },
      sessions: { rememberMeCheckedByDefault: true },
      staticClients: [{ id: 'kubejoin', name: 'kubejoin', ...client }],
      enablePasswordDB: true,
      staticPasswords: [person('ada', ['platform']), person('bo', ['sales'])],
    }
    const file = join(rig.plane.dir, 'dex.json')
    writeFileSync(file, JSON.stringify(config))
    const daemon = startDaemon(dex, ['serve', file], { log: `${file}.log`, env: { DEX_SESSIONS_ENABLED: 'true' } })
    onTestFinished(daemon.stop)
    await waitFor('Dex', async () => (await fetch(`${config.issuer}/keys`)).ok, { guard: daemon.assertRunning })
    return config.issuer
  }

  test.each([
    ['a public client', undefined],
    ['a client with a secret', 'a s3cret+/:%~'],
  ])('through %s, one person signs in and out, and then another', async (_, secret) => {
    const service = rig.instance()
    const url = await frontFor((path, init) => service.app.fetch(new Request(`http://127.0.0.1${path}`, init)))
    await setUpSso(rig.plane, await startDex({ redirectURIs: [url], secret, public: !secret }), 'kubejoin', secret)
    const page = await open(url)
    const as = (name: string) => async () => {
      await page.locator('#login').fill(`${name}@example.com`)
      await page.locator('#password').fill('password')
      await page.locator('#submit-login').click()
    }
    const ada = { username: 'oidc:ada@example.com', groups: ['oidc:platform'] }
    expect((await signIn(page, as('ada'))).caller).toMatchObject(ada)
    await page.reload()
    expect((await signIn(page)).caller).toMatchObject(ada)

    await button(page, 'Sign out').click()
    expect((await signIn(page, as('bo'))).caller).toMatchObject({
      username: 'oidc:bo@example.com',
      groups: ['oidc:sales'],
    })
  })
})
