import { type Command, Option } from 'commander'
import { describeNewToken } from '../../api/wording/joins.ts'
import { describeTokenRevocation, expiryOf } from '../../api/wording/revocations.ts'
import type { TokenSummary } from '../../tokens/summary.ts'
import { allPages, type InputOf, type OutputOf, openApi, untilComplete } from '../api.ts'
import { UsageError } from '../io/exit.ts'
import { type Columns, showList, table } from '../io/layout.ts'
import { keepOutputPrivate, remark, show, warn } from '../io/output.ts'
import { type ApiOptions, duration, examples, withApi, withDryRun, withReason } from '../options.ts'
import { type RevokeOptions, showRevocation } from '../revocation.ts'

const COLUMNS: Columns<TokenSummary> = {
  ID: ({ id }) => id,
  KIND: ({ kind }) => kind,
  STATE: ({ state }) => state,
  EXPIRES: expiryOf,
  GRANT: ({ grant }) => grant,
  NODE: ({ nodeName }) => nodeName,
  'CREATED BY': ({ createdBy }) => createdBy,
  DESCRIPTION: ({ description }) => description,
}

async function create(options: ApiOptions & InputOf<'createToken'>): Promise<void> {
  const body = { ttl: options.ttl, description: options.description, format: options.format }
  const token = await (await openApi(options)).createToken(body)
  keepOutputPrivate()
  await show(options, token, () => token.command)
  remark(describeNewToken(token))
  warn(token.warnings)
}

async function list(options: ApiOptions & { all?: boolean }): Promise<void> {
  const api = await openApi(options)
  if (!options.all) return showList(options, await allPages(api.listTokens), COLUMNS, 'No tokens.')
  // Only the last page says whether the list is complete.
  let last: OutputOf<'listTokens'> | undefined
  const items = await allPages(async (paging) => (last = await api.listTokens({ ...paging, all: 'true' })))
  const { complete, warnings = [] } = last ?? {}
  await show(options, { items, complete, warnings }, () => (items.length > 0 ? table(items, COLUMNS) : 'No tokens.'))
  warn([...items.flatMap(({ id, warning }) => (warning ? `${id}: ${warning}` : [])), ...warnings])
}

/** An id, a bootstrap token (alone, in k3s's form or in a join line), and a MicroK8s token. */
const ID_IN = [/^([a-z0-9]{6})$/, /(?:^|::|[ =])([a-z0-9]{6})\.[a-z0-9]{16}\b/, /:\d+\/([a-z0-9]{6})[a-z0-9]{26}\b/]

/** People paste a leaked token whole. Only its id is sent, so that its secret stays on this computer. */
function idIn(given: string): string {
  const id = ID_IN.map((shape) => shape.exec(given)?.[1]).find(Boolean)
  if (id) return id
  throw new UsageError("That is not a token or a token's id. See the ids with: kubejoin token list")
}

async function revoke(given: string, options: RevokeOptions & { any?: boolean }): Promise<void> {
  const id = idIn(given)
  const api = await openApi(options)
  const revocation = await untilComplete(() =>
    api.revokeToken({
      id,
      reason: options.reason,
      any: options.any ? 'true' : undefined,
      dryRun: options.dryRun ? 'true' : undefined,
    }),
  )
  await showRevocation(options, revocation, describeTokenRevocation(id, revocation))
  warn(revocation.warning ? [revocation.warning] : [])
}

export function define(command: Command): void {
  const creating = command
    .command('create')
    .description('Mint a classic token, and print the line to paste on a machine')
    .option('--ttl <duration>', 'how long it lives, 1m to 24h (default: 15m)', duration)
    .option('--description <text>', 'what it is for')
  const help = "print the distribution's own join command, or the limactl line for Lima's k8s or k3s template"
  creating.addOption(new Option('--format <name>', help).choices(['command', 'lima']))
  examples(withApi(creating).action(create), 'kubejoin token create --ttl 30m --description "rack 7"')

  const listing = command.command('list').description('List classic tokens, and those that joins have now')
  listing.option('--all', 'also the bootstrap tokens that kubejoin did not make')
  examples(withApi(listing).action(list), 'kubejoin token list', 'kubejoin token list --all')

  const revoking = command
    .command('revoke')
    .description("Delete a token; if it is a join's, that join ends for good")
    .argument('<id>', 'its six-character id, or the whole token')
    .option('--any', 'even if kubejoin did not make it')
  examples(
    withApi(withDryRun(withReason(revoking))).action(revoke),
    'kubejoin token revoke abcdef --reason "pasted in chat"',
    'kubejoin token revoke abcdef --any',
  )

  examples(command, 'kubejoin token create', 'kubejoin token list', 'kubejoin token revoke abcdef')
}
