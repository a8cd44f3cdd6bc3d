import 'reflect-metadata'
import { randomBytes } from 'node:crypto'
import { X509CertificateGenerator } from '@peculiar/x509'

export const ACCOUNT = '012345678901'

/** Signs identity documents as a region does: RSA of 1024 bits and SHA-256, over the document's bytes. */
export async function newRegion(region = 'eu-west-1') {
  const rsa = {
    name: 'RSASSA-PKCS1-v1_5',
    hash: 'SHA-256',
    modulusLength: 1024,
    publicExponent: Uint8Array.of(1, 0, 1),
  }
  const keys = await crypto.subtle.generateKey(rsa, true, ['sign', 'verify'])
  const certificate = await X509CertificateGenerator.createSelfSigned({ name: 'O=Mock', keys, signingAlgorithm: rsa })
  return {
    certificate: certificate.toString('pem'),
    async launch(changes = {}) {
      const fields = {
        accountId: ACCOUNT,
        availabilityZone: `${region}a`,
        billingProducts: null,
        imageId: 'ami-0123456789abcdef0',
        instanceId: `i-0${randomBytes(8).toString('hex')}`,
        pendingTime: `${new Date().toISOString().slice(0, 19)}Z`,
        privateIp: '10.0.1.7',
        region,
        version: '2017-09-30',
        ...changes,
      }
      // Spaced as AWS spaces it, so that serialising it again would break the signature.
      const document = JSON.stringify(fields, null, 2).replaceAll('": ', '" : ')
      const signature = Buffer.from(await crypto.subtle.sign(rsa, keys.privateKey, Buffer.from(document))).toString(
        'base64',
      )
      return { id: fields.instanceId, document, signature, proof: `${btoa(document)}.${signature}` }
    },
  }
}
