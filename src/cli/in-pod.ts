// The entry point of the one file that `kubejoin deploy cluster` runs. It has only the command `serve`.
import { Command } from 'commander'
import { fail } from './io/exit.ts'
import { withSmallHeap } from './small-heap.ts'

const program = new Command('kubejoin')
const { define } = await withSmallHeap(() => import('./commands/serve.ts'))()
define(program.command('serve'))
await program.parseAsync().catch((error) => {
  fail(error)
  process.stderr.write('', () => process.exit())
})
