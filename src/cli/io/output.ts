// Results go to stdout and remarks to stderr. Whatever passes through here cannot put control codes on a terminal.
import { fchmodSync, fstatSync } from 'node:fs'
import { oneLine, printable } from '../../lib/text.ts'
import type { OutputOptions } from '../options.ts'

const UNSAFE = /(?![\t\n])[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\ufeff\ufffe\uffff]/gu

// PyYAML misreads these unless they are quoted: "=", "<<", tabs, and blocks that start with white space.
const NEEDS_QUOTES = /^(=|<<)$|\t|^\s/

// JSON and YAML both leave some of these as they are, and both read this escape.
const escapeUnsafe = (text: string) =>
  text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)

export const toJson = (value: unknown, indent = 2) => `${escapeUnsafe(JSON.stringify(value, null, indent))}\n`

/** YAML that reads the same under 1.1, as kubectl has it, and 1.2. */
export async function toYaml(value: unknown): Promise<string> {
  const { Document, visit } = await import('yaml')
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false })
  visit(document, {
    Scalar(_, node) {
      const text = node.value
      if (typeof text === 'string' && (text.search(UNSAFE) >= 0 || NEEDS_QUOTES.test(text))) node.type = 'QUOTE_DOUBLE'
    },
  })
  return escapeUnsafe(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }))
}

export const print = (text: string) => void (text && process.stdout.write(`${printable(text).trimEnd()}\n`))

/** For text whose bytes matter, such as user-data. Only a terminal gets it altered. */
export const printExactly = (text: string) =>
  void process.stdout.write(process.stdout.isTTY ? escapeUnsafe(text) : text)

/** Call this before printing a pass or a token. A shell makes the file of `> FILE` readable by everyone. */
export function keepOutputPrivate(): void {
  const output = fstatSync(process.stdout.fd)
  const mayChange = [0, output.uid].includes(process.getuid?.() ?? -1)
  if (output.isFile() && mayChange) fchmodSync(process.stdout.fd, output.mode & 0o700)
}

export const remark = (text: string) => void process.stderr.write(`${printable(text).trimEnd()}\n`)

export function warn(warnings: string[] = []): void {
  for (const warning of warnings) remark(`Warning: ${oneLine(warning)}`)
}

export const isForPeople = ({ output = 'text' }: OutputOptions) => output === 'text'

/** Prints a result: `value` for programs, or what `forPeople` gives. */
export async function show(options: OutputOptions, value: unknown, forPeople: () => string | Promise<string>) {
  if (isForPeople(options)) print(await forPeople())
  else printExactly(options.output === 'json' ? toJson(value) : await toYaml(value))
}
