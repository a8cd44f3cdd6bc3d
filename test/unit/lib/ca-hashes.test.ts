import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { caCertHashes } from '../../../src/lib/certificates.ts'
import { certificatesIn } from '../../../src/lib/given-files.ts'

const vector = (name: string) => readFileSync(`test/vectors/${name}`, 'utf8')

test.each(Object.entries(JSON.parse(vector('vectors.json')).kubeadmCaCertHashes))(
  "%s has kubeadm's hashes, however its lines end",
  (name, hashes) => {
    const pem = vector(name)
    for (const text of [pem, pem.trimEnd(), pem.replaceAll('\n', '\r\n'), `subject=CN=kubernetes\n${pem}`])
      expect(caCertHashes(text)).toEqual(hashes)
  },
)

test('no certificate, or a damaged one, gives no hash, and never the hash of nothing', () => {
  const damaged = vector('ca-single.pem').replace(/\n.*\n/, '\n')
  for (const text of ['', vector('kubelet-client.csr'), damaged, vector('ca-chain.pem') + damaged])
    expect(caCertHashes(text)).toEqual([])
})

test("a stray character in one certificate of an admin's file fails it whole, and one that is commented out does not", () => {
  const [single, chain] = [vector('ca-single.pem'), vector('ca-chain.pem')]
  const read = (text: string) => certificatesIn(Buffer.from(text, 'latin1'), 'ca.pem', '--ca')
  for (const damaged of [
    single.replace(/\n.{10}/, '$&é'),
    single.replace('BEGIN ', 'BEGIN\u00A0'),
    single.slice(0, 200),
  ])
    for (const text of [chain + damaged, `${damaged}\n${chain}`]) expect(() => read(text)).toThrow('a damaged one')
  expect(read(`${single.replace(/^/gm, '# ')}Autorité\n${chain}`)).toEqual(read(chain))
  // An earlier release may have stored such a bundle in a grant.
  expect(caCertHashes(chain + single.slice(0, 200))).toEqual(caCertHashes(chain))
})
