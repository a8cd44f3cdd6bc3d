import type { Command } from 'commander'
import { rotateFully } from '../../api/client.ts'
import { describeKeyRotation } from '../../api/wording/revocations.ts'
import { type Api, allPages, openApi } from '../api.ts'
import { confirm } from '../io/confirm.ts'
import { plain, section } from '../io/layout.ts'
import { show } from '../io/output.ts'
import { examples, withApi, withDryRun, withReason } from '../options.ts'
import { type RevokeOptions, requireComplete } from '../revocation.ts'

async function planRetirement(api: Api): Promise<string> {
  const grants = await allPages(api.listGrants)
  const rendered = grants.filter(({ state, status }) => state !== 'revoked' && !status.spent && status.passes?.length)
  return `This ends every pass, and the tokens of joins under way. Nodes are not affected.${section(
    'The user-data of these grants stops working, and must be rendered again',
    rendered.map(({ name }) => name).join('\n'),
  )}`
}

async function run(options: RevokeOptions & { retireNow?: boolean; yes?: boolean }): Promise<void> {
  const { retireNow, reason, dryRun } = options
  const api = await openApi(options)
  if (retireNow && !dryRun) await confirm(options, await planRetirement(api))
  const { first, total } = await rotateFully(() => api.rotateKeys({ retireNow, reason, dryRun }))
  const result = { ...total, retired: first.retired }
  await show(options, result, () => plain(describeKeyRotation(result)))
  if (total.revocation)
    requireComplete(total.revocation, 'Run the same command again, before you render any user-data.')
}

export function define(command: Command): void {
  const rotating = command
    .command('rotate')
    .description('Make a new signing key; existing user-data goes on working')
    .option('--retire-now', 'end every earlier key, and so all existing user-data')
  const lines = ['kubejoin keys rotate', 'kubejoin keys rotate --retire-now --reason "etcd backup leaked"']
  examples(withApi(withDryRun(withReason(rotating))).action(run), ...lines)
  examples(command, ...lines)
}
