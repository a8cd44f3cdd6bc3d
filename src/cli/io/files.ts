import { createReadStream } from 'node:fs'
import { getSystemErrorMap } from 'node:util'
import { certificatesIn, nameOfFile } from '../../lib/given-files.ts'
import { messageOf, Problem } from '../../lib/problems.ts'
import { decodeText } from '../../lib/saved-text.ts'
import { readUpTo } from '../../lib/streams.ts'

export const MIB = 1024 * 1024

export { nameOfFile }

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

export const readCertificates = async (path: string, flag: string) => certificatesIn(await readBytes(path), path, flag)
