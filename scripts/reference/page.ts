import { commandsSection } from './commands.ts'
import { errorsSection } from './errors.ts'
import { grantFieldsSection } from './grant-fields.ts'
import { paragraphs } from './markdown.ts'

export async function renderReference(): Promise<string> {
  const page = paragraphs(
    '# Reference',
    'This page lists every [command](#commands), [grant field](#grant-fields) and [error code](#error-codes). `npm run generate` writes it from the code.',
    await commandsSection(),
    grantFieldsSection(),
    errorsSection(),
  )
  return `${page}\n`
}
