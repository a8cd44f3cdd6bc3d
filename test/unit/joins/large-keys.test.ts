import { createHash, randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import { parseRequest } from '../../../src/lib/csr.ts'

function der(tag: number, ...parts: Uint8Array[]): Buffer {
  const body = Buffer.concat(parts)
  const { length } = body
  return Buffer.concat([Buffer.from(length < 128 ? [tag, length] : [tag, 0x82, length >> 8, length & 255]), body])
}

const oid = (hex: string) => der(6, Buffer.from(hex, 'hex'))
const bits = (bytes: number) => der(3, Buffer.from([0]), randomBytes(bytes))
const named = (type: string, value: string) => der(0x31, der(0x30, oid(type), der(12, Buffer.from(value))))

test('a request with the algorithm and sizes of ML-DSA-87 is read', () => {
  const algorithm = der(0x30, oid('608648016503040313'))
  const key = der(0x30, algorithm, bits(2592))
  const subject = der(0x30, named('55040a', 'system:nodes'), named('550403', 'system:node:w1'))
  const request = der(0x30, der(0x30, der(2, Buffer.from([0])), subject, key, der(0xa0)), algorithm, bits(4627))
  const lines = request.toString('base64').replace(/.{1,64}/g, '$&\n')

  expect(
    parseRequest(btoa(`-----BEGIN CERTIFICATE REQUEST-----\n${lines}-----END CERTIFICATE REQUEST-----\n`)),
  ).toMatchObject({
    subject: ['CN=system:node:w1', 'O=system:nodes'],
    key: createHash('sha256').update(key).digest('hex'),
  })
})
