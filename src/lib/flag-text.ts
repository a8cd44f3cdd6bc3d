// The text of a flag, as a person typed it in a command or in the console.
import { UsageError } from './problems.ts'
import { parseDuration } from './time.ts'

/** Splits a flag's value at its first `=`. `usage` shows how it is written. */
export function keyAndValue(text: string, usage: string): [string, string] {
  const at = text.indexOf('=')
  if (at < 1) throw new UsageError(`"${text}" has no "=". Write it as ${usage}.`)
  return [text.slice(0, at), text.slice(at + 1)]
}

export function checkDuration(text: string): string {
  if (!Number.isNaN(parseDuration(text))) return text
  throw new UsageError('Give a duration, such as 90s, 15m, 12h or 30d.')
}
