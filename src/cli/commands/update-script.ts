// The part of `kubejoin script` that is for the action update.
import type { Command } from 'commander'
import { callerContext } from '../../cluster/caller.ts'
import { updateScriptOf } from '../../grants/update-script.ts'
import { openCluster } from '../api.ts'
import { UsageError } from '../io/exit.ts'
import { keepOutputPrivate, printExactly, remark } from '../io/output.ts'
import type { KubeconfigOptions } from '../options.ts'

export interface UpdateFlags {
  action: string
  upgrade?: true
  yes?: true
}

export const withUpdateFlags = (command: Command) =>
  command
    .option('--upgrade', "for update: also bring the node software to the cluster's version. Drain the node first")
    .option('--yes', "for update: go ahead with an adopted node's first update")

/** Prints the script if the action is update, and says whether it was. */
export async function printsUpdate(grant: string, options: KubeconfigOptions & UpdateFlags): Promise<boolean> {
  const { action, upgrade, yes: confirmed } = options
  if (action !== 'update' && (upgrade || confirmed))
    throw new UsageError('--upgrade and --yes go with --action update.')
  if (action !== 'update') return false
  const script = await updateScriptOf(await callerContext(await openCluster(options)), grant, { upgrade, confirmed })
  keepOutputPrivate()
  printExactly(`${script}\n`)
  remark("This holds a secret, the grant's pass.")
  return true
}
