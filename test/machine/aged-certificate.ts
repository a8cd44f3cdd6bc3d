import 'reflect-metadata'
import { createPrivateKey } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { X509Certificate, X509CertificateGenerator } from '@peculiar/x509'

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }
const DAY = 86_400_000

/** A kubelet's certificate file as it will be after a year: the same key and name, signed by the lab's CA, with `daysLeft`. */
export async function ageCertificate(file: string, pki: string, daysLeft = 1): Promise<string> {
  const [certificate, key] = file.split(/(?<=-----END CERTIFICATE-----\n)/)
  const own = new X509Certificate(certificate)
  const caKey = createPrivateKey(readFileSync(join(pki, 'ca.key'))).export({ type: 'pkcs8', format: 'der' })
  const aged = await X509CertificateGenerator.create({
    subject: own.subjectName,
    issuer: own.issuerName,
    publicKey: own.publicKey,
    extensions: own.extensions,
    notBefore: new Date(Date.now() - 364 * DAY),
    notAfter: new Date(Date.now() + daysLeft * DAY),
    signingAlgorithm: ALGORITHM,
    signingKey: await crypto.subtle.importKey('pkcs8', caKey, ALGORITHM, false, ['sign']),
  })
  return `${aged.toString('pem')}\n${key}`
}
