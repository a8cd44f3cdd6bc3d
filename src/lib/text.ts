import { stripVTControlCharacters } from 'node:util'

/** Text that is safe on a terminal: no escape sequences, control codes or direction overrides. Newlines stay. */
export const printable = (text: string) =>
  stripVTControlCharacters(text)
    .replace(/\r\n?/g, '\n')
    .replaceAll('\t', ' ')
    .replace(/(?!\n)[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, '?')

export const oneLine = (text: string) => printable(text).replace(/ *\n\s*/g, ' ')

const SECRETS: [RegExp, string][] = [
  [/\beyJ[\w-]{8,}\.[\w-]*\.[\w-]*/g, '[redacted]'],
  [/\b([a-z0-9]{6})\.[a-z0-9]{16}\b/g, '$1.[redacted]'],
  [/\bH4sI[\w+/=]{40,}/g, '[redacted]'],
  [/(:\d{1,5}\/)\w{32,}/g, '$1[redacted]'],
  [/(:\/\/)[^\s/@]{1,512}@/g, '$1[redacted]@'],
]

/** Removes whatever has the shape of a pass, a token or a password in a URL. */
export const redact = (text: string) => SECRETS.reduce((rest, [shape, mark]) => rest.replace(shape, mark), text)

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

export const someOf = (items: string[]) =>
  items.slice(0, 5).join(', ') + (items.length > 5 ? ` and ${items.length - 5} more` : '')
