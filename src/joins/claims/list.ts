import { refuseIfStalled } from '../limits.ts'
import { capacity } from './capacity.ts'
import type { Claim } from './claim.ts'
import { name } from './name.ts'
import { proof } from './proof.ts'
import { singleUse } from './single-use.ts'
import { turn } from './turn.ts'

const room: Claim = {
  check: (ctx, { grant }, join) => refuseIfStalled(ctx, grant, join),
  acquire: (ctx, { grant }, join) => refuseIfStalled(ctx, grant, join),
}

/**
 * All that a join needs, in the order in which it takes them. The proof comes before the name, so that a copied proof
 * displaces nobody. The single use comes last, because it is never given back.
 */
export const CLAIMS: Claim[] = [room, proof, name, capacity, turn, singleUse]
