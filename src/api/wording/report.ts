// The words for an outcome or its preview. The command lays them out as text, and the console as a page.
// The console bundles this folder, so its files import nothing but types and each other, and `lib/time.ts`.

export type Cell = string | number | boolean | undefined
/** A row of a table, by the headings of its columns. */
export type Row = Record<string, Cell>

/** It is left out if it has no lines and no rows. */
export interface Section {
  heading: string
  /** Ends the heading with a command. The console has controls for that, and leaves it out. */
  how?: string
  lines?: string[]
  rows?: Row[]
}

export type Report = (string | { text: string; how: string } | { facts: Row } | Section | false | undefined)[]
