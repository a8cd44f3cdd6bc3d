// Reads an inventory as spreadsheets and NetBox save one, and tells its machines from its headers, titles and totals.
import { messageOf, Problem } from '../../lib/problems.ts'
import { MAX_MACHINES } from '../../model/machine.ts'
import { type Choices, fieldFor, listed, type Sheet } from './columns.ts'
import { type Line, linesOf } from './csv-lines.ts'
import { IDENTIFIERS, tooManyMachines, wordOf } from './entry.ts'

const DELIMITERS = [',', ';', '\t']
/** How many lines of titles may stand above the header. */
const HEADER_WITHIN = 100
const MAX_LINES = HEADER_WITHIN + 2 * MAX_MACHINES
// In a legacy code page, an accented letter or a no-break space reads as U+FFFD.
const TOTAL =
  /^((grand|sub)[ -]?)?(totals?|sum|count|summe|gesamt|anzahl|totaal|totale|somme)( [\p{L}\uFFFD]+)?[ :]*(\b\d+)?$/iu

interface Header extends Line {
  nameAt: number
  identifiersAt: number[]
}

function asHeader(row: Line, choices: Choices): Header {
  const fields = row.cells.map((cell) => fieldFor(cell, choices) ?? '')
  const identifiersAt = fields.flatMap((field, at) => (IDENTIFIERS.includes(field) ? at : []))
  return { ...row, nameAt: fields.indexOf('nodeName'), identifiersAt }
}

const isComplete = ({ nameAt, identifiersAt }: Header) => nameAt >= 0 && identifiersAt.length > 0
const isNetBox = ({ cells }: Line) => ['Name', 'Status', 'Site', 'Role'].every((column) => cells.includes(column))

/** The header, with the delimiter that makes it one. */
export function findHeader(text: string, choices: Choices) {
  const start = text
    .slice(0, 256 * 1024)
    .split('\n', HEADER_WITHIN)
    .join('\n')
  for (const delimiter of DELIMITERS) {
    const header = linesOf(start, delimiter, { skip_records_with_error: true })
      .map((row) => asHeader(row, choices))
      .find((row) => isComplete(row) || isNetBox(row))
    if (header) return { ...header, delimiter }
  }
  return undefined
}

const identifiersIn = (cells: string[], header: Header) => header.identifiersAt.flatMap((at) => cells[at] || [])

/** Whether a quote that was left open has made a machine's row a part of one of this row's cells. */
const holdsRow = ({ inner }: Line, header: Header, delimiter: string) =>
  inner
    .map((line) => line.split(delimiter).map((part) => part.trim()))
    .some(
      (cells) =>
        /^[\w.-]+$/.test(cells[header.nameAt] ?? '') &&
        identifiersIn(cells, header).some((id) => /^(?=.*\d)\S+$/.test(id)),
    )

/** A title or a total. `above` is the number of machines before it, which a total in any language may give. */
function isRemark({ cells }: Line, header: Header, above: number): boolean {
  const [first = '', ...rest] = cells.filter(Boolean)
  const identifiers = identifiersIn(cells, header).filter((cell) => cell !== first)
  const isCount = (cell: string) => /^[\d.,]+( [\p{L}\uFFFD]+)?$/u.test(cell)
  if (TOTAL.test(first) && identifiers.every(isCount)) return true
  if (rest.length === 0)
    return / |^\uFFFD+$/.test(first) && !/[,;\t]\s*\S*\d\S*$/.test(first) && !identifiersIn(cells, header).length
  return above > 1 && /^\P{N}+$/u.test(first) && rest.every((cell) => cell === String(above))
}

function parsed(text: string, delimiter: string, origin: string): Line[] {
  try {
    return linesOf(text, delimiter, { to: MAX_LINES })
  } catch (error) {
    const why = messageOf(error).slice(0, 120)
    throw new Problem('invalid_request', `${origin} is not valid CSV (${why}). Check its quotes.`)
  }
}

export function readCsv(text: string, first: Header & { delimiter: string }, choices: Choices, origin: string): Sheet {
  const { delimiter } = first
  const lines = parsed(text, delimiter, origin)
  if (lines.length === MAX_LINES) throw tooManyMachines(origin)
  const toIdentify = isNetBox(first) ? 'In NetBox, enter the serial numbers, and export "All Data".' : undefined
  const sheet: Sheet = { rows: [], faults: [], warnings: [], toIdentify }
  const remarks: string[] = []
  let header: Header = first

  for (const row of lines.filter(({ line, cells }) => line > first.line && cells.some(Boolean))) {
    const { line, cells } = row
    const refuse = (why: string) => sheet.faults.push(`line ${line}: ${why}`)
    const filled = cells.filter(Boolean)
    const identifiers = identifiersIn(cells, header)
    const hasIdentifier = identifiers.some((cell) => /\d/.test(cell) && !/\D \d$/.test(cell))
    if (filled.length === 1 && /^#.*[^!?]$|^#$/.test(filled[0] ?? '')) continue
    // Sheets that were joined together each bring a header, and its columns may differ.
    if (!hasIdentifier && isComplete(asHeader(row, choices))) header = asHeader(row, choices)
    else if (isRemark(row, header, sheet.rows.length)) remarks.push(`line ${line}`)
    else if (!hasIdentifier && looksLikeHeader(row, header, choices))
      refuse('it looks like a header, but lacks a name or an identifier. Correct its columns, or remove its table')
    else if (cells.slice(header.cells.length).some(Boolean))
      refuse('it has more cells than the header. Put quotes round a cell that holds the delimiter')
    else if (holdsRow(row, header, delimiter))
      refuse("a quote there is closed only after another machine's row. Close it, or remove it")
    else sheet.rows.push({ source: `line ${line}`, cells: header.cells.map((column, at) => [column, cells[at]]) })
  }
  if (remarks.length > 0)
    sheet.warnings.push(`These were taken for titles or totals, and left out: ${listed(remarks)}.`)
  return sheet
}

const looksLikeHeader = ({ cells }: Line, header: Header, choices: Choices) =>
  wordOf(cells[header.nameAt] ?? '') === wordOf(header.cells[header.nameAt] ?? '?') ||
  identifiersIn(cells, header).some((cell) => !cell.startsWith('#') && fieldFor(cell, choices))
