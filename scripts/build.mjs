// Builds dist/: the command, the library, and the bundles for Lambda and for a pod.
import { chmod, rm } from 'node:fs/promises'
import { build } from 'esbuild'
import manifest from '../package.json' with { type: 'json' }
import './build-console.mjs'

const common = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  loader: { '.sh': 'text' },
  logLevel: 'warning',
}

await rm('dist', { recursive: true, force: true })

const oneFile = {
  ...common,
  minify: true,
  mainFields: ['module', 'main'],
  // The CommonJS packages in it call require, which a module does not have.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
}

// It has no imports but Node's own, so that the SDK in it is the one that was tested.
await build({ ...oneFile, entryPoints: ['src/runtimes/lambda/handler.ts'], outfile: 'dist/lambda/index.mjs' })

// A pod has its own account, so it never loads what reads a store or runs an exec plugin.
await build({
  ...oneFile,
  entryPoints: ['src/cli/in-pod.ts'],
  outfile: 'dist/cluster/kubejoin.mjs',
  external: ['@aws-sdk/*', '@kubernetes/client-node/*'],
})

// Dependencies stay external, and each command is a chunk of its own, so that `--help` loads almost nothing.
// The clouds' SDKs are not dependencies: the little that `deploy` uses of their 130 MB is built into its chunks.
await build({
  ...common,
  entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts' },
  outdir: 'dist',
  splitting: true,
  external: Object.keys(manifest.dependencies),
  mainFields: ['module', 'main'],
})
await chmod('dist/cli.js', 0o755)
