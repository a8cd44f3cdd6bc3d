import type { Command } from 'commander'
import type { UnrecordedTokens } from '../../tokens/unrecorded.ts'
import { openApi, untilComplete } from '../api.ts'
import { count, describeAct, section, table } from '../io/layout.ts'
import { show } from '../io/output.ts'
import { examples, withApi, withDryRun, withReason } from '../options.ts'
import { describeRevocation, type RevokeOptions, requireComplete } from '../revocation.ts'
import { expiryOf } from './token.ts'

function describeNotStopped({ items, warnings }: UnrecordedTokens): string {
  const tokens = table(items, { ID: ({ id }) => id, EXPIRES: expiryOf, NOTE: (one) => one.warning ?? one.description })
  return (
    section(
      'NOT STOPPED. kubejoin did not make these tokens. End each with kubejoin token revoke ID --any',
      items.length > 0 ? tokens : '',
    ) + section('Other tokens may still work', warnings.join('\n'))
  )
}

// It never asks: it is for emergencies, and a thaw undoes it. It takes --yes all the same, as the other commands do.
async function run(options: RevokeOptions): Promise<void> {
  const api = await openApi(options)
  const freeze = await untilComplete(() => api.freeze({ reason: options.reason, dryRun: options.dryRun }))
  // Every node of the cluster is still trusted, and a list of them would bury the news.
  const lines = [
    freeze.dryRun
      ? 'This will freeze all joins.'
      : `${freeze.complete ? '' : 'PARTIAL. '}Joins are frozen, since ${describeAct(freeze.frozen)}`,
    describeRevocation({ ...freeze, stillTrusted: [] }, "token of kubejoin's"),
    `Still trusted: ${count(freeze.stillTrusted.length, 'machine')}. Resume joins with: kubejoin thaw`,
  ]
  await show(options, freeze, () => lines.join('\n') + describeNotStopped(freeze.notStopped))
  requireComplete(freeze)
}

export function define(command: Command): void {
  examples(withApi(withDryRun(withReason(command))).action(run), 'kubejoin freeze --reason "looking into a leak"')
}
