import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { GrantSpec } from '../../../src/distributions/grant-spec.ts'
import { renderRefusal } from '../../../src/machine/refusal.ts'
import { renderUserData, stubChanges } from '../../../src/userdata/formats/table.ts'

const spec = (fields = {}) => GrantSpec.parse({ expiresAt: '2030-01-01T00:00:00Z', ...fields })
const urlCA = readFileSync(new URL('../../vectors/ca-single.pem', import.meta.url), 'utf8')
const proxy = { url: 'http://user:p%40ss@proxy.example.com:3128', noProxy: ['.example.com'] }
const stub = {
  pass: `eyJ${'a'.repeat(400)}`,
  url: 'https://join.example.com',
  urlCA,
  grantName: 'a',
  spec: spec({ proxy }),
}
const render = async (format: string, changes = {}) =>
  (await renderUserData(format, { ...stub, ...changes }, {}, undefined)).userData

describe.each(['pass', 'curl', 'sh', 'cloud-config', 'mime'])('the %s format', (format) => {
  test('fits in 12 KB with a CA, and holds nothing that a template would expand', async () => {
    const userData = await render(format, { urlCA: `{{ a comment }}\r\n${urlCA.replaceAll('\n', '\r\n')}` })
    expect(userData).toContain(stub.pass)
    expect(Buffer.byteLength(userData)).toBeLessThan(12_000)
    expect(userData).not.toMatch(/\$\{|%\{|\{\{|\{%|\{#|\r/)
  })

  test('does not change with the rest of the grant', async () => {
    const edited = spec({
      proxy,
      expiresAt: '2040-01-01T00:00:00Z',
      waitFor: '1h',
      labels: { a: 'b' },
      preJoin: ['true'],
    })
    expect(await render(format, { spec: edited })).toBe(await render(format))
    expect(stubChanges(stub.spec, edited)).toBe(false)
  })
})

test.each([undefined, { url: proxy.url }, { ...proxy, url: 'http://other.example.com' }])(
  'a change of proxy to %j is known to change the stub',
  async (other) => {
    expect(await render('sh', { spec: spec({ proxy: other }) })).not.toBe(await render('sh'))
    expect(stubChanges(stub.spec, spec({ proxy: other }))).toBe(true)
  },
)

test("cloud-config carries the sh stub, and leaves runcmd to the user's own lines", async () => {
  const config = parse(`${await render('cloud-config')}runcmd: [own]\n`, { version: '1.1' })
  expect(config.write_files).toMatchObject([{ permissions: '0700', content: await render('sh') }])
  expect(config.runcmd).toEqual(['own'])
})

test('the curl line is one string when pasted into YAML without quotes', async () => {
  const line = await render('curl')
  expect(parse(`runcmd:\n  - ${line}`, { version: '1.1' })).toEqual({ runcmd: [line.trim()] })
})

test.each(['nope', 'constructor'])('format %s is refused with the choices', async (format) => {
  await expect(render(format)).rejects.toThrow(/Choose one of pass, curl, sh, cloud-config/)
})

test.each([
  ['cluster_unavailable', false, 'passing'],
  ['cluster_frozen', false, 'passing'],
  ['grant_full', true, 'final'],
  ['grant_revoked', false, 'final'],
])('a refusal with %s (final: %s) tells the stub that it is %s', (code, final, kind) => {
  expect(renderRefusal(code, 'why', final)).toContain(`{ # kubejoin refusal, ${kind}\n`)
})
