import { Argument, type Command } from 'commander'
import { oneLine } from '../../../lib/text.ts'
import { SECOND } from '../../../lib/time.ts'
import { printExactly } from '../../io/output.ts'
import { examples } from '../../options.ts'
import { type Load, offersFor } from './offers.ts'
import { SCRIPTS } from './shells.ts'

/** The user's prompt hangs for as long as this command runs. */
const PATIENCE = 5 * SECOND

async function run(shell: keyof typeof SCRIPTS, command: Command, load: Load): Promise<void> {
  // The line comes in a variable because it may hold a token, and other users can read a process's arguments.
  const line = process.env.KUBEJOIN_COMPLETE
  if (line === undefined || !command.parent) return printExactly(SCRIPTS[shell])
  const timer = setTimeout(() => process.exit(), PATIENCE)
  const offers = await offersFor(command.parent, load, line).finally(() => clearTimeout(timer))
  printExactly(offers.map(({ word, description = '' }) => `${word}\t${oneLine(description)}\n`).join(''))
}

export function define(command: Command, load: Load): void {
  command
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell) => run(shell, command, load))
  examples(
    command,
    'kubejoin completion bash > ~/.local/share/bash-completion/completions/kubejoin',
    'kubejoin completion zsh > "$fpath[1]/_kubejoin"',
    'kubejoin completion fish > ~/.config/fish/completions/kubejoin.fish',
  )
}
