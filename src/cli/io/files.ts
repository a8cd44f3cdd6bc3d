import { X509Certificate } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { getSystemErrorMap } from 'node:util'
import { parseCertificates } from '../../lib/certificates.ts'
import { messageOf, Problem } from '../../lib/problems.ts'
import { decodeText } from '../../lib/saved-text.ts'
import { readUpTo } from '../../lib/streams.ts'

export const MIB = 1024 * 1024

export const nameOfFile = (path: string) => (path === '-' ? 'standard input' : path)

export const causeOfFileError = (error: NodeJS.ErrnoException) =>
  getSystemErrorMap().get(error.errno ?? 0)?.[1] ?? messageOf(error)

/** A file, or standard input for `-`. Reading stops at the limit, so that an endless one is refused too. */
export async function readBytes(path: string, limit = MIB): Promise<Buffer> {
  const stream = path === '-' ? process.stdin : createReadStream(path)
  const { bytes, tooLarge } = await readUpTo(stream, limit).catch((error: NodeJS.ErrnoException) => {
    const cause = causeOfFileError(error)
    throw new Problem('invalid_request', `Cannot read ${nameOfFile(path)} (${cause}). Name a file that you can read.`)
  })
  if (!tooLarge) return bytes
  throw new Problem('too_large', `${nameOfFile(path)} is larger than ${limit / 1024} KiB. Give a smaller file.`)
}

export const readText = async (path: string, limit?: number) =>
  decodeText(await readBytes(path, limit), nameOfFile(path))

/** The certificates in a PEM or DER file, as PEM. A key beside them is left behind. */
export async function readCertificates(path: string, flag: string): Promise<string> {
  const bytes = await readBytes(path)
  try {
    if (!bytes.includes('-----BEGIN')) return new X509Certificate(bytes).toString()
  } catch {}
  const found = parseCertificates(decodeText(bytes, `${flag}: ${path} is no certificate in DER. It`))
  if (found.length > 0) return found.map(({ pem }) => pem).join('')
  throw new Problem(
    'invalid_request',
    `${flag}: ${path} holds no certificate, or a damaged one. Give the CA's, in PEM.`,
  )
}
