export const code = (text: string) => `\`${text}\``

/** Help text as Markdown. Outside code spans, characters that Markdown would act on are escaped. */
export const prose = (text: string) =>
  text.replace(/`[^`]*`|[*<[]/g, (found) => (found.length > 1 ? found : `\\${found}`))

const row = (cells: string[]) =>
  `| ${cells.map((cell) => cell.replaceAll('|', '\\|').replaceAll('\n', ' ')).join(' | ')} |`

export const table = (columns: string[], rows: string[][]) =>
  [row(columns), `|${'---|'.repeat(columns.length)}`, ...rows.map(row)].join('\n')

export const paragraphs = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join('\n\n')
