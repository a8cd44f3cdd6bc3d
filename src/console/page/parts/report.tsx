// Lays out the words that the command prints for the same outcome.
import type { ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'
import type { Report, Row, Section } from '../../../api/wording/report.ts'
import { linkTo } from '../address.ts'
import { Warnings } from './states.tsx'
import { PagedTable, Table } from './table.tsx'
import { Advice, Facts, number } from './text.tsx'

/** What the service says of an action, or of its dry run. */
export interface Told {
  report: Report
  warnings?: string[]
  /** False if work is left, which repeating the action takes up. */
  complete?: boolean
  /** Takes the place of "Done", where that would be too reassuring. */
  finding?: string | false
  /** What else to show, such as a button for the next step. */
  more?: ComponentChildren
}

const FIRST = 5

const titleOf = (heading: string) => heading[0] + heading.slice(1).toLowerCase()

function cellOf(column: string, { [column]: cell }: Row) {
  return column === 'JOIN' && cell ? <a href={linkTo(`joins/${cell}`)}>{String(cell).slice(0, 8)}</a> : cell
}

function Part({ heading, lines = [], rows = [] }: Section) {
  const [showsAll, setShowsAll] = useState(false)
  const size = rows.length || lines.length
  if (size === 0) return null
  const columns = Object.fromEntries(
    Object.keys(rows[0] ?? {}).map((name) => [titleOf(name), (row: Row) => cellOf(name, row)]),
  )
  const table = { columns, keyOf: JSON.stringify }
  return (
    <div class="part">
      <h3>{heading}</h3>
      {rows.length === 0 ? (
        <ul>
          {lines.slice(0, showsAll ? undefined : FIRST).map((line) => (
            <li key={line}>
              <Advice text={line.replace(/^- /, '')} />
            </li>
          ))}
        </ul>
      ) : showsAll ? (
        <PagedTable {...table} rows={rows} />
      ) : (
        <Table {...table} rows={rows.slice(0, FIRST)} />
      )}
      {size > FIRST && (
        <button type="button" class="link" onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? 'Show fewer' : `Show all ${number(size)}`}
        </button>
      )}
    </div>
  )
}

function Entry({ of }: { of: Report[number] }) {
  if (!of) return null
  // A line that the terminal indents is a change to a field.
  if (typeof of === 'string') return of.startsWith(' ') ? <code>{of.trim()}</code> : <Advice text={of.trim()} />
  if ('text' in of) return <p>{of.text}</p>
  return 'facts' in of ? <Facts of={of.facts} /> : <Part {...of} />
}

export const Telling = ({ report, warnings, more }: Told) => (
  <>
    {report.map((entry, index) => (
      <Entry key={index} of={entry} />
    ))}
    <Warnings of={warnings} />
    {more}
  </>
)
