import { NotAName } from '../../api/client.ts'
import { messageOf, UsageError } from '../../lib/problems.ts'
import { oneLine, printable, redact } from '../../lib/text.ts'

/** `finding`: the command ran, and its answer is one that a script must act on, such as a partial revocation. */
export const EXIT = { error: 1, usage: 2, finding: 3, brokenPipe: 141 } as const

export { UsageError }

/** The command ran, and the answer is no. */
export class Finding extends Error {}

const isBug = (error: unknown) =>
  [TypeError, RangeError, ReferenceError, SyntaxError].some((kind) => error instanceof kind)

/** Reports an error in one line, and sets the exit status. */
export function fail(error: unknown): void {
  const advice = isBug(error) ? '. This is a bug: run it again with KUBEJOIN_DEBUG=1 and report the output.' : ''
  process.stderr.write(`kubejoin: ${redact(oneLine(messageOf(error).slice(0, 4096)))}${advice}\n`)
  if (process.env.KUBEJOIN_DEBUG && error instanceof Error)
    process.stderr.write(`${redact(printable(error.stack ?? ''))}\n`)
  const misused = error instanceof UsageError || error instanceof NotAName
  process.exitCode = misused ? EXIT.usage : error instanceof Finding ? EXIT.finding : EXIT.error
}
