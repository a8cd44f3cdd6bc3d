import { Command, type Option } from 'commander'
import { COMMANDS } from '../../src/cli/commands/index.ts'
import { addInstallFlags } from '../../src/cli/commands/install.ts'
import { addServeFlags } from '../../src/cli/commands/serve.ts'
import { addGrantFlags } from '../../src/cli/grant-flags.ts'
import { withApi } from '../../src/cli/options.ts'
import { code, paragraphs, prose, table } from './markdown.ts'

const flagsOf = (command: Command) => command.options.filter(({ hidden }) => !hidden)
const flagsAddedBy = (add: (command: Command) => Command) => flagsOf(add(new Command()))
const isSame = (one: Option, other: Option) => one.flags === other.flags && one.description === other.description

const COMMON = flagsAddedBy(withApi)

/** Long lists of flags that several commands take. Each list is printed once, and the other commands link to it. */
const SHARED = [
  {
    flags: flagsAddedBy(addGrantFlags).filter(({ long }) => long !== '--unset'),
    link: '[grant fields](#grant-fields)',
  },
  { flags: flagsAddedBy(addInstallFlags), link: '[`install`](#install)', home: 'install' },
  { flags: flagsAddedBy(addServeFlags), link: '[`serve`](#serve)', home: 'serve' },
]

const pathOf = (command: Command): string =>
  command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name()

const leavesOf = (command: Command): Command[] =>
  command.commands.length > 0 ? command.commands.flatMap(leavesOf) : [command]

function flagTable(command: Command, flags: Option[]): string | undefined {
  const help = command.createHelp()
  const rows = [
    ...command.registeredArguments
      .filter(({ description }) => description)
      .map((argument) => [code(argument.name()), prose(help.argumentDescription(argument))]),
    ...flags.map((flag) => [code(flag.flags), prose(help.optionDescription(flag))]),
  ]
  return rows.length > 0 ? table(['argument or flag', 'meaning'], rows) : undefined
}

function describe(command: Command): string {
  const path = pathOf(command)
  const flags = flagsOf(command)
  const takes = (flag: Option) => flags.some((one) => isSame(one, flag))
  const linked = SHARED.filter((list) => list.home !== path && list.flags.every(takes))
  const common = COMMON.filter(takes)
  const elsewhere = [...common, ...linked.flatMap((list) => list.flags)]
  const own = flags.filter((flag) => !elsewhere.some((other) => isSame(flag, other)))
  const commonNames =
    common.length === COMMON.length ? ['[the common flags](#commands)'] : common.map(({ long = '' }) => code(long))
  const others = [...linked.map(({ link }) => `the flags of ${link}`), ...commonNames]
  const usage = ['kubejoin', path, command.usage().replace('[options]', '').trim()].join(' ').trim()
  return paragraphs(
    `### ${path}`,
    `${code(usage)}: ${prose(command.description()).replace(/\.?$/, '.')}`,
    flagTable(command, own),
    others.length > 0 && `It also takes ${others.join(', ')}.`,
  )
}

export async function commandsSection(): Promise<string> {
  const commands: Command[] = []
  for (const { name, summary, load } of COMMANDS) {
    const command = new Command(name).description(summary)
    ;(await load()).define(command)
    commands.push(...leavesOf(command))
  }
  return paragraphs(
    '## Commands',
    commands.map((command) => `[${pathOf(command)}](#${pathOf(command).replaceAll(' ', '-')})`).join(' · '),
    '`kubejoin COMMAND --help` has examples. These are the common flags:',
    flagTable(new Command(), COMMON),
    ...commands.map(describe),
  )
}
