import type { Pass } from '../auth/passes.ts'
import type { Context } from '../cluster/context.ts'
import { readSecrets } from '../cluster/secrets.ts'
import { forAdmission } from '../model/secrets.ts'
import type { JoinRequest } from './identify.ts'
import { foreseeRequest } from './request.ts'

/** What a machine would meet if it asked to join now. It only reads. */
export async function foreseeJoin(ctx: Context, pass: Pass, asked: JoinRequest) {
  const { request, refusals, needsApproval } = await foreseeRequest(ctx, pass, asked)
  const { grant, machine } = request
  const { faults } = await readSecrets(ctx.cluster, forAdmission(grant.spec))
  const { nodeName } = machine.spec
  return {
    nodeName,
    address: machine.entry?.address,
    refusals: [
      ...refusals.map(({ code, message }) => ({ code, detail: message })),
      ...faults.map((detail) => ({ code: 'grant_invalid', detail })),
    ],
    waits: needsApproval ? [`A join waits until an admin runs: kubejoin join approve ${nodeName}`] : [],
  }
}
