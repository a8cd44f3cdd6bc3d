import * as z from 'zod'
import { findGrant } from '../auth/grants.ts'
import type { Context } from '../cluster/context.ts'
import { grantIdOf } from '../model/grant.ts'
import { hasToken, isTrusted } from '../model/join.ts'
import { LABEL } from '../model/names.ts'

export const RevocationPlan = z
  .object({
    tokens: z
      .array(z.object({ id: z.string(), nodeName: z.string().optional() }))
      .describe("kubejoin's tokens that would be deleted, each with the name that its join has."),
    stillTrusted: z.array(z.string()).describe('The names of machines that would keep their certificates.'),
  })
  .meta({ id: 'RevocationPlan' })

/** What revoking a grant or a token would do now. With neither, what a freeze would do. It changes nothing. */
export async function planRevocation(
  { cluster }: Context,
  { grant, token }: { grant?: string; token?: string },
): Promise<z.infer<typeof RevocationPlan>> {
  const labels = grant
    ? `${LABEL.grantUid}=${grantIdOf(await findGrant(cluster, grant))}`
    : token && `${LABEL.token}=${token}`
  const [joins, classic] = await Promise.all([cluster.joins.list({ labels }), grant ? [] : cluster.tokens.list()])
  return {
    tokens: [
      ...classic.flatMap(({ status: { token: one } }) =>
        one.deletedAt || (token && token !== one.id) ? [] : { id: one.id },
      ),
      ...joins.filter(hasToken).map(({ spec, status }) => ({ id: status.token?.id ?? '', nodeName: spec.nodeName })),
    ],
    stillTrusted: joins.filter(isTrusted).map(({ spec }) => spec.nodeName),
  }
}
