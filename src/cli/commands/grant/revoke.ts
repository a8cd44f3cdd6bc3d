import type { Command } from 'commander'
import { describeDeletion, describeGrantRevocation, willDelete } from '../../../api/wording/revocations.ts'
import { openApi, untilComplete } from '../../api.ts'
import { confirm } from '../../io/confirm.ts'
import { UsageError } from '../../io/exit.ts'
import { examples, withApi, withDryRun, withReason } from '../../options.ts'
import { type RevokeOptions, showRevocation } from '../../revocation.ts'
import { addEvictFlags, type GrantEvictOptions, isNarrowed, revokeAndEvict } from '../node/evict-by-grant.ts'

// Without --evict-nodes it never asks, so that it works from a script in an emergency.
async function revoke(name: string, options: GrantEvictOptions): Promise<void> {
  const api = await openApi(options)
  if (options.evictNodes) return revokeAndEvict(api, name, options)
  if (isNarrowed(options))
    throw new UsageError('--since, --pass, --source and --include-released go with --evict-nodes.')
  const revocation = await untilComplete(() =>
    api.revokeGrant({ name, reason: options.reason, dryRun: options.dryRun }),
  )
  await showRevocation(options, revocation, describeGrantRevocation(name, revocation))
}

async function remove(name: string, options: RevokeOptions & { yes?: boolean }): Promise<void> {
  const api = await openApi(options)
  if (!options.dryRun) {
    // Read the grant first, so that a mistyped name fails before the user is asked to confirm.
    if (!options.yes) await api.getGrant({ name })
    await confirm(options, willDelete(name))
  }
  const revocation = await untilComplete(() =>
    api.deleteGrant({ name, reason: options.reason, dryRun: options.dryRun ? 'true' : undefined }),
  )
  await showRevocation(options, revocation, describeDeletion(name, revocation))
}

export function defineRevoke(grant: Command): void {
  const command = grant
    .command('revoke')
    .description('End a grant for good, and delete its tokens')
    .argument('<name>', "the grant's name")
  addEvictFlags(withReason(command))
  withApi(command).action(revoke)
  examples(command, 'kubejoin grant revoke workers --reason "user-data was posted in a ticket"')
}

export function defineDelete(grant: Command): void {
  const command = grant
    .command('delete')
    .description('Revoke a grant and delete it')
    .argument('<name>', "the grant's name")
  withApi(withDryRun(withReason(command))).action(remove)
  examples(command, 'kubejoin grant delete workers', 'kubejoin grant delete workers --yes --reason "pool retired"')
}
