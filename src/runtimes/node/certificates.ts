import { createPrivateKey } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { createSecureContext, type SecureContext } from 'node:tls'
import { parseCertificates } from '../../lib/certificates.ts'
import { Problem } from '../../lib/problems.ts'
import { decodeText } from '../../lib/saved-text.ts'
import type { KeyPair } from './service-ca.ts'

/** What a listener presents: a certificate for each DNS name that has its own, and one for everything else. */
export interface Certificates {
  fallback: KeyPair
  byName: Map<string, SecureContext>
}

/** Gives the same object for as long as nothing has changed. */
export type CertificateSource = () => Promise<Certificates>

export interface CertificateFiles {
  cert: string
  key: string
}

export function certificatesInFiles(files: CertificateFiles): CertificateSource {
  let last: Certificates | undefined
  const read = (flag: string, path: string) =>
    readFile(path).then(
      (bytes) => decodeText(bytes, `${flag} ${path}`),
      (error) => {
        throw new Problem(
          'invalid_request',
          `Cannot read ${flag} ${path} (${error.code}). Check the path and its permissions.`,
        )
      },
    )
  return async () => {
    const [cert, key] = await Promise.all([read('--tls-cert', files.cert), read('--tls-key', files.key)])
    if (last?.fallback.cert === cert && last.fallback.key === key) return last
    if (!isPair({ cert, key }))
      throw new Problem(
        'invalid_request',
        `${files.cert} and ${files.key} are not a certificate and its key. Give both in PEM form, the server's certificate first and the key unencrypted.`,
      )
    last = { fallback: { cert, key }, byName: new Map() }
    return last
  }
}

function isPair(pair: KeyPair): boolean {
  try {
    createSecureContext(pair)
    // OpenSSL itself takes a key of another type without complaint, and then fails every handshake.
    return Boolean(parseCertificates(pair.cert)[0]?.x509.checkPrivateKey(createPrivateKey(pair.key)))
  } catch {
    return false
  }
}

export const expiryOf = ({ fallback }: Certificates) =>
  Date.parse(parseCertificates(fallback.cert)[0]?.x509.validTo ?? '')
