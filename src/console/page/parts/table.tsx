import type { ComponentChildren } from 'preact'
import { useRef, useState } from 'preact/hooks'
import { number } from './text.tsx'

/** A page holds no more rows than this, so it is as quick with 5,000 as with 50. */
export const ROWS = 50

export type Columns<Row> = Record<string, (row: Row) => ComponentChildren>

interface Props<Row> {
  rows: Row[]
  columns: Columns<Row>
  keyOf(row: Row): string
  actions?(row: Row): ComponentChildren
}

/** On a narrow screen each row becomes a card, in which a cell shows its column's name. */
export const Table = <Row,>({ rows, columns, keyOf, actions }: Props<Row>) => (
  <table>
    <thead>
      <tr>
        {Object.keys(columns).map((name) => (
          <th key={name}>{name}</th>
        ))}
        {actions && (
          <th>
            <span class="unseen">Actions</span>
          </th>
        )}
      </tr>
    </thead>
    <tbody>
      {rows.map((row) => (
        <tr key={keyOf(row)}>
          {Object.entries(columns).map(([name, cell]) => (
            <td key={name} data-name={name}>
              {cell(row)}
            </td>
          ))}
          {actions && <td class="actions">{actions(row)}</td>}
        </tr>
      ))}
    </tbody>
  </table>
)

export function Pager({ page, total, turnTo }: { page: number; total: number; turnTo(page: number): void }) {
  const pager = useRef<HTMLDivElement>(null)
  if (total <= ROWS || total <= page * ROWS) return null
  function go(to: number) {
    const list = pager.current?.parentElement
    if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView()
    turnTo(to)
  }
  const last = Math.min((page + 1) * ROWS, total)
  // A button that is truly disabled would drop the keyboard's focus on the last page.
  const turn = (text: string, to: number, possible: boolean) => (
    <button type="button" aria-disabled={!possible} onClick={() => possible && go(to)}>
      {text}
    </button>
  )
  return (
    <div class="pager" ref={pager}>
      <span class="dim" role="status">
        {number(page * ROWS + 1)}–{number(last)} of {number(total)}
      </span>
      {turn('Previous', page - 1, page > 0)}
      {turn('Next', page + 1, last < total)}
    </div>
  )
}

/** For rows that are all at hand. Give it a `key` that changes with the filters, and it goes back to the first page. */
export function PagedTable<Row>({ rows, ...rest }: Props<Row>) {
  const [wanted, turnTo] = useState(0)
  const page = Math.min(wanted, Math.max(Math.ceil(rows.length / ROWS) - 1, 0))
  return (
    <>
      <Table {...rest} rows={rows.slice(page * ROWS, (page + 1) * ROWS)} />
      <Pager page={page} total={rows.length} turnTo={turnTo} />
    </>
  )
}
