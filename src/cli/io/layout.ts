import type { Cell, Report, Row } from '../../api/wording/report.ts'
import { oneLine, printable } from '../../lib/text.ts'
import type { OutputOptions } from '../options.ts'
import { isForPeople, remark, show } from './output.ts'

export * from '../../api/wording/phrases.ts'

/** A table's columns, by heading. */
export type Columns<T> = Record<string, (item: T) => Cell>

const WIDEST_CELL = 200

const shorten = (text: string) => (text.length > WIDEST_CELL ? `${text.slice(0, WIDEST_CELL - 3)}...` : text)

export const cellsOf = <T>(item: T, columns: Columns<T>) =>
  Object.values(columns).map((cell) => shorten(oneLine(String(cell(item) ?? ''))) || '-')

/** Lines up rows. `widths` grows to fit them, and can be kept for rows that come later. */
export function align(rows: string[][], widths: number[] = []): string {
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length)
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('   ')
  return rows.map((row) => line(row).trimEnd()).join('\n')
}

export const table = <T>(items: T[], columns: Columns<T>) =>
  align([Object.keys(columns), ...items.map((item) => cellsOf(item, columns))])

/** Prints a table, or `{items}` for programs. `none` is the remark that stands in for an empty table. */
export async function showList<T>(options: OutputOptions, items: T[], columns: Columns<T>, none: string) {
  if (items.length === 0 && isForPeople(options)) remark(none)
  else await show(options, { items }, () => table(items, columns))
}

/** `Name:   value` lines. Those with no value are left out. */
export const fields = (values: Record<string, Cell>) =>
  align(
    Object.entries(values)
      .filter(([, value]) => value !== undefined && value !== '')
      .map(([name, value]) => [`${name}:`, oneLine(String(value))]),
  )

/** Indented lines under a heading, after a blank line. Nothing if there are none. */
export const section = (heading: string, lines: string) =>
  lines && `\n\n${heading}:\n${printable(lines).trimEnd().replace(/^/gm, '  ')}`

function partOf(part: Exclude<Report[number], false | undefined>): string {
  if (typeof part === 'string') return `\n${part}`
  if ('text' in part) return `\n${part.text}${part.how}`
  if ('facts' in part) return `\n${fields(part.facts)}`
  const { heading, how = '', lines = [], rows = [] } = part
  const columns = Object.keys(rows[0] ?? {}).map((name) => [name, (row: Row) => row[name]])
  return section(heading + how, rows.length > 0 ? table(rows, Object.fromEntries(columns)) : lines.join('\n'))
}

/** A report as a terminal shows it. */
export const plain = (report: Report) =>
  report
    .map((part) => (part ? partOf(part) : ''))
    .join('')
    .trimStart()
