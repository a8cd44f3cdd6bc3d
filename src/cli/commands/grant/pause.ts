import type { Command } from 'commander'
import { untilComplete } from '../../../api/client.ts'
import { describePause, describeResumption } from '../../../api/wording/revocations.ts'
import { openApi } from '../../api.ts'
import { plain } from '../../io/layout.ts'
import { remark, show } from '../../io/output.ts'
import { examples, withApi, withDryRun, withReason } from '../../options.ts'
import { type RevokeOptions, requireComplete } from '../../revocation.ts'

async function pause(name: string, options: RevokeOptions): Promise<void> {
  const api = await openApi(options)
  const answer = await untilComplete(() => api.pauseGrant({ name, reason: options.reason, dryRun: options.dryRun }))
  await show(options, answer, () => plain(describePause(name, answer)))
  if (!options.dryRun) remark(`Its nodes keep running. Let machines join again with: kubejoin grant resume ${name}`)
  requireComplete(answer)
}

async function resume(name: string, options: RevokeOptions): Promise<void> {
  const answer = await (await openApi(options)).resumeGrant({ name, reason: options.reason })
  await show(options, answer, () => plain(describeResumption(name, answer)))
}

export function definePause(grant: Command): void {
  const named = (name: string, description: string) =>
    withApi(withReason(grant.command(name).description(description).argument('<name>', "the grant's name")))
  examples(
    withDryRun(named('pause', "Stop one grant's joins for now; its machines wait")).action(pause),
    'kubejoin grant pause workers --reason "bad image"',
  )
  examples(named('resume', 'Let a paused grant join machines again').action(resume), 'kubejoin grant resume workers')
}
