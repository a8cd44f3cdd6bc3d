import type { Context } from '../cluster/context.ts'
import { readServiceAddress } from '../cluster/settings.ts'
import { readJoinedTarget } from '../distributions/target.ts'
import { flag } from '../lib/shell.ts'
import { ACTIONS } from '../machine/actions/table.ts'
import { renderScript } from '../machine/render.ts'
import { passForUpkeep } from './pass.ts'

export interface UpdateOptions {
  upgrade?: boolean
  /** A person has seen what the first update of an adopted node changes. */
  confirmed?: boolean
}

export async function updateScriptOf(ctx: Context, name: string, options: UpdateOptions): Promise<string> {
  const { cluster } = ctx
  const { text, grant } = await passForUpkeep(ctx, name, 'an update')
  const [target, address] = await Promise.all([readJoinedTarget(cluster, grant.spec), readServiceAddress(cluster)])
  const inputs = { ...ACTIONS.update.inputs, KJ_UPGRADE: flag(options.upgrade), KJ_CONFIRMED: flag(options.confirmed) }
  const stub = { ...address, pass: text, grantName: name, spec: grant.spec }
  return renderScript(cluster, stub, target, '', { ...ACTIONS.update, inputs })
}
