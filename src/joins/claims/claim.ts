import type { PassToJoin } from '../../auth/working-pass.ts'
import type { Context } from '../../cluster/context.ts'
import type { Target } from '../../distributions/types.ts'
import type { KubeNode } from '../../kube/objects.ts'
import type { Join } from '../../model/join.ts'
import type { Machine } from '../identify.ts'

/** A machine's request, once its pass has been checked and the machine identified. */
export interface Request extends PassToJoin {
  wants: 'secrets' | 'token'
  machine: Machine
  target: Target
  /** The Node that had the machine's name when the request arrived. */
  node?: KubeNode
  /** Nothing may be written, so a check cannot end an earlier holder's join or delete its Lease. */
  dryRun?: boolean
}

/** Something that a join needs before its machine is given anything. Both functions throw a refusal. */
export interface Claim {
  /** Makes sure that the join could have it now, and takes nothing. A machine with no record yet has no `join`. */
  check?(ctx: Context, request: Request, join: Join | undefined): Promise<void>
  /** Takes it. `isNew` says that this request began the join's attempt, which therefore has no Lease yet. */
  acquire(ctx: Context, request: Request, join: Join, isNew: boolean): Promise<void>
}
