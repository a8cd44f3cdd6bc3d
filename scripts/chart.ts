// Writes the Helm chart's generated files.
import { mkdir, rm, writeFile } from 'node:fs/promises'
import { generatedFiles } from './chart/files.ts'

const chart = new URL('../infra/helm/kubejoin/', import.meta.url)
const files = generatedFiles()
await rm(new URL('templates/generated', chart), { recursive: true, force: true })
await mkdir(new URL('templates/generated', chart))
for (const [path, text] of Object.entries(files)) await writeFile(new URL(path, chart), text)
