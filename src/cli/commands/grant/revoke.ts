import type { Command } from 'commander'
import { openApi, untilComplete } from '../../api.ts'
import { confirm } from '../../io/confirm.ts'
import { UsageError } from '../../io/exit.ts'
import { show } from '../../io/output.ts'
import { examples, withApi, withReason, withYes } from '../../options.ts'
import { describeGrantRevocation, type RevokeOptions, requireComplete, showRevocation } from '../../revocation.ts'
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
  await show(options, revocation, () => describeGrantRevocation(name, revocation))
  requireComplete(revocation)
}

async function remove(name: string, options: RevokeOptions & { yes?: boolean }): Promise<void> {
  const api = await openApi(options)
  // Read the grant first, so that a mistyped name fails before the user is asked to confirm.
  if (!options.yes) await api.getGrant({ name })
  await confirm(options, `This revokes grant "${name}" and deletes its spec. Its nodes and their history stay.`)
  const revocation = await untilComplete(() => api.deleteGrant({ name, reason: options.reason }))
  await showRevocation(options, revocation, `Deleted grant "${name}".`)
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
  withApi(withYes(withReason(command))).action(remove)
  examples(command, 'kubejoin grant delete workers', 'kubejoin grant delete workers --yes --reason "pool retired"')
}
