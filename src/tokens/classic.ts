import type { Context } from '../cluster/context.ts'
import { removeToken } from '../joins/close.ts'
import type { Act } from '../lib/fields.ts'
import { type ClassicToken, deletedAt } from '../model/token.ts'

/** Deletes a classic token. A revocation is recorded first, so that the sweep finishes one that is cut short. */
export async function clearClassicToken(ctx: Context, record: ClassicToken, revoked?: Act): Promise<void> {
  const { tokens } = ctx.cluster
  const marked = await tokens.update(record, (current) =>
    revoked && !current.status.revoked ? { ...current, status: { ...current.status, revoked } } : undefined,
  )
  await removeToken(ctx, record.status.token)
  if (marked)
    await tokens.update(marked, (current) => ({
      ...current,
      status: { ...current.status, token: deletedAt(current.status.token, ctx.now()) },
    }))
}
