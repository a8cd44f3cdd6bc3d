// Files that a flag names. The command reads them from its disk, and the console sends them along.
import { X509Certificate } from 'node:crypto'
import { hasBrokenBlock, parseCertificates } from './certificates.ts'
import { Problem } from './problems.ts'
import { decodeText } from './saved-text.ts'

/** Throws a Problem if the file cannot be read, or has more than `limit` bytes. */
export type ReadFile = (path: string, limit?: number) => Promise<Buffer>

export const nameOfFile = (path: string) => (path === '-' ? 'standard input' : path)

/** The certificates in a PEM or DER file, as PEM. A key beside them is left behind. */
export function certificatesIn(bytes: Buffer, path: string, flag: string): string {
  try {
    if (!bytes.includes('-----BEGIN')) return new X509Certificate(bytes).toString()
  } catch {}
  const text = decodeText(bytes, `${flag}: ${path} is no certificate in DER. It`)
  const found = parseCertificates(text)
  if (found.length > 0 && !hasBrokenBlock(text)) return found.map(({ pem }) => pem).join('')
  throw new Problem(
    'invalid_request',
    `${flag}: ${path} holds no certificate, or a damaged one. Give the CA's, in PEM.`,
  )
}
