// Reads an inventory as spreadsheets save one.
import { type Info, parse } from 'csv-parse/sync'
import { messageOf, Problem } from '../../../lib/problems.ts'
import { fieldNamed, namesGrant, type Written } from './entry.ts'

const DELIMITERS = [',', ';', '\t']
/** How many lines of titles may stand above the header. */
const HEADER_WITHIN = 100
const LISTS = ['macs', 'labels', 'taints']

interface Row {
  line: number
  cells: string[]
}

// Spreadsheets write ="007", or '007, to keep a number as text. People write "-" for nothing.
const plain = (cell: string) => cell.trim().replace(/^="(.*)"$|^'(.*)$|^[-–—]$/s, '$1$2')

function rowsOf(text: string, delimiter: string, options: { to?: number; skip_records_with_error?: true } = {}): Row[] {
  const records = parse(text, {
    delimiter,
    record_delimiter: '\n',
    info: true,
    ltrim: delimiter !== '\t',
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
    ...options,
  }) as unknown as { record: string[]; info: Info }[]
  // The parser counts to the end of a row, and a cell may have several lines.
  return records.map(({ record, info }) => ({
    line: info.lines - record.join('').split('\n').length + 1,
    cells: record.map(plain),
  }))
}

function isHeader({ cells }: Row): boolean {
  const fields = cells.map(fieldNamed)
  return (
    fields.includes('nodeName') && fields.some((field) => ['serial', 'uuid', 'macs', 'tpmKey'].includes(field ?? ''))
  )
}

/** The header, with the delimiter that makes it one. */
export function findHeader(text: string) {
  const start = text.split('\n', HEADER_WITHIN).join('\n')
  for (const delimiter of DELIMITERS) {
    const header = rowsOf(start, delimiter, { skip_records_with_error: true }).find(isHeader)
    if (header) return { ...header, delimiter }
  }
  return undefined
}

export function readCsv(text: string, header: Row & { delimiter: string }, maxRows: number) {
  const fields = header.cells.map(fieldNamed)
  const twice = fields.find((field, at) => field && !LISTS.includes(field) && fields.indexOf(field) < at)
  if (twice) {
    const names = header.cells.filter((_, at) => fields[at] === twice)
    throw new Problem(
      'invalid_request',
      `line ${header.line}: columns "${names.join('" and "')}" both give the ${twice}. Rename one.`,
    )
  }
  const grantAt = header.cells.findIndex(namesGrant)
  const faults: string[] = []
  const machines = parsed(text, header.delimiter, maxRows).flatMap((row): Written[] => {
    const { line, cells } = row
    const filled = cells.filter(Boolean)
    const isComment = filled.length === 1 && filled[0]?.startsWith('#')
    if (line <= header.line || filled.length === 0 || isComment || isHeader(row)) return []
    if (cells.slice(fields.length).some(Boolean)) {
      faults.push(`line ${line}: it has more cells than the header. Put quotes round a cell that holds the delimiter`)
      return []
    }
    const given: Record<string, string | string[]> = {}
    for (const [at, field] of fields.entries()) {
      const cell = cells[at]
      if (field && cell) given[field] = LISTS.includes(field) ? [...(given[field] ?? []), cell] : cell
    }
    return [{ source: `line ${line}`, grant: cells[grantAt], fields: given }]
  })
  const unused = header.cells.filter((cell, at) => cell && !fields[at] && at !== grantAt)
  const warnings = unused.length > 0 ? [`These columns were left out: ${unused.join(', ').slice(0, 500)}.`] : []
  return { machines, faults, warnings }
}

function parsed(text: string, delimiter: string, maxRows: number): Row[] {
  try {
    // A sheet can have a million rows that hold nothing but delimiters.
    const withoutEmptyRows = text.replace(/^[,;\t "]*$/gm, (row) => (row.split('"').length % 2 ? '' : row))
    return rowsOf(withoutEmptyRows, delimiter, { to: HEADER_WITHIN + 2 * maxRows })
  } catch (error) {
    throw new Problem('invalid_request', `it is not valid CSV (${messageOf(error).slice(0, 120)}). Check its quotes.`)
  }
}
