import type { Command } from 'commander'
import { Problem } from '../../lib/problems.ts'
import { openApi } from '../api.ts'
import { show } from '../io/output.ts'
import { type ApiOptions, examples, withApi } from '../options.ts'

async function run(options: ApiOptions): Promise<void> {
  const outcome = await (await openApi(options)).testWebhook()
  if (!outcome.delivered) throw new Problem('service_misconfigured', outcome.detail)
  await show(options, outcome, () => outcome.detail)
}

export function define(command: Command): void {
  const testing = command.command('test').description('Send a test message. With --server, the service sends it')
  for (const one of [withApi(testing).action(run), command]) examples(one, 'kubejoin webhook test')
}
