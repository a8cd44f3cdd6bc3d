import type { Command } from 'commander'
import { describeFreeze } from '../../api/wording/revocations.ts'
import { openApi, untilComplete } from '../api.ts'
import { plain } from '../io/layout.ts'
import { show } from '../io/output.ts'
import { examples, withApi, withDryRun, withReason } from '../options.ts'
import { type RevokeOptions, requireComplete } from '../revocation.ts'

// It never asks: it is for emergencies, and a thaw undoes it. It takes --yes all the same, as the other commands do.
async function run(options: RevokeOptions): Promise<void> {
  const api = await openApi(options)
  const freeze = await untilComplete(() => api.freeze({ reason: options.reason, dryRun: options.dryRun }))
  await show(options, freeze, () => plain(describeFreeze(freeze)))
  requireComplete(freeze)
}

export function define(command: Command): void {
  examples(withApi(withDryRun(withReason(command))).action(run), 'kubejoin freeze --reason "looking into a leak"')
}
