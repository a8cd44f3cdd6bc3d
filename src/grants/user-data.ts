import type { Pass } from '../auth/passes.ts'
import { checkPass } from '../auth/working-pass.ts'
import type { Context } from '../cluster/context.ts'
import { recordEvent, subjectOf } from '../cluster/events.ts'
import { addressFor } from '../cluster/origin.ts'
import { readServiceAddress } from '../cluster/settings.ts'
import { prefetchTarget, readGrantTarget } from '../distributions/target.ts'
import { ACTIONS, type ActionName } from '../machine/actions/table.ts'
import { renderScript } from '../machine/render.ts'
import { type FormatOptions, refuseStrayOptions } from '../userdata/formats/options.ts'
import { renderUserData } from '../userdata/formats/table.ts'
import { issuePass } from './pass.ts'
import { isOutdated, refreshStatus } from './readiness.ts'

/** The user-data for a grant, for an admin. It mints nothing, and is the same bytes each time. */
export async function userDataOfGrant(ctx: Context, name: string, format: string, options: FormatOptions) {
  refuseStrayOptions(format, options)
  const address = await readServiceAddress(ctx.cluster)
  const { text, id, grant } = await issuePass(ctx, name)
  if (isOutdated(grant, ctx.now())) await refreshStatus(ctx, grant)
  const rendered = await renderUserData(
    format,
    { pass: text, ...address, grantName: name, spec: grant.spec },
    options,
    ctx.cluster,
  )
  await recordEvent(ctx, subjectOf('JoinGrant', grant), 'Rendered', `Pass ${id} rendered as ${format} by ${ctx.actor}`)
  return { ...rendered, format, passId: id, expiresAt: grant.spec.expiresAt }
}

/** The script, or another format, for whoever holds a pass. It mints and spends nothing. */
export async function userDataOfPass(
  ctx: Context,
  pass: Pass,
  text: string,
  { format, action = 'join' }: { format?: string; action?: ActionName } = {},
) {
  // Any other format is new user-data, and so has the present address.
  const origin = format ? undefined : ctx.origin
  const [{ grant }, address] = await Promise.all([
    checkPass(ctx, pass),
    addressFor(ctx.cluster, origin),
    prefetchTarget(ctx.cluster),
  ])
  if (action !== 'check' && isOutdated(grant, ctx.now())) await refreshStatus(ctx, grant)
  const stub = { pass: text, ...address, origin, grantName: pass.grant, spec: grant.spec }
  if (format) return renderUserData(format, stub, {}, ctx.cluster)
  const target = await readGrantTarget(ctx.cluster, grant.spec)
  return {
    userData: await renderScript(ctx.cluster, stub, target, pass.clusterId, ACTIONS[action]),
    contentType: 'text/x-shellscript',
  }
}
