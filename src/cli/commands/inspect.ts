import type { Command } from 'commander'
import type { InspectedPass, Inspection } from '../../incidents/inspect.ts'
import { findSecrets, idOfToken, type Secrets } from '../../incidents/secrets-in-text.ts'
import { type Api, openApi } from '../api.ts'
import { Finding, UsageError } from '../io/exit.ts'
import { MIB, nameOfFile, readBytes } from '../io/files.ts'
import { fields, relative, section, table, when } from '../io/layout.ts'
import { show } from '../io/output.ts'
import { type ApiOptions, examples, withApi } from '../options.ts'

const describeDestination = ({ url, ca, standing, detail }: InspectedPass['destinations'][number]) =>
  `${url}${ca ? `, CA ${ca}` : ''}: ${standing}. ${detail}`

function describePass(pass: InspectedPass): string {
  const { grant, passId, joins, dangerous } = pass
  const summary = fields({
    Grant: grant,
    Pass: passId,
    Standing: `${pass.standing}. ${pass.detail}`,
    Until: when(pass.worksUntil),
    'A machine also needs': dangerous ? pass.limits.join('; ') || 'nothing' : undefined,
  })
  const used = table(joins, {
    NODE: ({ nodeName }) => nodeName,
    STATE: ({ state }) => state,
    TRUSTED: ({ trusted }) => (trusted ? 'yes' : 'no'),
    SOURCE: ({ source }) => source,
    STARTED: ({ createdAt }) => relative(createdAt),
  })
  const given = joins.flatMap(({ nodeName, secrets }) => (secrets ? `${nodeName}: ${secrets.join(', ')}` : []))
  const next = [
    dangerous && `End it: kubejoin grant revoke ${grant}`,
    joins.some(({ trusted }) => trusted) &&
      `See whom you could evict: kubejoin node evict --grant ${grant} --pass ${passId} --dry-run`,
  ]
  return [
    summary,
    section('User-data', pass.destinations.map(describeDestination).join('\n')),
    section('Exposed', pass.exposed.join('\n')),
    section('Joins made with it', joins.length > 0 ? used : ''),
    section('Secrets given', given.join('\n')),
    section('Next', next.filter(Boolean).join('\n')),
  ].join('')
}

function describeToken({ id, standing, foreign }: Inspection['tokens'][number]): string {
  if (standing === 'ended') return `Token ${id} has expired or was deleted.`
  if (!foreign)
    return standing === 'live'
      ? `Token ${id} works. End it: kubejoin token revoke ${id}`
      : `Token ${id} is not a bootstrap token of this cluster. Try your other contexts.`
  return standing === 'live'
    ? `Token ${id} works, and kubejoin did not make it, so a freeze does not stop it. End it: kubejoin token revoke ${id} --any`
    : `The cluster has a token ${id} that kubejoin did not make, but does not accept this copy. See it with: kubejoin token list --all`
}

/** A token's secret half leaves this computer only if the cluster has another tool's token with that id, to test it. */
async function inspectSecrets(api: Api, { passes, destinations, tokens }: Secrets): Promise<Inspection> {
  const masked = (token: string) => `${idOfToken(token)}.${'0'.repeat(16)}`
  const first = await api.inspect({ content: [...passes, ...tokens.map(masked)].join(','), destinations })
  const foreign = tokens.filter((token) => first.tokens.some(({ id, foreign }) => foreign && id === idOfToken(token)))
  if (foreign.length === 0) return first
  const tested = (await api.inspect({ content: foreign.join(',') })).tokens
  return { ...first, tokens: first.tokens.map((token) => tested.find(({ id }) => id === token.id) ?? token) }
}

const describe = ({ passes, unreadable, tokens }: Inspection) =>
  [
    ...passes.map(describePass),
    ...(unreadable > 0 ? ['There is part of a pass, too little to name its grant.'] : []),
    ...tokens.map(describeToken),
  ].join('\n\n')

async function run(file: string | undefined, options: ApiOptions): Promise<void> {
  if (!file && process.stdin.isTTY)
    throw new UsageError('Give the leaked user-data on standard input, or name its file.')
  const found = findSecrets(await readBytes(file ?? '-', 4 * MIB))
  if (found.passes.length + found.tokens.length === 0)
    throw new Error(
      `There is no pass and no bootstrap token in ${nameOfFile(file ?? '-')}, plain or in base64 or gzip.`,
    )
  const inspection = await inspectSecrets(await openApi(options), found)
  await show(options, inspection, () => describe(inspection))
  if (
    inspection.passes.some(({ dangerous }) => dangerous) ||
    inspection.tokens.some(({ standing }) => standing === 'live')
  )
    throw new Finding('What leaked can still be used.')
}

export function define(command: Command): void {
  withApi(command.argument('[file]', 'the user-data, also as base64 or gzip (default: standard input)')).action(run)
  examples(command, 'kubejoin inspect user-data.txt', 'kubejoin inspect terraform.tfstate -o json')
}
