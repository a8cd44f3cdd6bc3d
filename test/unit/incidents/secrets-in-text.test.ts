import { readFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import { describe, expect, test } from 'vitest'
import { signPass } from '../../../src/auth/passes.ts'
import { newSigningKey } from '../../../src/cluster/state.ts'
import { GrantSpec } from '../../../src/distributions/grant-spec.ts'
import { findSecrets } from '../../../src/incidents/secrets-in-text.ts'
import { renderUserData } from '../../../src/userdata/formats/table.ts'

const key = newSigningKey(0)
const pass = await signPass(
  { id: '9c41f2a07be3d865', keyId: key.kid, clusterId: 'c'.repeat(32), grant: 'workers', grantUid: 'u' },
  key,
)
const ca = readFileSync(new URL('../../vectors/ca-single.pem', import.meta.url), 'utf8')
const stub = `#!/bin/sh\nKJ_PASS=${pass}\nKJ_URL=https://join.example.com\nKJ_URL_CA='${ca}'\n`

const base64 = (data) => Buffer.from(data).toString('base64')
const folded = (text, indent = '') => text.replace(/.{76}/g, `$&\r\n${indent}`)
const find = (data) => findSecrets(Buffer.from(data))

// As the gzip command writes it, with the file's name in the header.
function namedGzip(text) {
  const plain = gzipSync(text)
  plain[3] = 8
  return Buffer.concat([plain.subarray(0, 10), Buffer.from('user-data\0'), plain.subarray(10)])
}

test.each([
  ['plain text', stub],
  ['text that a mail program folded', folded(stub)],
  ['UTF-16 with a byte-order mark', Buffer.from(`\ufeff${stub}`, 'utf16le')],
  ['base64', base64(stub)],
  ['base64 saved as UTF-16', Buffer.from(`\ufeff${base64(stub)}`, 'utf16le')],
  ['gzip', gzipSync(stub)],
  ['gzip with a file name', namedGzip(stub)],
  ['gzip without its end', gzipSync(stub).subarray(0, -8)],
  ['gzip in base64, twice', base64(base64(gzipSync(stub)))],
  ['a MIME part', `Content-Transfer-Encoding: base64\r\n\r\n${folded(base64(stub))}\r\n--boundary--`],
  [
    'an indented YAML block before another key',
    `content: !!binary |\n  ${folded(base64(gzipSync(stub)), '  ')}\npath: /x`,
  ],
  [
    'JSON that escapes slashes and newlines',
    JSON.stringify({ UserData: folded(base64(gzipSync(stub))) }).replaceAll('/', '\\/'),
  ],
  ['a data URL', `data:,${encodeURIComponent(stub)}`],
  ['base64 in a query', `?UserData=${encodeURIComponent(base64(gzipSync(stub)))}&x=1`],
])('a pass is found, with its address and CA, in %s', (_, data) => {
  expect(find(data)).toEqual({
    passes: [pass],
    destinations: [{ pass, url: 'https://join.example.com', ca }],
    tokens: [],
  })
})

describe.each([
  ['a private CA', { url: 'https://[2001:db8::1]:8443', urlCA: ca }],
  ['public trust', { url: 'https://join.example.com/a~b' }],
])('with %s', (_, address) => {
  const rendered = async (format: string) => {
    const made = {
      pass,
      ...address,
      grantName: 'workers',
      spec: GrantSpec.parse({ expiresAt: '2030-01-01T00:00:00Z' }),
    }
    return (await renderUserData(format, made, { imageTrustsCa: true }, undefined)).userData
  }

  test.each(['curl', 'sh', 'cloud-config', 'mime', 'maas', 'ignition'])(
    'the address and CA of %s are read',
    async (format) => {
      for (const text of [await rendered(format), JSON.stringify({ userData: await rendered(format) })])
        expect(find(text).destinations).toEqual([{ pass, url: address.url, ca: address.urlCA ?? '' }])
    },
  )

  test.each(['include', 'nocloud'])('%s has an address, and leaves the CA to the image', async (format) => {
    expect(find(await rendered(format)).destinations).toEqual([{ pass, url: address.url }])
  })
})

test.each(['v1', 'v2'])('the address and CA are read from all that release %s rendered', (release) => {
  const { userData } = JSON.parse(readFileSync(new URL(`../../fixtures/${release}.json`, import.meta.url), 'utf8'))
  for (const [path, text] of Object.entries(userData).filter(([path]) => !path.endsWith('=pass')))
    expect(find(JSON.stringify(text)).destinations, path).toMatchObject([
      { url: 'https://192.0.2.1:8443', ca: expect.stringContaining('BEGIN CERTIFICATE') },
    ])
})

test('a bootstrap token is found whole, and other text gives nothing', () => {
  const text = 'kubeadm join --token abcdef.0123456789abcdef\nK10ab::k3stok.0123456789abcdef'
  expect(find(base64(text))).toEqual({
    passes: [],
    destinations: [],
    tokens: ['abcdef.0123456789abcdef', 'k3stok.0123456789abcdef'],
  })
  expect(find(`${base64('{"alg":"RS256"}')}.e30.x host.abcdef.0123456789abcdef`)).toEqual({
    passes: [],
    destinations: [],
    tokens: [],
  })
  expect(find('')).toEqual({ passes: [], destinations: [], tokens: [] })
})

test('input that unpacks without end is refused, and a long run of one letter is got through', () => {
  expect(() => find(gzipSync(Buffer.alloc(20 * 1024 * 1024)))).toThrow('unpacks to more than 16 MiB')
  expect(find(`${'V'.repeat(2 * 1024 * 1024)};${stub}`).passes).toEqual([pass])
  expect(find(`${'\\'.repeat(1024 * 1024)};${stub}`).passes).toEqual([pass])
})
