import type { ProofRule } from '../../cluster/resources/proof.ts'
import type { Context } from '../../context.ts'
import { Problem } from '../../problems.ts'

/** What a platform vouched for. */
export interface Identity {
  /** Names one machine among all on any platform. Only one join may ever use it. Shown to admins; holds no secret. */
  subject: string
  /** The last time at which this proof could be presented again. */
  validUntil: string
  nodeName?: string
  providerId?: string
}

export async function verifyProof(
  _ctx: Context,
  _rule: ProofRule,
  _proof: string | undefined,
  _clusterId: string,
): Promise<Identity> {
  throw new Problem('invalid_proof', 'The grant names no kind of proof. Remove its proof field.')
}
