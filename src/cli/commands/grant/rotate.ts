import type { Command } from 'commander'
import { rotateFully } from '../../../api/client.ts'
import { describeRotation } from '../../../api/wording/revocations.ts'
import { openApi } from '../../api.ts'
import { plain } from '../../io/layout.ts'
import { show, warn } from '../../io/output.ts'
import { duration, examples, withApi, withDryRun, withReason } from '../../options.ts'
import { type RevokeOptions, requireComplete } from '../../revocation.ts'

async function run(name: string, options: RevokeOptions & { overlap: string }): Promise<void> {
  const api = await openApi(options)
  const { overlap, reason, dryRun } = options
  const { total } = await rotateFully(() => api.rotateGrant({ name, overlap, reason, dryRun }))
  await show(options, total, () => plain(describeRotation(total)))
  warn(total.warnings)
  if (total.revocation) requireComplete(total.revocation)
}

export function defineRotate(grant: Command): void {
  const command = grant
    .command('rotate')
    .description('Give a grant a new pass, and so new user-data')
    .argument('<name>', "the grant's name")
    .option('--overlap <duration>', 'how long earlier user-data works; 0 ends it and its tokens now', duration, '0')
  withApi(withDryRun(withReason(command))).action(run)
  examples(command, 'kubejoin grant rotate workers --overlap 7d', 'kubejoin grant rotate workers --reason leaked')
}
