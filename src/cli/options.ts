// The flags that many commands share.
import { type Command, InvalidArgumentError, Option } from 'commander'
import { checkDuration } from '../lib/flag-text.ts'
import { messageOf } from '../lib/problems.ts'

export { examples } from './help.ts'

export interface KubeconfigOptions {
  kubeconfig?: string
  context?: string
}

export interface OutputOptions {
  output?: 'text' | 'json' | 'yaml'
}

export interface ApiOptions extends KubeconfigOptions, OutputOptions {
  server?: string
  serverCa?: string
  cluster?: string
}

/** An empty value is an unset shell variable, and must not quietly mean the default cluster or every record. */
export function notEmpty(text: string): string {
  if (text) return text
  throw new InvalidArgumentError('Give a value, or leave the flag out.')
}

const connection = (flags: string, help: string) =>
  new Option(flags, help).argParser(notEmpty).helpGroup('Choosing the cluster:')

/** `--kubeconfig` and `--context`, for a command that talks to the cluster itself. */
export const withKubeconfig = (command: Command) =>
  command
    .addOption(connection('--kubeconfig <file>', 'the kubeconfig (default: as kubectl finds it)'))
    .addOption(connection('--context <name>', 'its context (default: the current one)'))

function outputFormat(text: string): string {
  // kubectl's users write -o=json.
  const format = text.replace(/^=/, '')
  if (['text', 'json', 'yaml'].includes(format)) return format
  throw new InvalidArgumentError('Choose text, json or yaml.')
}

export const withOutput = (command: Command) =>
  command.option('-o, --output <format>', 'text (default), json or yaml', outputFormat)

/** All that a command needs in order to call `openApi` and `show`. */
export const withApi = (command: Command) =>
  withKubeconfig(withOutput(command))
    .addOption(
      connection('--server <url>', 'call a deployed service instead, with the token in KUBEJOIN_TOKEN').conflicts([
        'kubeconfig',
        'context',
      ]),
    )
    .addOption(connection('--server-ca <file>', "the CA of that service's certificate, if it is not a public one"))
    .addOption(connection('--cluster <name>', "which of that service's clusters (default: its first)"))

export const withReason = (command: Command) => command.option('--reason <text>', 'why; kept with who and when')

export const withYes = (command: Command) => command.option('-y, --yes', 'do not ask')

/** The filters that the API calls `since`, `pass` and `source`. */
export const withNarrowing = (command: Command, chosen: string) =>
  command
    .option('--since <when>', `only ${chosen} since this time, or within a duration such as 2h`, notEmpty)
    .option('--pass <id>', 'only joins made with the pass that has this id', notEmpty)
    .option('--source <address>', 'only joins from this address or CIDR range', notEmpty)

/** Parses a repeatable flag. */
export const collect = (value: string, earlier: string[] = []) => [...earlier, value]

/** Makes a check of a flag's text into commander's parser of it. */
export const parserOf =
  <T>(check: (text: string) => T) =>
  (text: string) => {
    try {
      return check(text)
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error))
    }
  }

/** Checks a flag's duration, and leaves it as text. */
export const duration = parserOf(checkDuration)

export const withDryRun = (command: Command) => withYes(command.option('--dry-run', 'only say what it would do'))
