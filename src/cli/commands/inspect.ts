import type { Command } from 'commander'
import { describeInspection, findingOf } from '../../api/wording/inspection.ts'
import type { Inspection } from '../../incidents/inspect.ts'
import { findSecrets, idOfToken, type Secrets } from '../../incidents/secrets-in-text.ts'
import { type Api, openApi } from '../api.ts'
import { Finding, UsageError } from '../io/exit.ts'
import { MIB, nameOfFile, readBytes } from '../io/files.ts'
import { plain } from '../io/layout.ts'
import { show } from '../io/output.ts'
import { type ApiOptions, examples, withApi } from '../options.ts'

/** A token's secret half leaves this computer only if the cluster has another tool's token with that id, to test it. */
async function inspectSecrets(api: Api, { passes, destinations, tokens }: Secrets): Promise<Inspection> {
  const masked = (token: string) => `${idOfToken(token)}.${'0'.repeat(16)}`
  const first = await api.inspect({ content: [...passes, ...tokens.map(masked)].join(','), destinations })
  const foreign = tokens.filter((token) => first.tokens.some(({ id, foreign }) => foreign && id === idOfToken(token)))
  if (foreign.length === 0) return first
  const tested = (await api.inspect({ content: foreign.join(',') })).tokens
  return { ...first, tokens: first.tokens.map((token) => tested.find(({ id }) => id === token.id) ?? token) }
}

async function run(file: string | undefined, options: ApiOptions): Promise<void> {
  if (!file && process.stdin.isTTY)
    throw new UsageError('Give the leaked user-data on standard input, or name its file.')
  const found = findSecrets(await readBytes(file ?? '-', 4 * MIB))
  if (found.passes.length + found.tokens.length === 0)
    throw new Error(
      `There is no pass and no bootstrap token in ${nameOfFile(file ?? '-')}, plain or in base64 or gzip.`,
    )
  const inspection = await inspectSecrets(await openApi(options), found)
  await show(options, inspection, () => describeInspection(inspection).map(plain).join('\n\n'))
  const finding = findingOf(inspection)
  if (finding) throw new Finding(finding)
}

export function define(command: Command): void {
  withApi(command.argument('[file]', 'the user-data, also as base64 or gzip (default: standard input)')).action(run)
  examples(command, 'kubejoin inspect user-data.txt', 'kubejoin inspect terraform.tfstate -o json')
}
