import { X509Certificate } from 'node:crypto'
import { expect, test } from 'vitest'
import { tpmKeyOf, whyUncertified } from '../../../src/proofs/tpm-certificate.ts'
import { newTpmMaker, softwareTpm } from '../../platforms/tpm.ts'

const { spki } = softwareTpm()
const maker = await newTpmMaker()
const rom = await newTpmMaker('ROM', maker)
const kernel = await newTpmMaker('Kernel', rom)
const judge = (certificate, ...chain: Buffer[]) =>
  whyUncertified({ tpmKey: tpmKeyOf(spki), certificate, chain: Buffer.concat(chain) }, [maker.pem], Date.now())

test("a chip's own issuers lead to the grant's CA in any order, with padding between them", async () => {
  const certificate = await kernel.certify(spki)
  expect(judge(certificate, kernel.der, rom.der)).toBeUndefined()
  expect(judge(certificate, rom.der, Buffer.alloc(9, 0xff), kernel.der, Buffer.alloc(9))).toBeUndefined()
})

test("a certificate from the maker's server counts in PEM too", async () => {
  expect(judge(Buffer.from(new X509Certificate(await maker.certify(spki)).toString()))).toBeUndefined()
})

test('each refusal says why', async () => {
  expect(judge(Buffer.alloc(0))).toContain('holds no endorsement certificate')
  expect(judge(await maker.certify(softwareTpm().spki))).toContain('for another key')
  expect(judge(await kernel.certify(spki), kernel.der)).toContain('leads only to "CN=ROM"')
})

test('an issuer that is no CA, or that only has the right name, vouches for nothing', async () => {
  const [leaf, namesake] = [await newTpmMaker('Leaf', maker, false), await newTpmMaker()]
  expect(judge(await leaf.certify(spki), leaf.der)).toContain('leads only to')
  expect(judge(await namesake.certify(spki), namesake.der, namesake.der)).toContain('leads only to')
})
