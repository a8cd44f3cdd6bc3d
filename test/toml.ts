// TOML for the script's reader: generated files, and what a TOML library says that the reader should print.
import * as fc from 'fast-check'
import { parse } from 'smol-toml'

const pick = (...choices: string[]) => fc.constantFrom(...choices)
const text = fc
  .array(pick(...'ab /.:#=[]{},\'"\\\té', '"""', "'''", 'x = 1', '[t]'), { maxLength: 6 })
  .map((all) => all.join(''))

const basic = (value: string) => JSON.stringify(value)
const strings = fc.tuple(text, fc.nat(5)).map(([value, style]) => {
  if (style === 1 && !value.includes("'")) return `'${value}'`
  if (style === 2 && !value.includes("'''")) return `'''\n${value}'''`
  if (style === 3) return `"""\n${basic(value).slice(1, -1)}\\\n   end"""`
  if (style === 4) return `"""${basic(value).slice(1, -1)}\n[second]\nline = 2""""`
  return style === 5 ? basic(value).replaceAll('a', '\\u0061') : basic(value)
})
const scalars = fc.oneof(
  strings,
  pick('true', 'false', '0', '-17', '1.5', '1979-05-27T07:32:00Z', '1979-05-27 07:32:00Z'),
)
const comment = pick('', '', ' # a "comment\' with [brackets] and x = 1', '#')
const lists = fc
  .tuple(fc.array(scalars, { maxLength: 3 }), fc.boolean(), comment)
  .map(([items, tall, note]) =>
    tall ? `[${note}\n${items.map((item) => `  ${item},${note}\n`).join('')}]` : `[${items.join(', ')}]`,
  )

export const NAMES = [
  'a',
  'b',
  'runc',
  'bin_dir',
  'x-1',
  'io.containerd.grpc.v1.cri',
  'quay.io:443',
  'https://a.example/v2',
]
const spelled = (name: string, style: number) =>
  /^[\w-]+$/.test(name) && style % 3 ? name : style % 2 ? `"${name}"` : `'${name}'`

const entries = (depth: number) =>
  fc.uniqueArray(
    fc.record({
      name: pick(...NAMES),
      style: fc.nat(59),
      note: comment,
      value: depth > 0 ? fc.oneof(scalars, lists, entries(depth - 1), entries(depth - 1)) : fc.oneof(scalars, lists),
    }),
    { selector: ({ name }) => name, maxLength: 4 },
  )

const isTable = ({ value }) => Array.isArray(value)
const hasHeader = (entry) => isTable(entry) && entry.style % 5 < 3

/** A table that has no header is written in braces, or as dotted keys. */
function pairs(entry, prefix = ''): string[] {
  const key = prefix + spelled(entry.name, entry.style)
  const equals = entry.style % 7 ? ' = ' : '='
  if (!isTable(entry)) return [`${key}${equals}${entry.value}`]
  if (entry.style % 5 === 3)
    return entry.value.flatMap((inner) => pairs(inner, entry.style % 4 ? `${key}.` : `${key} . `))
  return [`${key}${equals}{ ${entry.value.flatMap((inner) => pairs(inner)).join(', ')} }`]
}

function section(table, path: string[]): string[] {
  const own = table
    .filter((entry) => !hasHeader(entry))
    .flatMap((entry) => pairs(entry).map((pair) => `\t${pair}${entry.note}`))
  const below = table.filter(hasHeader).flatMap(({ name, style, note, value }) => {
    const inner = [...path, spelled(name, style)]
    const implied = style % 5 === 2 && value.length > 0 && value.every(hasHeader)
    return [
      ...(implied ? [] : ['', style % 4 ? `[${inner.join('.')}]${note}` : `  [ ${inner.join(' . ')} ]`]),
      ...section(value, inner),
    ]
  })
  return [...own, ...below]
}

/** Valid TOML in every spelling, as editors save it. */
export const anyToml = fc
  .tuple(
    entries(3),
    pick('\n', '\n', '\r\n'),
    pick('', '', '\ufeff'),
    pick('\n', ''),
    pick('', '', '\n[[list]]\nitem = 1\n[[list]]\nitem = 2'),
  )
  .map(([table, newline, mark, end, more]) =>
    `${mark}${section(table, []).join('\n')}${more}${end}`.replaceAll('\n', newline),
  )

export const parsed = (file: string) => parse(file.replace(/^\ufeff/, ''))

const isObject = (value) => typeof value === 'object' && !(value instanceof Date) && !Array.isArray(value)

function asWords(value): string {
  if (Array.isArray(value)) return value.map(asWords).join(' ')
  return value instanceof Date ? '1979-05-27 07:32:00Z' : String(value).replace(/[\r\n]/g, '')
}

/** Each key's last value that is not empty, by the library. */
export function valuesByLibrary(file: string): Record<string, string> {
  const flatten = (value, path: string[]) => {
    if (isObject(value)) return Object.entries(value).flatMap(([key, inner]) => flatten(inner, [...path, key]))
    if (Array.isArray(value) && value.some(isObject)) return value.flatMap((table) => flatten(table, path))
    return [[path.join('|'), asWords(value)]]
  }
  return Object.fromEntries(flatten(parsed(file), []).filter(([, value]) => value))
}

/** The same from the output of `toml_flatten`, which leaves numbers and times as they are spelled. */
export const valuesIn = (flat: string) =>
  Object.fromEntries(
    [...flat.matchAll(/^([^=\n]*)=(.+)$/gm)].map(([, path, value]) => [
      path,
      value.replaceAll('27T07', '27 07').replace(/^(\d+)\.0$/, '$1'),
    ]),
  )
