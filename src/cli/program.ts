import { Command, type HelpContext } from 'commander'
import manifest from '../../package.json' with { type: 'json' }
import { COMMANDS, loadCommand } from './commands/index.ts'
import { EXIT, UsageError } from './io/exit.ts'
import { examples } from './options.ts'

const pathOf = (command: Command): string =>
  command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name()

/** A command that throws its complaints, so that they are reported like any other error. */
class Subcommand extends Command {
  override createCommand(name?: string) {
    return new Subcommand(name)
  }

  /** Commander shows the help as an error when a subcommand is missing. */
  override help(context?: HelpContext | ((text: string) => string)): never {
    if (typeof context === 'object' && context.error) process.exitCode = EXIT.usage
    return super.help(context as HelpContext)
  }

  override error(message: string): never {
    const complaint = message.replace(/^error: /, '').replace(/(?<![.)?])$/, '.')
    throw new UsageError(`${complaint} See: ${pathOf(this)} --help`)
  }
}

const LEADING = /^--(kubeconfig|context|server|server-ca|cluster)(=|$)/

/** As with kubectl, `help X` and `version` work, and the flags that choose a cluster may come before the command. */
function normalize(args: string[]): string[] {
  if (args[0] === 'help') return [...args.slice(1), '--help']
  if (args[0] === 'version') return ['--version']
  let command = 0
  while (LEADING.test(args[command] ?? '')) command += args[command]?.includes('=') ? 1 : 2
  return [...args.slice(command), ...args.slice(0, command)]
}

export async function run(args: string[]): Promise<void> {
  const program = new Subcommand('kubejoin')
    .description('Joins machines to Kubernetes with signed passes and short-lived, name-pinned bootstrap tokens.')
    .version(manifest.version)
    .enablePositionalOptions()
    .helpCommand(false)
  examples(
    program,
    'kubejoin demo',
    'kubejoin deploy cluster',
    'kubejoin grant create workers --max-nodes 10',
    'kubejoin user-data workers > user-data.txt',
    'kubejoin grant create --help',
  )
  for (const { name, summary, group } of COMMANDS) program.command(name).description(summary).helpGroup(group)
  // Only the command that was asked for is loaded, which keeps --help and --version quick.
  program.hook('preSubcommand', (_, command) => loadCommand(command))
  await program.parseAsync(normalize(args), { from: 'user' })
}
