// A backup is one JSON document, in ASCII, with one object on each line. Its checksum is of the values and not of the
// bytes, so a file that an editor, Windows or sops has saved in another way is the same backup.
import { createHash } from 'node:crypto'
import * as z from 'zod'
import { stateIn } from '../cluster/state.ts'
import type { Secret } from '../kube/objects.ts'
import { Act } from '../lib/fields.ts'
import { describeIssues, Problem } from '../lib/problems.ts'
import { decodeText } from '../lib/saved-text.ts'
import { parseJson } from '../lib/text.ts'
import { SETTINGS_CONFIG_MAP, STATE_SECRET } from '../model/names.ts'
import { type Contents, named, PARTS } from './contents.ts'

const FORMAT = 'kubejoin-backup'
const VERSION = 1

export const MAX_BACKUP_BYTES = 256 * 1024 * 1024

export interface Backup extends Contents {
  /** The version of kubejoin that made it. */
  release: string
  made: Act
  /** The hashes of the cluster's CAs tell the same cluster from another. */
  cluster: { context: string; caCertHashes: string[] }
  /** With `--with-secrets`: the Secrets that grants refer to. */
  grantSecrets: Secret[]
}

const Objects = z.array(z.object({ metadata: z.object({ name: z.string(), uid: z.string() }) }))
const Head = z.object({ format: z.literal(FORMAT), version: z.int().positive(), release: z.string() })
const Body = z.object({
  made: Act,
  cluster: z.object({ context: z.string(), caCertHashes: z.array(z.string()).min(1) }),
  ...Object.fromEntries([...PARTS, 'grantSecrets'].map((key) => [key, Objects])),
})

const byKey = ([a]: [string, unknown], [b]: [string, unknown]) => (a < b ? -1 : 1)
const inKeyOrder = (_: string, value: unknown) =>
  value && typeof value === 'object' && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(byKey))
    : value

function checksumOf(document: object): string {
  const hash = createHash('sha256')
  for (const [key, value] of Object.entries(document).sort(byKey))
    for (const item of [key, ...[value].flat()]) hash.update(`${JSON.stringify(item, inKeyOrder)}\n`)
  return hash.digest('hex')
}

const inAscii = (value: unknown) =>
  JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)

export function formatBackup({ release, made, cluster, ...parts }: Backup): string {
  const document = { format: FORMAT, version: VERSION, release, made, cluster, ...parts }
  const members = Object.entries({ ...document, sha256: checksumOf(document) }).map(
    ([key, value]) => `"${key}": ${Array.isArray(value) ? `[\n${value.map(inAscii).join(',\n')}\n]` : inAscii(value)}`,
  )
  const text = `{\n${members.join(',\n')}\n}\n`
  if (text.length <= MAX_BACKUP_BYTES) return text
  throw new Problem(
    'too_large',
    `The backup would be larger than the ${MAX_BACKUP_BYTES / 1024 ** 2} MiB that a restore reads. Delete the inventories that are no longer used.`,
  )
}

/** How the files of age, armoured PGP and sops begin, and those of gzip, zstd and zip. */
const ENCRYPTED = /^(age-encryption\.org|-----BEGIN (AGE|PGP))|^\s*\{\s*"\w+": ?"ENC\[/
const PACKED = ['1f8b', '28b52ffd', '504b0304']

function whyWrapped(bytes: Buffer): string | undefined {
  if (ENCRYPTED.test(bytes.toString('latin1', 0, 64)))
    return 'is encrypted. Decrypt it, and pipe that to: kubejoin restore --file -'
  return PACKED.some((mark) => bytes.toString('hex', 0, 4).startsWith(mark)) ? 'is compressed. Unpack it' : undefined
}

function whyUnreadable(text: string): string {
  if (!text.trim()) return 'is empty. Give the file that kubejoin backup wrote'
  if (text.includes(FORMAT) || `{\n"format": "${FORMAT}"`.startsWith(text))
    return 'is cut short or damaged. Use another copy of it, or an earlier backup'
  return 'is not a kubejoin backup. Give the file that kubejoin backup wrote, unpacked and decrypted'
}

const numbersOf = (release: string) => release.split(/[-+]/, 1).join()
const isNewer = (release: string, than: string) =>
  numbersOf(release).localeCompare(numbersOf(than), 'en', { numeric: true }) > 0

/** Reads and checks a whole backup. `source` names the file, and `ourRelease` is this program's version. */
export function parseBackup(bytes: Buffer, source: string, ourRelease: string): Backup {
  const refusal = (cause: string) => new Problem('invalid_request', `${source} ${cause}. Nothing was changed.`)
  const wrapped = whyWrapped(bytes)
  if (wrapped) throw refusal(wrapped)
  const text = decodeText(bytes, source)
  const parsed = parseJson(text)
  const head = Head.safeParse(parsed).data
  if (!head) throw refusal(whyUnreadable(text))
  // A newer release's grant may have a check that this one would drop without a word.
  if (head.version > VERSION || isNewer(head.release, ourRelease))
    throw refusal(
      `is from a newer kubejoin (${head.release.slice(0, 32)}, format ${head.version}) than this one (${ourRelease}, format ${VERSION}). Upgrade kubejoin`,
    )
  const { sha256, ...document } = parsed as Record<string, unknown>
  if (sha256 !== checksumOf(document))
    throw refusal('is damaged or was edited: its checksum does not match. Use another copy of it, or an earlier backup')
  const { error } = Body.safeParse(document)
  if (error) throw refusal(`is damaged (${describeIssues(error.issues)}). Use an earlier backup`)
  const backup = document as unknown as Backup
  if (!stateIn(named(backup.secrets, STATE_SECRET)) || !named(backup.configMaps, SETTINGS_CONFIG_MAP))
    throw refusal('lacks the signing keys or the settings. Use an earlier backup')
  return backup
}
