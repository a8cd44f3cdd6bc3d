#!/usr/bin/env node
import { EXIT, fail } from './exit.ts'
import { run } from './program.ts'

function crash(error: unknown): never {
  fail(error)
  process.exit()
}

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has had enough, which is nothing to complain of.
  if (error.code === 'EPIPE') process.exit(EXIT.brokenPipe)
  crash(new Error(`Cannot write the output (${error.message}). Check where it is sent.`))
})
// Losing a remark must not stop a revocation half way.
process.stderr.on('error', () => {})
process.on('uncaughtException', crash)

await run(process.argv.slice(2)).catch(fail)
