import { gzipSync } from 'node:zlib'
import { Command } from 'commander'
import { build } from 'esbuild'
import { expect, test } from 'vitest'
import { createApp } from '../../../src/api/app.ts'
import { grantForm } from '../../../src/api/grant-form.ts'
import { ROUTES } from '../../../src/api/routes/index.ts'
import { addGrantFlags } from '../../../src/cli/grant-flags.ts'

const app = createApp({ clusters: async () => [], trustCaller: true, log() {} })
const get = () => app.fetch(new Request('http://127.0.0.1/console'))

test('the whole console is one document of under 100 KiB gzipped', async () => {
  const page = await (await get()).text()
  expect(gzipSync(page).length).toBeLessThan(100 * 1024)
  expect(page).not.toMatch(/<script src|<link rel="stylesheet"|@import|url\(http/)
})

test('its policy allows no other origin, no inline code but its own, and no frame around it', async () => {
  const policy = (await get()).headers.get('content-security-policy').replace(/'sha256-[\w+/=]+'/g, 'HASH')
  expect(policy.split('; ')).toEqual(
    expect.arrayContaining([
      "default-src 'none'",
      'script-src HASH',
      'style-src HASH',
      "connect-src 'self'",
      "frame-ancestors 'none'",
      "require-trusted-types-for 'script'",
    ]),
  )
  expect(policy).not.toMatch(/unsafe|\*|https?:/)
})

/** The admin operations that the page does not call, and why. */
const LEFT_OUT = {
  getUserData: 'renderUserData does the same, and takes options',
  planRevocation: 'each revocation is previewed by its own dry run',
}

test('the console calls every admin operation, apart from those that another stands in for', async () => {
  const { outputFiles } = await build({ entryPoints: ['src/console/page/main.tsx'], bundle: true, write: false })
  const called = new Set([...outputFiles[0].text.matchAll(/\bapi\d*\.(\w+)/g)].map(([, id]) => id))
  const forAdmins = ROUTES.filter(({ caller }) => caller === 'admin' || typeof caller === 'object')
  expect(forAdmins.flatMap(({ id }) => (called.has(id) ? [] : id)).sort()).toEqual(Object.keys(LEFT_OUT))
})

test("the grant's form has a control for each of the command's flags, under a label of its own", () => {
  const controls = grantForm().flatMap(({ fields }) => fields.flatMap(({ flags }) => flags))
  const options = addGrantFlags(new Command()).options.map((option) => option.attributeName())
  expect([...controls.map(({ attribute }) => attribute), 'unset']).toEqual(options)
  expect(new Set(controls.map(({ label }) => label)).size).toBe(controls.length)
})
