// Reads the manual's examples, so that tests run them as they are written.
import { readdirSync, readFileSync } from 'node:fs'

const ROOT = new URL('../', import.meta.url)

export const PAGES = readdirSync(new URL('docs', ROOT))
  .filter((file) => file.endsWith('.md'))
  .map((file) => `docs/${file}`)

export const readPage = (page: string) => readFileSync(new URL(page, ROOT), 'utf8')

/** Every code block of a page, with the heading above it. `mark` is what follows the language after the opening fence. */
export function blocksOf(page: string) {
  let heading = ''
  return [...readPage(page).matchAll(/^#+ ([^\n]*)|^```(\w*) ?([^\n]*)\n(.*?)^```/gms)].flatMap(
    ([, title, language, mark, text]) => {
      heading = title ?? heading
      return title ? [] : [{ heading, language, mark, text }]
    },
  )
}

/** The code blocks in one language under a heading of `docs/PAGE.md`. It throws if there are none. */
export function examplesOf(page: string, heading: string, language = 'sh'): string[] {
  const found = blocksOf(`docs/${page}.md`).filter((block) => block.heading === heading && block.language === language)
  if (found.length === 0) throw new Error(`docs/${page}.md has no ${language} example under "${heading}".`)
  return found.map(({ text }) => text)
}
