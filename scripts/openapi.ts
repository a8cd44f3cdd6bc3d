// Writes openapi.yaml from the routes.
import { writeFile } from 'node:fs/promises'
import { renderDocuments } from '../src/api/openapi.ts'
import { ROUTES } from '../src/api/routes/index.ts'

await writeFile(new URL('../openapi.yaml', import.meta.url), renderDocuments(ROUTES).yaml)
