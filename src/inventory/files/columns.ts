// Turns the rows of any kind of file into machines: which column gives which field or label, and what is left out.
import ipaddr from 'ipaddr.js'
import { isMap } from '../../lib/is-map.ts'
import { Problem } from '../../lib/problems.ts'
import { UNDECODED } from '../../lib/saved-text.ts'
import type { Entry } from '../../model/machine.ts'
import { FIELD_NAMES, fieldNamed, IDENTIFIERS, isBlank, labelsOf, namesGrant, type Written, wordOf } from './entry.ts'

type Cell = [column: string, value: unknown]

/** One machine of a file. A key of YAML and a variable of Ansible are columns too. */
export interface Row {
  source: string
  /** Its name, if no column gives one. */
  name?: string
  cells: Cell[]
}

export interface Sheet {
  rows: Row[]
  faults: string[]
  warnings: string[]
  /** It was written for kubejoin, so an unknown column is a mistake. */
  isStrict?: boolean
  /** It is another tool's list, which also has things with no identifier. This says how to give them one. */
  toIdentify?: string
  /** For a file whose columns are not named as a spreadsheet's are. */
  fieldOf?(column: string): keyof Entry | undefined
}

/** What the command's flags say of the columns. */
export interface Choices {
  fields?: [field: keyof Entry, column: string][]
  labels?: [key: string, column: string][]
}

const LISTS = ['macs', 'labels', 'taints']
export const DITTO = '〃'

const keyOf = (column: string) => column.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '')
const valueIn = (cells: Cell[], column: string) => cells.find(([name]) => keyOf(name) === keyOf(column))?.[1]
export const listed = (names: Iterable<string>) => [...names].join(', ').slice(0, 500)

export function fieldFor(column: string, { fields = [] }: Choices, byName = fieldNamed): keyof Entry | undefined {
  const chosen = fields.find(([, name]) => keyOf(name) === keyOf(column))?.[0]
  const usual = byName(column)
  return chosen ?? (fields.some(([field]) => field === usual) ? undefined : usual)
}

const AS_TEXT = 'Format the column as text, and enter it again'

/** Values that another program, or a shorthand, has put in place of the real one. */
const NOT_VALUES: [RegExp, string][] = [
  [/^(#([\p{L}/0¡¿]+[!?]|N\/?[AVDB]|#+)|Err:\d{3}|NaN)$|^=/u, "is a spreadsheet's formula or error. Enter the value"],
  [/^(["'″“”„〃]+|-+ ?" ?-+|ditto)$/i, 'is a ditto mark. Write the value out'],
  [/\{[{%]|^\$ANSIBLE_VAULT/, 'is a template or is encrypted. Write the value out'],
]
const NOT_IDENTIFIERS: [RegExp, string][] = [
  [/^\d([.,]\d+E\+?|E\+)\d+$/i, `was rounded by a spreadsheet. ${AS_TEXT}`],
  [/^(\d+[.,]0+|\d{1,3}([.,'\s]\d{3})+([.,]0+)?|-?inf|nan)$/i, `was formatted as a number. ${AS_TEXT}`],
  [/"/, 'has a stray quote. Remove it'],
]

function faultsOf(field: string, value: unknown): string[] {
  const whole = JSON.stringify(value)
  if (whole.includes(UNDECODED))
    return [`${field} ${whole.slice(0, 80)} has a character that is not Unicode. Save the file as UTF-8`]
  const rules = IDENTIFIERS.includes(field) ? [...NOT_VALUES, ...NOT_IDENTIFIERS] : NOT_VALUES
  return (isMap(value) ? Object.values(value) : [value].flat()).flatMap((one) => {
    const why = typeof one === 'string' && rules.find(([pattern]) => pattern.test(one.trim()))?.[1]
    return why ? `${field} "${one.trim().slice(0, 80)}" ${why}` : []
  })
}

function addressOf(value: unknown) {
  const text = String(value).replace(/\/\d+$/, '')
  return ipaddr.isValid(text) ? ipaddr.parse(text) : undefined
}

/** NetBox has a column for each family, and one for the primary address. That one comes first, and then IPv4. */
const byPreference = ([a]: Cell, [b]: Cell) => {
  const rank = (column: string) => Number(/v([46])/.exec(wordOf(column))?.[1] ?? 0)
  return rank(a) - rank(b)
}

/** The one value that several columns give for a field. */
function merge(field: string, cells: Cell[], faults: string[], warnings: Set<string>): unknown {
  const values = cells.map(([, value]) => value)
  if (field === 'labels') return Object.assign({}, ...values.map(labelsOf))
  if (LISTS.includes(field)) return values.flat()
  const [[first, value] = [], ...others] = cells.toSorted(byPreference)
  const spelt = (one: unknown) => String((field === 'address' && addressOf(one)) || one).toLowerCase()
  for (const [column, other] of others.filter(([, other]) => spelt(other) !== spelt(value))) {
    const choose = `--column ${field}='${column.slice(0, 64)}'`
    const families = new Set([value, other].map((one) => addressOf(one)?.kind()))
    if (field === 'address' && families.size === 2 && !families.has(undefined))
      warnings.add(`Machines with an IPv4 and an IPv6 address got the one in "${first}". For the other, add: ${choose}`)
    else
      faults.push(`columns "${first}" and "${column}" both give the ${field}, and differ. Choose one, as in ${choose}`)
  }
  return value
}

function refuseAbsent(columns: string[], { fields = [], labels = [] }: Choices, origin: string): void {
  const keys = new Set(columns.map(keyOf))
  const [, absent] = [...fields, ...labels].find(([, column]) => !keys.has(keyOf(column))) ?? []
  if (absent !== undefined)
    throw new Problem('invalid_request', `${origin} has no column "${absent}". Name one of: ${listed(columns)}.`)
}

/** The label that a column gives. A label's value cannot hold a space, and the names of sites and racks often do. */
function labelFrom(cells: Cell[], [key, column]: [string, string]): Cell[] {
  const value = valueIn(cells, column)
  if (isBlank(value)) return []
  return [[column, { [key]: typeof value === 'string' ? value.trim().replace(/\s+/g, '-') : value }]]
}

export function readSheet(sheet: Sheet, choices: Choices, origin: string) {
  const { rows, isStrict, toIdentify } = sheet
  const { labels = [] } = choices
  const columns = [...new Set(rows.flatMap(({ cells }) => cells.map(([column]) => column)))].filter(Boolean)
  if (rows.length > 0) refuseAbsent(columns, choices, origin)
  const fields = new Map(columns.map((column) => [column, fieldFor(column, choices, sheet.fieldOf)]))
  const isLabel = (column: string) => labels.some(([, name]) => keyOf(name) === keyOf(column))
  const unused = new Set(columns.filter((column) => !fields.get(column) && !isLabel(column) && !namesGrant(column)))
  const faults = [...sheet.faults]
  const warnings = new Set(sheet.warnings)
  const unidentified: string[] = []

  const machines = rows.flatMap(({ source, name, cells }): Written[] => {
    const given = new Map<string, Cell[]>()
    const give = (field: string, cell: Cell) => given.set(field, [...(given.get(field) ?? []), cell])
    const own: string[] = []
    for (const [column, value] of cells) {
      const field = fields.get(column)
      if (field && !isBlank(value)) give(field, [column, value])
      if (isStrict && unused.has(column) && !fieldNamed(column))
        own.push(`"${column.slice(0, 64)}" is not a field of a machine. Use ${FIELD_NAMES.join(', ')}`)
    }
    for (const cell of labels.flatMap((label) => labelFrom(cells, label))) give('labels', cell)
    for (const [field, all] of given) own.push(...all.flatMap(([, value]) => faultsOf(field, value)))
    if (name && !given.has('nodeName')) own.push(...faultsOf('nodeName', name))
    const merged = {
      nodeName: name,
      ...Object.fromEntries([...given].map(([field, all]) => [field, merge(field, all, own, warnings)])),
    }
    if (toIdentify && !IDENTIFIERS.some((field) => given.has(field))) {
      unidentified.push(String(merged.nodeName ?? source))
      return []
    }
    faults.push(...own.map((fault) => `${source}: ${fault}`))
    return own.length > 0 ? [] : [{ source, grant: cells.find(([column]) => namesGrant(column))?.[1], fields: merged }]
  })

  const lack = 'no serial number, UUID or MAC address'
  if (unidentified.length > 0 && unidentified.length === rows.length)
    throw new Problem('invalid_request', `${origin} has ${lack} by which a machine could be known. ${toIdentify}`)
  if (unidentified.length > 0) warnings.add(`These were left out, as they have ${lack}: ${listed(unidentified)}.`)
  if (unused.size > 0) warnings.add(`These columns were left out: ${listed(unused)}.`)
  return { machines, faults, warnings: [...warnings] }
}
