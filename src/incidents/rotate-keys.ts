import * as z from 'zod'
import { isRevoked } from '../auth/grants.ts'
import { actOf, type Context, describeAct } from '../cluster/context.ts'
import { recordEvent } from '../cluster/events.ts'
import { newSigningKey, readState, replaceLostState, STATE, type State, updateState } from '../cluster/state.ts'
import { revokeScope } from '../containment/apply.ts'
import { Revocation } from '../containment/report.ts'
import { isRotatedOut, type StoredGrant } from '../model/grant.ts'

export const KeyRotation = z
  .object({
    dryRun: z.boolean().optional(),
    keyId: z.string().describe('The key that signs new passes.'),
    kept: z.array(z.string()).describe('Earlier keys whose passes still work.'),
    retired: z.array(z.string()),
    onOldKeys: z.array(z.string()).describe('Grants whose user-data goes on working under a kept key.'),
    renderAgain: z.array(z.string()).describe('Grants whose user-data has stopped working.'),
    revocation: Revocation.optional(),
  })
  .meta({ id: 'KeyRotation', description: 'It has a `revocation` only with `retireNow`.' })
export type KeyRotation = z.infer<typeof KeyRotation>

// An expired grant counts, as it can be extended.
const keysOf = (grant: StoredGrant, now: number) =>
  isRevoked(grant) ? [] : (grant.status?.passes ?? []).filter((pass) => !isRotatedOut(pass, now)).map(({ kid }) => kid)

/**
 * Makes a new signing key. Earlier ones stay while a pass needs them, or with `retireNow` end with their tokens.
 * `retireNow` is also the way to start again after the keys were lost.
 */
export async function rotateKeys(
  ctx: Context,
  retireNow: boolean,
  reason?: string,
  dryRun?: boolean,
): Promise<KeyRotation> {
  const { cluster } = ctx
  const act = actOf(ctx, reason)
  const fresh = newSigningKey(ctx.now())
  // Leave out the current key: it may sign a new pass after the grants are listed, so it is never known to be unused.
  const found = await (retireNow ? replaceLostState(cluster, { dryRun }) : readState(cluster))
  const [, ...earlier] = found.keys
  const grants = await cluster.grants.list()
  const used = new Set(grants.flatMap((grant) => keysOf(grant, ctx.now())))
  const unused = new Set(earlier.map(({ kid }) => kid).filter((kid) => !used.has(kid)))

  let before: string[] = []
  const rotated = (state: State): State => {
    before = state.keys.map(({ kid }) => kid)
    const kept = retireNow ? [] : state.keys.filter(({ kid }) => !unused.has(kid))
    return { ...state, keys: [fresh, ...kept], keysRotated: act, ...(retireNow && { keysRetiredAt: act.at }) }
  }
  const { keys } = dryRun ? rotated(found) : await updateState(cluster, rotated)
  const kept = keys.slice(1).map(({ kid }) => kid)
  const what = retireNow ? 'Signing key replaced and all others retired' : 'Signing key rotated'
  if (!dryRun) await recordEvent(ctx, STATE, 'KeysRotated', describeAct(what, act))

  const grantsWhere = (test: (kids: string[]) => boolean) =>
    grants
      .filter((grant) => !grant.status?.spent && test(keysOf(grant, ctx.now())))
      .map(({ metadata }) => metadata.name)
  return {
    dryRun,
    keyId: fresh.kid,
    kept,
    retired: before.filter((kid) => !kept.includes(kid)),
    onOldKeys: grantsWhere((kids) => kids.some((kid) => kept.includes(kid))),
    renderAgain: grantsWhere(([current]) => current !== undefined && !kept.includes(current)),
    revocation: retireNow
      ? await revokeScope(
          ctx,
          { places: true, where: ({ spec }) => spec.keyId !== fresh.kid },
          { state: 'expired', act, dryRun },
        )
      : undefined,
  }
}
