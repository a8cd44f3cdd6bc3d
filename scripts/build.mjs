// Bundles the command into dist/. Dependencies stay external, and commands load lazily, so that `--help` is quick.
import { chmod, rm } from 'node:fs/promises'
import { build } from 'esbuild'

await rm('dist', { recursive: true, force: true })
await build({
  entryPoints: { cli: 'src/cli/main.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  packages: 'external',
  loader: { '.sh': 'text' },
  logLevel: 'warning',
})
await chmod('dist/cli.js', 0o755)
