// Splits CSV, as spreadsheets and people write it, into lines of cells.
import { type Info, parse } from 'csv-parse/sync'
import { DITTO } from './columns.ts'

export interface Line {
  line: number
  cells: string[]
  /** The further lines of its cells that have several. */
  inner: string[]
}

// Spreadsheets write ="007", or '007, to keep a number as text. People write "-" for nothing.
const plain = (cell: string) => cell.trim().replace(/^="(.*)"$|^'([^'].*)$|^[-–—]$/s, '$1$2')

/** Where the quoted text that starts at `from` ends, or -1. */
function closingQuote(text: string, from: number): number {
  let at = text.indexOf('"', from)
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2)
  return at
}

/** A quote that stands alone in its cell is a ditto mark. The parser would take all up to the next quote for one cell. */
function withDittoMarks(text: string, delimiter: string): string {
  const endsCell = new RegExp(` *(${delimiter}|$)`, 'my')
  const isLast = (quote: number) => Object.assign(endsCell, { lastIndex: quote + 1 }).test(text)
  const spansCells = new RegExp(`^ *${delimiter}.*\\n|${delimiter} ?$`)
  let quotedUntil = -1
  return text.replace(new RegExp(`(^|${delimiter}) ?"`, 'gm'), (found, _, at) => {
    const opening = at + found.length - 1
    if (opening <= quotedUntil) return found
    const closing = closingQuote(text, opening + 1)
    const isWellQuoted = () => closing >= 0 && isLast(closing) && !spansCells.test(text.slice(opening + 1, closing))
    if (isLast(opening) && !isWellQuoted()) return found.replace('"', DITTO)
    quotedUntil = closing
    return found
  })
}

export function linesOf(
  text: string,
  delimiter: string,
  options: { to?: number; skip_records_with_error?: true },
): Line[] {
  // A sheet can have a million rows that hold nothing but delimiters.
  const withoutEmptyRows = text.replace(/^[,;\t "]+$/gm, (row) => (row.replaceAll('""', '').includes('"') ? row : ''))
  const records = parse(withDittoMarks(withoutEmptyRows, delimiter), {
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
    inner: record.flatMap((cell) => cell.split('\n').slice(1)),
  }))
}
