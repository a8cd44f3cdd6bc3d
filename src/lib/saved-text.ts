import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import { Problem, type ProblemCode } from './problems.ts'

/** What a byte that cannot be decoded becomes. It is harmless in a comment or an unused column, and refused in a value. */
export const UNDECODED = '\uFFFD'

/** A file's text, by the WHATWG decode algorithm, with "\n" for every line ending. `origin` names the file in errors. */
export function decodeText(bytes: Uint8Array, origin: string, code: ProblemCode = 'invalid_request'): string {
  const text = legacyHookDecode(bytes)
  if (text.includes('\0'))
    throw new Problem(
      code,
      `${origin} has NUL bytes, so it is UTF-32, UTF-16 with no byte-order mark, or not text. Save it as UTF-8.`,
    )
  return text
    .replace(/^\uFEFF+/, '')
    .replace(/\r+\n?/g, (ends) => (ends.endsWith('\n') ? '\n' : '\n'.repeat(ends.length)))
}
