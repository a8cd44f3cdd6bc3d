import { X509Certificate } from 'node:crypto'
import { connect } from 'node:tls'
import { expect, onTestFinished, test, vi } from 'vitest'
import { parseCertificates } from '../../../src/lib/certificates.ts'
import { DAY } from '../../../src/lib/time.ts'
import { portsOf } from '../../../src/runtimes/node/other-ports.ts'
import { ownCertificates } from '../../../src/runtimes/node/own-certificates.ts'
import { listen } from '../../../src/runtimes/node/server.ts'
import { createCa, issueCertificate, readServiceCa } from '../../../src/runtimes/node/service-ca.ts'

/** Just the two objects that certificates are made from. */
async function cluster(name, url) {
  const ca = await createCa()
  const self = {
    name,
    ca: ca.cert,
    settings: { url, urlCA: 'service' },
    secret: { 'tls.crt': btoa(ca.cert), 'tls.key': btoa(ca.key) },
    down: false,
    now: Date.now,
    cache: { clear() {} },
    configMaps: () => ({ get: async () => ({ data: self.settings }) }),
    secrets: {
      get: async () => (self.down ? Promise.reject(new Error('down')) : { data: self.secret }),
    },
  }
  return self
}

async function serve(clusters, options = {}) {
  const warn = vi.fn()
  const source = ownCertificates({ clusters: async () => clusters, warn, ...options })
  const listener = await listen({ host: '127.0.0.1', port: 0 }, async () => new Response(), await source())
  onTestFinished(() => listener.close(0))
  const handshake = (servername, { ca }) =>
    new Promise<X509Certificate>((done, fail) => {
      const socket = connect({ host: '127.0.0.1', port: listener.port, servername, ca }, () => {
        done(new X509Certificate(socket.getPeerCertificate().raw))
        socket.destroy()
      }).on('error', fail)
    })
  return { warn, handshake, check: async () => listener.setCertificates(await source()) }
}

test('a running listener gets a new certificate after ten days, or when its address changes', async () => {
  const a = await cluster('a', 'https://127.0.0.1')
  let now = Date.now() - 10 * DAY
  const { handshake, check } = await serve([a], { now: () => now, names: ['old.test'] })
  const first = await handshake(undefined, a)
  now += 9 * DAY
  await check()
  expect((await handshake('old.test', a)).serialNumber).toBe(first.serialNumber)

  now += DAY
  await check()
  expect(Date.parse((await handshake(undefined, a)).validTo) - Date.parse(first.validTo)).toBe(10 * DAY)

  await expect(handshake('new.test', a)).rejects.toThrow('does not match')
  a.settings.url = 'https://new.test'
  await check()
  expect((await handshake('new.test', a)).subjectAltName).toContain('new.test')
})

test("each cluster's name gets a certificate from its own CA, through that cluster's outage too", async () => {
  const [a, b] = [await cluster('a', 'https://a.test'), await cluster('b', 'https://b.test')]
  a.down = true
  const { handshake, check, warn } = await serve([a, b])
  await handshake('b.test', b)
  ;[a.down, b.down] = [false, true]
  await check()
  await Promise.all([handshake('a.test', a), handshake('b.test', b)])
  await expect(handshake('b.test', a)).rejects.toThrow(/certificate/)
  expect(warn).not.toHaveBeenCalled()
})

test('clusters at one address are told to share a CA', async () => {
  const [a, b] = [await cluster('a', 'https://127.0.0.1'), await cluster('b', 'https://127.0.0.1')]
  const { check, warn } = await serve([a, b])
  b.settings.urlCA = a.ca
  await check()
  expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringMatching(/"b" will not trust.*--url-ca FILE.*"a"/))
})

test('the certificate covers earlier addresses, and one at which something else ends TLS raises no warning', async () => {
  const a = await cluster('a', 'https://new.test')
  a.settings.earlierUrls = JSON.stringify([{ url: 'https://old.test', urlCA: 'service' }, { url: 'https://cdn.test' }])
  const { handshake, warn } = await serve([a])
  await Promise.all([handshake('old.test', a), handshake('new.test', a)])
  expect(warn).not.toHaveBeenCalled()
})

test('either CA is enough until the overlap ends, and then only the new one', async () => {
  const [a, old] = [await cluster('a', 'https://a.test'), await createCa()]
  const until = Date.now() + DAY
  const earlier = { 'earlier.crt': old.cert, 'earlier.key': old.key, 'earlier.until': new Date(until).toISOString() }
  for (const [name, text] of Object.entries(earlier)) a.secret[name] = btoa(text)
  const { handshake, check } = await serve([a])
  for (const name of ['a.test', undefined]) for (const ca of [old.cert, a.ca]) await handshake(name, { ca })

  const [, cross] = parseCertificates((await issueCertificate(await readServiceCa(a), ['a.test'])).cert)
  expect(Date.parse(cross.x509.validTo)).toBeLessThanOrEqual(until + DAY)

  a.now = () => until
  await check()
  await handshake('a.test', a)
  await expect(handshake('a.test', { ca: old.cert })).rejects.toThrow(/certificate/)
})

test("an instance listens on the earlier ports of its own host, and on no other host's", () => {
  const urls = ['https://a.test:9443', 'https://a.test', 'https://b.test:7443']
  expect(portsOf(urls.map((url) => ({ url })))).toEqual([9443, 443])
})
