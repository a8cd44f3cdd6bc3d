// Writes docs/reference.md from the tables of commands, grant fields and error codes.
import { writeFile } from 'node:fs/promises'
import { renderReference } from './reference/page.ts'

await writeFile(new URL('../docs/reference.md', import.meta.url), await renderReference())
