import type { Command } from 'commander'
import { describeThaw } from '../../api/wording/revocations.ts'
import { openApi } from '../api.ts'
import { plain } from '../io/layout.ts'
import { show } from '../io/output.ts'
import { type ApiOptions, examples, withApi, withReason } from '../options.ts'

async function run(options: ApiOptions & { reason?: string }): Promise<void> {
  const thaw = await (await openApi(options)).thaw({ reason: options.reason })
  await show(options, thaw, () => plain(describeThaw(thaw)))
}

export function define(command: Command): void {
  examples(withApi(withReason(command)).action(run), 'kubejoin thaw --reason "leak dealt with"')
}
