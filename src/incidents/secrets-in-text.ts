// User-data leaks in the form that some platform stored it in: base64, gzip, MIME, JSON or a URL, often nested.

import { constants, inflateRawSync } from 'node:zlib'
import { certificatesOnly } from '../lib/certificates.ts'
import { Problem } from '../lib/problems.ts'

// Every pass starts with the same header. One that was cut short in its signature still names its grant.
const PASS = /eyJhbGciOiJFZERTQSIsInR5cCI6Imt1YmVqb2lu[\w-]{1,200}\.[\w-]{1,4000}(?:\.[\w-]{0,86})?/g
const TOKEN = /(?<![a-z0-9.])[a-z0-9]{6}\.[a-z0-9]{16}(?![a-z0-9])/g
const LINE_BREAKS = /\s|\\{1,4}[nr]/g
const GZIP = Buffer.from([0x1f, 0x8b, 0x08])

const DEEPEST = 6
const SHORTEST_BASE64 = 32
const MOST_DECODED = 64 * 1024 * 1024
const MOST_ARCHIVES = 64
export const MOST_SECRETS = 50
/** The text around any further copies of a pass is not read. */
const MOST_COPIES = 500

/** Where user-data takes its pass. */
export interface Destination {
  pass: string
  url: string
  /** PEM. Empty for the public CAs, and absent where the image's own CAs decide. */
  ca?: string
}

export interface Secrets {
  passes: string[]
  destinations: Destination[]
  /** Whatever has the form of a bootstrap token. */
  tokens: string[]
}

const tooMuch = (what: string) => new Problem('too_large', `The input ${what}. Inspect a smaller part of it.`)

// Dropping NUL reads UTF-16 and UTF-32 too, as all that is looked for is ASCII.
const asText = (bytes: Buffer) =>
  bytes
    .toString('latin1')
    .replaceAll('\0', '')
    .replace(/%([2-7][0-9a-f]|0[ad])/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))
    .replace(/\\{1,4}\//g, '/')

/** Where the compressed data starts, after the optional fields of a gzip header (RFC 1952). */
function endOfHeader(gzip: Buffer): number {
  const flags = gzip[3] ?? 0
  let end = 10 + (flags & 4 ? 2 + gzip.readUInt16LE(10) : 0)
  for (const textField of [8, 16]) if (flags & textField) end = gzip.indexOf(0, end) + 1
  return end + (flags & 2 ? 2 : 0)
}

// Not gunzip, which gives nothing if the checksum is wrong or other text follows.
function inflate(gzip: Buffer): Buffer | undefined {
  try {
    const options = { finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength: MOST_DECODED / 4 }
    return inflateRawSync(gzip.subarray(endOfHeader(gzip)), options)
  } catch (error) {
    if ((error as { code?: string }).code === 'ERR_BUFFER_TOO_LARGE') throw tooMuch('unpacks to more than 16 MiB')
    return undefined
  }
}

function* innerLayers(bytes: Buffer, joined: string): Generator<Buffer> {
  for (let at = bytes.indexOf(GZIP), seen = 0; at >= 0; at = bytes.indexOf(GZIP, at + 1)) {
    if (++seen > MOST_ARCHIVES) throw tooMuch(`holds more than ${MOST_ARCHIVES} archives`)
    const inflated = inflate(bytes.subarray(at))
    if (inflated) yield inflated
  }
  // Words before the base64 may have run into it, so each alignment is tried.
  for (const [run] of joined.matchAll(/[\w+/-]+/g))
    if (run.length >= SHORTEST_BASE64) for (const skip of [0, 1, 2, 3]) yield Buffer.from(run.slice(skip), 'base64')
}

// These read the text around a pass, which has lost its white space. Quotes may have been escaped several times.
const QUOTES = String.raw`['"\\]*`
const ADDRESS = String.raw`(https?://[-\w.:/~[\]]{1,500}?)`
const STUB = new RegExp(`^${QUOTES}KJ_URL=${QUOTES}${ADDRESS}${QUOTES}KJ_URL_CA=${QUOTES}([-A-Za-z0-9+/=]*)`)
const CURL_LINE = new RegExp(`^${QUOTES}${ADDRESS}/v1/join`)
const CA_OF_CURL_LINE = /^echo([A-Za-z0-9+/=]+)\|base64-d\|[^|]*$/
const SEED = new RegExp(`${ADDRESS}/v1/(?:join|nocloud)/$`)
const AROUND = 64 * 1024

function destinationAround(pass: string, before: string, after: string): Destination | undefined {
  const [, ofStub, pem = ''] = STUB.exec(after) ?? []
  if (ofStub) return { pass, url: ofStub, ca: certificatesOnly(pem.replace(/-(BEGIN|END)(?=CERT)/g, '$& ')) }
  const [, ofLine] = CURL_LINE.exec(after) ?? []
  // A certificate in base64 begins with LS0t.
  const [, encoded = ''] = (ofLine && CA_OF_CURL_LINE.exec(before.slice(before.lastIndexOf('echoLS0t')))) || []
  if (ofLine) return { pass, url: ofLine, ca: certificatesOnly(Buffer.from(encoded, 'base64').toString()) }
  const [, ofSeed] = SEED.exec(before.slice(-600)) ?? []
  return ofSeed ? { pass, url: ofSeed } : undefined
}

/** The passes and tokens in a file, however it is wrapped. */
export function findSecrets(input: Buffer): Secrets {
  const passes = new Set<string>()
  const tokens = new Set<string>()
  const destinations = new Map<string, Destination>()
  let copies = 0
  let room = MOST_DECODED
  function search(bytes: Buffer, depth: number): void {
    room -= bytes.length
    if (room < 0) throw tooMuch('unpacks to more than 64 MiB in all')
    const text = asText(bytes)
    const joined = text.replace(LINE_BREAKS, '')
    for (const { 0: pass, index } of joined.matchAll(PASS)) {
      passes.add(pass)
      if (++copies > MOST_COPIES) continue
      const end = index + pass.length
      const found = destinationAround(
        pass,
        joined.slice(Math.max(0, index - AROUND), index),
        joined.slice(end, end + AROUND),
      )
      if (found && destinations.size < MOST_SECRETS) destinations.set(JSON.stringify(found), found)
    }
    for (const [token] of text.replace(/\\n/g, '\n').matchAll(TOKEN)) tokens.add(token)
    if (passes.size + tokens.size > MOST_SECRETS) throw tooMuch(`holds more than ${MOST_SECRETS} passes and tokens`)
    if (depth < DEEPEST) for (const layer of innerLayers(bytes, joined)) search(layer, depth + 1)
  }
  search(input, 0)
  return { passes: [...passes], destinations: [...destinations.values()], tokens: [...tokens] }
}

/** The public half of a bootstrap token. */
export const idOfToken = (token: string) => token.slice(0, 6)
